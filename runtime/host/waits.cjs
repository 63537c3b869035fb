// Carries out delays. A delay matters only while something else could overtake it, so a seeded one
// ends as soon as the process has nothing else going on. That makes most delays free.
'use strict';

const { AsyncResource, createHook } = require('node:async_hooks');
const { clearTimeout, setImmediate, setTimeout } = require('node:timers');
const { callerOf } = require('./caller.cjs');
const { plan, log } = require('./plan.cjs');

const activeResources = process.getActiveResourcesInfo?.bind(process) ?? (() => ['unknown']);
/** Resources that a runner's own plumbing keeps open, or that we judge in another way. */
const AMBIENT = /^(Timeout|PipeWrap|TTYWrap|MessagePort|TCPServerWrap|SignalWrap|FSEventWrap|StatWatcher|CloseReq|SimpleWriteWrap|WriteWrap)$/;

/** @typedef {{ deadline: number, floor: number, release: () => void }} Waiter */
/** @type {Waiter[]} */
const waiters = [];
/** @type {Set<any>} The program's own timers. */
const timers = new Set();
let ownTimer = false;
let polling = false;
let pruneAt = 100;
const state = {
  /** Operations on the thread pool, which Node does not list. */
  operations: 0,
  /** @type {{ file?: string, test?: string }} */
  during: {},
  spentInTest: 0,
  spent: 0,
};

const clock = process.hrtime.bigint;
const epoch = clock();
const now = () => Number(clock() - epoch) / 1e6;

function start() {
  if (plan.pins) return;
  const init = (/** @type {number} */ _id, /** @type {string} */ type, /** @type {number} */ _trigger, /** @type {object} */ timer) => {
    if (type !== 'Timeout' || ownTimer) return;
    timers.add(timer);
    if (timers.size < pruneAt) return;
    for (const old of timers) if (old._destroyed) timers.delete(old);
    pruneAt = 2 * timers.size + 100;
  };
  createHook(/** @type {any} */ ({ init, trackPromises: false })).enable();
}

/**
 * @param {() => void} callback
 * @param {number} ms
 * @returns {any}
 */
function after(callback, ms) {
  ownTimer = true;
  const timer = setTimeout(callback, ms);
  ownTimer = false;
  return timer;
}

/** Milliseconds until the program's next timer. */
function nextTimer() {
  const probe = after(() => {}, 1);
  const loopTime = probe._idleStart;
  clearTimeout(probe);
  let next = Infinity;
  for (const timer of timers) {
    if (timer._destroyed) timers.delete(timer);
    else next = Math.min(next, timer._idleStart + timer._idleTimeout - loopTime);
  }
  return next;
}

/** A few delays in a row can outlast a timer that one could not, so the horizon is three delays. */
function idle() {
  return state.operations === 0 && nextTimer() > 3 * plan.max && activeResources().every((name) => AMBIENT.test(name));
}

function poll() {
  polling = false;
  const [first] = waiters;
  const free = first && now() >= first.floor && idle();
  if (free) first.release();
  if (waiters.some((waiter) => waiter.floor < waiter.deadline)) schedulePoll(free);
}

/** @param {boolean} soon */
function schedulePoll(soon) {
  if (polling) return;
  polling = true;
  if (soon) setImmediate(poll);
  else after(poll, 1);
}

/** Delays may take ten of the longest in one test, and about as long as the rest of the process. */
function allows() {
  return state.spentInTest < 10 * plan.max + (state.during.test ? 0 : now() / 2) && state.spent < 10 * plan.max + now() / 2;
}

/** Code that reads the clock, or races with another process, needs some delays in full. */
function patient() {
  return plan.patient && (state.spentInTest < 3 * plan.max || !state.during.test) && state.spent < 6 * plan.max + now() / 4;
}

/** @type {import('../engine/types').Host['wait']} */
function wait(hold, done) {
  const begun = now();
  if (plan.step && !hold.exact) hold.ms = Math.max(plan.min, Math.min(hold.ms, Math.max(nextTimer(), 0) + 3));
  // Whether a forced delay stands for a missing `await` depends on who made this call.
  const caller = hold.forced && hold.exact && plan.events ? callerOf(wait, true, 1) : undefined;
  log({ ...hold, ...state.during, caller });
  const resume = AsyncResource.bind(done);
  const deadline = begun + hold.ms;
  /** @type {Waiter} */
  const waiter = {
    deadline,
    floor: hold.exact || patient() ? deadline : begun + plan.min,
    release() {
      clearTimeout(timer);
      waiters.splice(waiters.indexOf(waiter), 1);
      const waited = now() - begun;
      const charge = waited / (waiters.length + 1);
      state.spent += charge;
      state.spentInTest += charge;
      resume(waited);
    },
  };
  const timer = after(waiter.release, hold.ms);
  const later = waiters.findIndex((other) => other.deadline > deadline);
  waiters.splice(later < 0 ? waiters.length : later, 0, waiter);
  if (waiter.floor < deadline) schedulePoll(true);
}

module.exports = { allows, now, start, state, wait };
