// Follows the timers of this thread. It listens to Node's async hooks, so it sees those of every sandbox, of jsdom
// and of `timers/promises`, and none of a fake clock's.
'use strict';

const { createHook } = require('node:async_hooks');
const { clearTimeout } = require('node:timers');
const { followTimers, isBun } = require('./bun.cjs');
const { attempt } = require('./plan.cjs');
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
/** The modules of Node's that stand between a call of `setTimeout` and its async hook. */
const NODE_MODULES = /^node:(internal\/)?(async_hooks|timers|timers\/promises|abort_controller)$/;
const { nextTick } = process;
const settled = Promise.resolve();

/** By async id. @type {Map<number, Timer>} */
const timers = new Map();
/** @type {((timer: Timer) => void)[]} */
const listeners = [];
/** What each of the program's immediates stands for, by async id. @type {Map<number, Turn>} */
const immediates = new Map();
/** @type {() => Turn | undefined} */
let judgeImmediate = () => undefined;
let pruneAt = LEAST_TABLE;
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
  const timer = { timeout, onFire: [] };
  timers.set(id, timer);
  // An error in an async hook would end the process.
  for (const listener of listeners) attempt('timers', () => listener(timer));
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

const hook = createHook(/** @type {any} */ ({ init, before, trackPromises: false }));

/** The time by which Node measures its timers. */
function loopTime() {
  const probe = after(() => {}, 1);
  clearTimeout(probe);
  return Number(/** @type {any} */ (probe)._idleStart);
}

/** @param {Timer} timer */
const dueOf = ({ timeout, moved }) => (moved?.start === timeout._idleStart ? moved.due : Number(timeout._idleStart) + timeout._idleTimeout);

const pending = () => [...timers.values()].filter(({ timeout }) => !timeout._destroyed && timeout._idleStart !== null && timeout._idleNext);

/** An HTTP server drops its cached `Date` header each second, which wakes nothing. @param {Timer} timer */
const isHousekeeping = ({ timeout, movable }) => !movable && timeout._onTimeout?.name === 'resetCache';

/** Milliseconds until the next timer. */
const untilNext = () => pending().filter((timer) => !isHousekeeping(timer)).reduce((first, timer) => Math.min(first, dueOf(timer)), Infinity) - loopTime();

/**
 * Makes the program's timers fall due as if `ms` had passed, in the order that they had.
 * @param {number} ms
 */
function advance(ms) {
  const start = loopTime();
  const moving = pending().filter((timer) => timer.movable).map((timer) => ({ timer, due: dueOf(timer) - ms }));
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
  drain,
  untilNext,
  start: () => (isBun ? followTimers(fire) : void hook.enable()),
  /** @param {(timer: Timer) => void} listener called just before each timer is set */
  onSet: (listener) => void listeners.push(listener),
  /** @param {() => Turn | undefined} judge asked as each immediate is set */
  judgeImmediates: (judge) => void (judgeImmediate = judge),
  anyPending: () => pending().some((timer) => timer.movable),
  firedSoFar: () => fired,
  /** @param {Turn} turn */
  isWokenBy: (turn) => openTurns[turn] > 0,
};
