// The real clocks and timers, taken before anything can replace them.
'use strict';

const { setImmediate, setTimeout } = require('node:timers');

const ticks = process.hrtime.bigint;
const epoch = ticks();
const { wait } = Atomics;
const neverSignalled = new Int32Array(new SharedArrayBuffer(4));
let settingOwnTimer = false;
let skippedMs = 0;

/** Milliseconds since this thread loaded the preload. */
const now = () => Number(ticks() - epoch) / 1e6;

/** The time on a clock that all processes share, apart from the sleeps that a warm one has skipped. */
const microseconds = () => Number(ticks() / 1000n) + Math.round(skippedMs * 1000);

/** @param {number} ms */
const countSkipped = (ms) => void (skippedMs += ms);

/**
 * Stops this thread, as losing the processor would.
 * @param {number} ms
 */
const block = (ms) => void wait(neverSignalled, 0, 0, ms);

/**
 * Sets a timer that is not counted among the program's.
 * @param {() => void} callback
 * @param {number} ms
 */
function after(callback, ms) {
  settingOwnTimer = true;
  const timer = setTimeout(callback, ms);
  settingOwnTimer = false;
  return timer;
}

/** The same for the next turn. @param {() => void} callback */
function soon(callback) {
  settingOwnTimer = true;
  setImmediate(callback);
  settingOwnTimer = false;
}

module.exports = { after, block, countSkipped, soon, isSettingOwnTimer: () => settingOwnTimer, microseconds, now, wallNow: Date.now };
