// Stalls: the thread loses the processor at a read of a clock, or just before or after a timer is set. Time passes,
// no other code runs, and timers keep their order.
//
// A seeded run of many tests, and an idle warm one, only move the clocks and the timers on, which takes no time. Their
// failures are leads. Any other run, and so every replay, really stops the thread.
'use strict';

const { hashName } = require('../engine/draws.cjs');
const activity = require('../host/activity.cjs');
const { callerOf, callersOf, isProgramCalling } = require('../host/caller.cjs');
const clock = require('../host/clock.cjs');
const hurry = require('../host/hurry.cjs');
const { keyOf } = require('../host/lines.cjs');
const { ofOperation } = require('../host/origin.cjs');
const { plan } = require('../host/plan.cjs');
const { now } = require('../host/time.cjs');
const timers = require('../host/timers.cjs');
const trace = require('../host/trace.cjs');
const points = require('./points.cjs');

/** One chance in this many is taken, and the next seed takes the next, so ten seeds try each once. */
const PERIOD = 10;
/** More stalls than this in one test would be a slow machine, and not a busy one. A long test gets one more each second. */
const STALLS_PER_TEST = 2;
/** A function of this name does nothing but wait, so its timer belongs to whoever called it. */
const SLEEPS = /^(sleep|delay|wait|pause|nap)(Ms|For)?$/;
const settled = Promise.resolve();

const fresh = (name = '') => ({ turn: hashName(Math, 0, name) >>> 0, stalls: 0, began: now(), hasRead: false });
let test = fresh();
let afterIsDue = false;

/** Whether the seed takes the next chance of this test. */
function isDrawn() {
  const drawn = !plan.pins && (test.turn++ + plan.seed) % PERIOD === 0;
  return drawn && test.stalls++ < STALLS_PER_TEST + Math.floor((now() - test.began) / 1000);
}

/** What is under way gets some real time to end in. @param {number} ms */
function hurryThrough(ms) {
  const real = activity.underWay() > 0 ? Math.min(ms, plan.max) : 0;
  if (real > 0) clock.stall(real);
  if (ms > real && !hurry.skip(ms - real)) clock.stall(ms - real);
}

/**
 * @param {points.Point} point
 * @param {points.Phase} phase
 * @param {boolean} matters whether anything could notice a stall here
 */
function stallAt(point, phase, matters) {
  if (matters) points.offer(point, phase);
  const ms = points.pinned(point, phase) || (matters && isDrawn() ? plan.stallMs : 0);
  if (!ms) return undefined;
  points.record(point, phase, ms);
  if (plan.warm && trace.inheritedFile === undefined) return hurryThrough(ms);
  return plan.pins || plan.tests || !clock.advance(ms) ? clock.stall(ms) : timers.advance(ms);
}

/** @param {import('../host/caller.cjs').Caller} caller */
function beforeRead(caller) {
  const point = points.pass('stall', caller);
  if (point && points.pinned(point, 'stall')) point.origin = { callers: callersOf(beforeRead) };
  if (point) stallAt(point, 'stall', test.hasRead || timers.anyPending());
  test.hasRead = true;
}

/** @type {(timer: import('../host/timers.cjs').Timer, point: points.Point) => void} */
function traceTimer(timer, point) {
  const { timeout } = timer;
  const ms = Math.trunc(timeout._idleTimeout);
  point.origin = ofOperation(`a timer of ${ms} ms`, traceTimer);
  const { frames, lines } = point.origin.callers ?? (ms >= plan.max / 2 ? callersOf(traceTimer) : { frames: [], lines: () => [] });
  const helper = frames.slice(0, 2).findIndex((frame) => SLEEPS.test(frame.getFunctionName() ?? ''));
  const calledFrom = helper < 0 ? undefined : lines().slice(helper + 1, helper + 2).map(({ file, line }) => ({ file, line }));
  const fields = { key: keyOf('before_timer', point), call: point.call, detail: point.origin.detail, calledFrom };
  const during = trace.during();
  timer.onFire.push(() => trace.moment({ what: 'fired', ...fields, sleptMs: timeout._repeat || during !== trace.during() ? undefined : ms }));
}

/** @param {import('../host/timers.cjs').Timer} timer */
function beforeTimer(timer) {
  timer.movable = isProgramCalling(beforeTimer, timers.NODE_MODULES);
  timer.caller = timer.movable ? callerOf(beforeTimer, timers.NODE_MODULES) : undefined;
  const point = points.pass('timer', timer.caller);
  if (!point) return;
  traceTimer(timer, point);
  stallAt(point, 'before_timer', test.hasRead || timers.anyPending());
  // Between two timers of one piece of code, the stall before the second stands for the stall after the first.
  const isFirst = !afterIsDue;
  afterIsDue = true;
  settled.then(() => {
    afterIsDue = false;
    stallAt(point, 'after_timer', isFirst);
  });
}

function install() {
  clock.listen({ before: beforeRead });
  timers.onSet((timer) => clock.offTheClock(() => beforeTimer(timer)));
}

/** @type {(file: string, name: string) => void} */
const begin = (_file, name) => void (test = fresh(name));

const enter = () => void (test = fresh());

module.exports = { begin, enter, install, stallAt };
