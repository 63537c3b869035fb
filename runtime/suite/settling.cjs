// Keeps what a disturbed execution left running from landing in the next. Its delays end at once, and the work that
// they held back runs out before the runner goes on.
'use strict';

const activity = require('../host/activity.cjs');
const { plan } = require('../host/plan.cjs');
const { after, microseconds, soon } = require('../host/time.cjs');
const timers = require('../host/timers.cjs');
const waits = require('../host/waits.cjs');

/** Work that goes on for longer than this many delays is taken never to end. */
const LONGEST_IN_DELAYS = 10;
const LEAST_MS = 100;
const LATE_ERRORS = ['uncaughtException', 'unhandledRejection'];

/** What was there before the execution. */
let earlier = { timers: new WeakSet(), underWay: 0 };
let isSettling = false;

/** In a warm run an error of such work would end the process. The trace shows that work was left, and a fresh run follows. */
function hideLateErrors() {
  const { emit } = /** @type {any} */ (process);
  /** @type {any} */ (process).emit = function (/** @type {string} */ event) {
    return (isSettling && LATE_ERRORS.includes(event)) || emit.apply(this, arguments);
  };
}

if (plan.warm) hideLateErrors();

function begin() {
  earlier = { timers: new WeakSet(timers.pending()), underWay: activity.underWay() };
}

/** @param {number} msLeft */
function hasWorkLeft(msLeft) {
  const own = timers.pending().filter((timer) => timer.movable && !timer.timeout._repeat && !earlier.timers.has(timer));
  return waits.isHolding() || activity.underWay() > earlier.underWay || timers.untilFirstOf(own) < msLeft;
}

/** @returns {Promise<void>} */
function settle() {
  const end = microseconds() / 1000 + Math.max(LONGEST_IN_DELAYS * plan.max, LEAST_MS);
  isSettling = true;
  return new Promise((resolve) => {
    const look = () => {
      const msLeft = end - microseconds() / 1000;
      if (msLeft > 0 && hasWorkLeft(msLeft)) return void (waits.releaseAll(), after(look, 1));
      isSettling = false;
      resolve();
    };
    soon(look);
  });
}

module.exports = { begin, settle };
