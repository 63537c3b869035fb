// Carries out delays. A delay matters only while something else could overtake it, so a seeded one
// ends as soon as the process has nothing else going on. That makes most delays free.
'use strict';

const { AsyncResource } = require('node:async_hooks');
const { clearTimeout } = require('node:timers');
const activity = require('./activity.cjs');
const { isBun } = require('./bun.cjs');
const { callerOf } = require('./caller.cjs');
const { describe } = require('./origin.cjs');
const { plan, log } = require('./plan.cjs');
const { after, now, soon } = require('./time.cjs');
const timers = require('./timers.cjs');
const trace = require('./trace.cjs');

/** @typedef {{ key: string, call: number, deadline: number, floor: number, release: () => void }} Waiter */
/** @type {Waiter[]} */
const waiters = [];
let polling = false;
const state = { spentInTest: 0, spent: 0 };

/** A few delays in a row can outlast a timer that one could not, so the horizon is three delays. */
const idle = () => timers.untilNext() > 3 * plan.max && activity.isIdle();

function poll() {
  polling = false;
  const [first] = waiters;
  const free = first && now() >= first.floor && idle();
  if (free) first.release();
  if (waiters.some((waiter) => waiter.floor < waiter.deadline)) schedulePoll(free);
}

/** @param {boolean} isUrgent */
function schedulePoll(isUrgent) {
  if (polling) return;
  polling = true;
  if (isUrgent) soon(poll);
  else after(poll, 1);
}

/** Delays may take ten of the longest in one test, and about as long as the rest of the process. */
function allows() {
  return state.spentInTest < 10 * plan.max + (trace.during().test ? 0 : now() / 2) && state.spent < 10 * plan.max + now() / 2;
}

/** Code that reads the clock, or races with another process, needs some delays in full. */
function patient() {
  return plan.patient && (state.spentInTest < 3 * plan.max || !trace.during().test) && state.spent < 6 * plan.max + now() / 4;
}

/** @type {import('../engine/types').Host['wait']} */
function wait({ origin, ...hold }, done) {
  if (plan.step && !hold.exact && !isBun) hold.ms = Math.max(plan.min, Math.min(hold.ms, Math.max(timers.untilNext(), 0) + 3));
  // Whether a forced delay stands for a missing `await` depends on who made this call.
  const caller = hold.forced && hold.exact && plan.events ? callerOf(wait, true, 1) : undefined;
  log({ ...hold, ...describe(origin), ...trace.during(), caller });
  const { key, call } = hold;
  trace.moment({ what: 'held', key, call });
  const begun = now();
  const resume = AsyncResource.bind(done);
  const deadline = begun + hold.ms;
  /** @type {Waiter} */
  const waiter = {
    key,
    call,
    deadline,
    floor: hold.exact || patient() ? deadline : begun + plan.min,
    release() {
      clearTimeout(timer);
      waiters.splice(waiters.indexOf(waiter), 1);
      const waited = now() - begun;
      // A pin's time is not taken from the tests that have a seed in the same run.
      const charge = hold.exact ? 0 : waited / (waiters.length + 1);
      state.spent += charge;
      state.spentInTest += charge;
      trace.moment({ what: 'released', key, call });
      resume(waited);
    },
  };
  const timer = timers.delay(waiter.release, hold.ms);
  const later = waiters.findIndex((other) => other.deadline > deadline);
  waiters.splice(later < 0 ? waiters.length : later, 0, waiter);
  if (waiter.floor < deadline) schedulePoll(true);
}

/** Whether a pin is holding anything back. */
const isHolding = () => Boolean(plan.pins) && waiters.length > 0;

const releaseAll = () => [...waiters].forEach((waiter) => waiter.release());

/** @type {(key: string, call: number) => void} */
const releaseEarlier = (key, call) => waiters.filter((one) => one.key === key && one.call < call).forEach((one) => one.release());

module.exports = { allows, isHolding, releaseAll, releaseEarlier, state, wait };
