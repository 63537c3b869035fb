// Skips the sleeps of a warm run. While nothing but a timer can wake the thread, the clocks and every timer move on
// together to the next one. Work that cannot be seen may be skipped past too, which is why a warm run is no evidence.
'use strict';

const activity = require('./activity.cjs');
const clock = require('./clock.cjs');
const { after, countSkipped, now } = require('./time.cjs');
const timers = require('./timers.cjs');

const { cpuUsage } = process;
/** A timer that is further off is most likely a time limit, and what it guards gets some real time first. */
const LONGEST_SLEEP_MS = 900;
const GRACE_BEFORE_A_LIMIT_MS = 150;
/** With more of the processor than this in use, another thread is at work for the program. */
const MOST_IDLE_LOAD = 0.6;

/** @type {NodeJS.Timeout | undefined} */
let poller;
let last = { at: 0, usedMs: 0 };
let idleSince = 0;

function wasAtWork() {
  const { user, system } = cpuUsage();
  const [before, here] = [last, { at: now(), usedMs: (user + system) / 1000 }];
  last = here;
  return here.usedMs - before.usedMs > MOST_IDLE_LOAD * (here.at - before.at);
}

/**
 * Moves the clocks and all timers on, unless the date may go no further.
 * @param {number} ms
 */
function skip(ms) {
  if (!clock.advance(ms)) return false;
  timers.advance(ms, () => true);
  countSkipped(ms);
  return true;
}

function poll() {
  if (wasAtWork() || !activity.isIdle()) idleSince = now();
  else {
    const gap = timers.untilNextOrDelay();
    const isDue = gap <= LONGEST_SLEEP_MS || now() - idleSince > GRACE_BEFORE_A_LIMIT_MS;
    if (gap > 1 && gap < Infinity && isDue) skip(gap - 1);
  }
  poller = after(poll, 1).unref();
}

function start() {
  idleSince = now();
  poller ??= after(poll, 1).unref();
}

function stop() {
  poller?.close();
  poller = undefined;
}

module.exports = { skip, start, stop };
