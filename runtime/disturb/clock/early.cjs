// A timer fires exactly on time by the wall clock, or 1 ms early. Node counts a timer in whole milliseconds of another
// clock, so one that is set late in a millisecond is up to that much short.
'use strict';

const clock = require('../../host/clock.cjs');
const { plan } = require('../../host/plan.cjs');
const timers = require('../../host/timers.cjs');
const points = require('../points.cjs');
const { MOST_HELD_READS, isClose } = require('./closeness.cjs');

/** By a fine clock, a timer is always less than a whole millisecond short. */
const SHORT_BY_MS = 0.95;

/** The latest time that the code woken by an early timer sees. @type {{ time: clock.Time, fired: import('./closeness.cjs').Moment, reads: number } | undefined} */
let ceiling;
let hasRead = false;

const moment = () => ({ due: clock.current(), ...clock.waitsSoFar() });

/** @param {timers.Timer} timer */
function beforeTimer(timer) {
  const point = hasRead && points.pass('early', timer.caller);
  if (point) points.offer(point, 'early');
  const isExact = point && points.pinned(point, 'exact') > 0;
  if (!point || !(isExact || points.pinned(point, 'early') || plan.machine?.clock === 'early')) return;
  const [last, here] = [clock.lastReading(), moment()];
  // It counts from the time that was due, and not from one held back, since early timers in a row do not add up.
  const start = last && isClose(last, here) ? last.due : here.due;
  const length = Math.trunc(timer.timeout._idleTimeout);
  timer.onFire.push(() => {
    const time = { wall: start.wall + length - (isExact ? 0 : 1), steady: start.steady + length - (isExact ? 0 : SHORT_BY_MS) };
    ceiling = { time, fired: moment(), reads: 0 };
    points.record(point, isExact ? 'exact' : 'early', 1);
  });
}

/** @param {clock.Reading} reading */
function adjust(reading) {
  hasRead ||= Boolean(reading.caller);
  if (!ceiling || !isClose(ceiling.fired, reading) || ceiling.reads++ >= MOST_HELD_READS) return;
  reading.shown = { wall: Math.min(reading.shown.wall, ceiling.time.wall), steady: Math.min(reading.shown.steady, ceiling.time.steady) };
}

function install() {
  timers.onSet((timer) => clock.offTheClock(() => beforeTimer(timer)));
}

module.exports = { adjust, begin: () => void (hasRead = false), install };
