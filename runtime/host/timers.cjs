// Follows the timers of this thread. It listens to Node's async hooks, so it sees those of every sandbox, of jsdom
// and of `timers/promises`, and none of a fake clock's.
'use strict';

const { clearTimeout } = require('node:timers');
const { followTimers, isBun } = require('./bun.cjs');
const { enableHook } = require('./hooks.cjs');
const { attempt, plan } = require('./plan.cjs');
const { after, isSettingOwnTimer } = require('./time.cjs');

/**
 * Node's own fields of a timer. `_idleNext` is null while it runs, and `_idleStart` until it is set.
 * @typedef {{ _destroyed: boolean, _idleStart: number | null, _idleTimeout: number, _idleNext: unknown, _repeat: unknown, _onTimeout?: Function, refresh(): void }} Timeout
 * @typedef {'timer' | 'mock'} Turn what woke the code that runs
 * @typedef {object} Timer
 * @property {Timeout} timeout
 * @property {boolean} [movable] it is the program's, and not the runner's or Node's
 * @property {{ start: number | null, due: number }} [moved] when it falls due, until it is set again
 * @property {import('./caller.cjs').Caller} [caller] the user's line that set it
 * @property {(() => void)[]} onFire called just before its next callback
 */

/** Ended timers are dropped when the table has doubled, and not before it has this many. */
const LEAST_TABLE = 100;
/** Finding a caller takes some microseconds, so a test that sets more timers than this has the rest left alone. */
const LOOKS_PER_TEST = 500;
/** The modules of Node's that stand between a call of `setTimeout` and its async hook. */
const NODE_MODULES = /^node:(internal\/)?(async_hooks|timers|timers\/promises|abort_controller)$/;
const { nextTick } = process;
const settled = Promise.resolve();

/** By async id. @type {Map<number, Timer>} */
const timers = new Map();
/** The timers that end our own delays. @type {Set<Timer>} */
const delays = new Set();
/** @type {((timer: Timer) => void)[]} */
const listeners = [];
/** What each of the program's immediates stands for, by async id. @type {Map<number, Turn>} */
const immediates = new Map();
/** @type {() => Turn | undefined} */
let judgeImmediate = () => undefined;
let pruneAt = LEAST_TABLE;
let looks = 0;
let fired = 0;
const openTurns = { timer: 0, mock: 0 };

/**
 * Calls `done` once the pending microtasks have run. It goes round twice, so that a mock which answers on the next
 * tick still counts as instant.
 * @param {() => void} done
 */
const drain = (done) => void settled.then(() => nextTick(() => settled.then(() => nextTick(done))));

/** @type {(id: number, type: string, trigger: number, timeout: Timeout) => void} */
function init(id, type, _trigger, timeout) {
  const turn = type === 'Immediate' && !isSettingOwnTimer() && attempt('timers', judgeImmediate);
  if (turn) immediates.set(id, turn);
  if (type !== 'Timeout' || isSettingOwnTimer()) return;
  const isLookedAt = looks++ < LOOKS_PER_TEST;
  const timer = { timeout, movable: !isLookedAt, onFire: [] };
  timers.set(id, timer);
  // An error in an async hook would end the process.
  if (isLookedAt) listeners.forEach((listener) => attempt('timers', () => listener(timer)));
  if (timers.size < pruneAt) return;
  for (const [old, { timeout }] of timers) if (timeout._destroyed) timers.delete(old);
  pruneAt = 2 * timers.size + LEAST_TABLE;
}

/** @param {Turn} turn */
function openTurn(turn) {
  openTurns[turn]++;
  drain(() => openTurns[turn]--);
}

function fire() {
  fired++;
  openTurn('timer');
}

/** @param {number} id */
function before(id) {
  const turn = immediates.get(id);
  if (turn && immediates.delete(id)) openTurn(turn);
  const timer = timers.get(id);
  if (!timer) return;
  fire();
  for (const listener of timer.onFire.splice(0)) attempt('timers', listener);
}

/** The time by which Node measures its timers. */
function loopTime() {
  const probe = after(() => {}, 1);
  clearTimeout(probe);
  return Number(/** @type {any} */ (probe)._idleStart);
}

/** @param {Timer} timer */
const dueOf = ({ timeout, moved }) => (moved?.start === timeout._idleStart ? moved.due : Number(timeout._idleStart) + timeout._idleTimeout);

/** @param {Timer} timer */
const isPending = ({ timeout }) => !timeout._destroyed && timeout._idleStart !== null && Boolean(timeout._idleNext);

const pending = () => [...timers.values()].filter(isPending);

function pendingDelays() {
  for (const timer of delays) if (timer.timeout._destroyed) delays.delete(timer);
  return [...delays].filter(isPending);
}

/**
 * Sets a timer of ours that keeps its place among the program's when time is moved on.
 * @param {() => void} callback
 * @param {number} ms
 */
function delay(callback, ms) {
  const timeout = after(callback, ms);
  pendingDelays();
  delays.add({ timeout: /** @type {any} */ (timeout), movable: true, onFire: [] });
  return timeout;
}

/** An HTTP server drops its cached `Date` header each second, which wakes nothing. @param {Timer} timer */
const isHousekeeping = ({ timeout, movable }) => !movable && timeout._onTimeout?.name === 'resetCache';

/** Milliseconds until the first of these. @param {Timer[]} some */
const untilFirstOf = (some) => some.filter((timer) => !isHousekeeping(timer)).reduce((first, timer) => Math.min(first, dueOf(timer)), Infinity) - loopTime();

/** Milliseconds until each of the program's timers that a disturbance can reach, the first first. */
function ahead() {
  const own = pending().filter((timer) => timer.movable);
  const start = own.length > 0 ? loopTime() : 0;
  const gaps = own.map((timer) => Math.max(Math.round(dueOf(timer) - start), 0));
  return gaps.filter((gap) => gap < plan.worstMachine * plan.max).sort((one, other) => one - other);
}

/**
 * Makes timers fall due as if `ms` had passed, in the order that they had.
 * @param {number} ms
 * @param {(timer: Timer) => boolean} [isMoved] by default, the program's and our delays
 */
function advance(ms, isMoved = (timer) => Boolean(timer.movable)) {
  const start = loopTime();
  const moving = [...pending(), ...pendingDelays()].filter(isMoved).map((timer) => ({ timer, due: dueOf(timer) - ms }));
  for (const { timer, due } of moving.sort((one, other) => one.due - other.due)) {
    const { timeout } = timer;
    const length = timeout._idleTimeout;
    timeout._idleTimeout = Math.max(Math.floor(due - start), 1);
    timeout.refresh();
    timeout._idleTimeout = length;
    timer.moved = { start: timeout._idleStart, due };
  }
}

module.exports = {
  NODE_MODULES,
  advance,
  ahead,
  countAfresh: () => void (looks = 0),
  delay,
  drain,
  pending,
  untilFirstOf,
  /** Milliseconds until the next timer that is not ours. */
  untilNext: () => untilFirstOf(pending()),
  untilNextOrDelay: () => untilFirstOf([...pending(), ...pendingDelays()]),
  start: () => (isBun ? followTimers(fire) : void enableHook(/** @type {any} */ ({ init, before }))),
  /** @param {(timer: Timer) => void} listener called just before each timer is set */
  onSet: (listener) => void listeners.push(listener),
  /** @param {() => Turn | undefined} judge asked as each immediate is set */
  judgeImmediates: (judge) => void (judgeImmediate = judge),
  anyAhead: () => untilFirstOf(pending().filter((timer) => timer.movable)) < plan.worstMachine * plan.max,
  anyPending: () => pending().some((timer) => timer.movable),
  firedSoFar: () => fired,
  /** @param {Turn} turn */
  isWokenBy: (turn) => openTurns[turn] > 0,
};
