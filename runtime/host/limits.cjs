// Tells the search of a test that keeps the thread busy for a good part of some time limit. A slower processor may break it.
//
// A limit is a timer that is set during the test and never fires, whether the runner set it or the program.
'use strict';

const { performance } = require('node:perf_hooks');
const chances = require('./chances.cjs');
const { log, plan } = require('./plan.cjs');
const timers = require('./timers.cjs');
const trace = require('./trace.cjs');

/** Below this a slow processor is a stall, which has tries of its own. */
const LEAST_BUSY_MS = 20;
const BETWEEN_LOOKS_MS = 1;
const { eventLoopUtilization } = performance;

/** Each with the busy time at which a tenth of it is used. @type {Map<timers.Timer, number>} */
const limits = new Map();
let isNear = false;
let nextLook = 0;

const busyMs = () => eventLoopUtilization().active;

/** A timer does not tell when it is cleared, so it counts until the next look. */
function look() {
  const busy = busyMs();
  nextLook = busy + BETWEEN_LOOKS_MS;
  for (const [timer, near] of limits) {
    isNear ||= busy >= near;
    if (timer.timeout._destroyed) limits.delete(timer);
  }
}

/** @param {timers.Timer} timer */
function onSet(timer) {
  if (!chances.areWanted() || trace.during().test === undefined || timer.timeout._repeat) return;
  if (busyMs() >= nextLook) look();
  limits.set(timer, busyMs() + Math.max(timer.timeout._idleTimeout / plan.worstMachine, LEAST_BUSY_MS));
  timer.onFire.push(() => limits.delete(timer));
}

function begin() {
  limits.clear();
  isNear = false;
}

function end() {
  look();
  if (isNear) log({ e: 'near_a_limit', ...trace.during() });
  begin();
}

module.exports = { begin, end, install: () => timers.onSet(onSet) };
