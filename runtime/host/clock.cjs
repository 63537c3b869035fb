// The clocks that the program reads: `Date`, `performance.now`, `process.hrtime` and those made from them. All show
// one time, which disturbances can move, and which never runs back. The runner and Node itself get the real time.
'use strict';

const { syncBuiltinESMExports } = require('node:module');
const { performance } = require('node:perf_hooks');
const { callerOf, programCalling } = require('./caller.cjs');
const { plan } = require('./plan.cjs');
const { block, now, soon, wallNow } = require('./time.cjs');
const timers = require('./timers.cjs');
const trace = require('./trace.cjs');
const { state } = require('./waits.cjs');

/**
 * @typedef {{ wall: number, steady: number }} Time milliseconds since 1970, and since this thread began
 * @typedef {object} Reading
 * @property {boolean} isWall it is a read of `Date`
 * @property {import('./caller.cjs').Caller | undefined} caller
 * @property {Time} due what the clocks say
 * @property {Time} shown what the program gets, which a disturbance may hold back a little
 * @property {number} sleeps how many times the thread had slept by then
 * @property {number} turn which turn of the event loop it is in
 * @property {number} delayed for how long a seed's delays and our own work had kept it waiting
 * @typedef {object} Listener
 * @property {(caller: import('./caller.cjs').Caller, isWall: boolean) => void} [before] the user's code is about to read a clock
 * @property {(reading: Reading, previous: Reading | undefined) => void} [adjust] it may change `reading.shown`
 */

/** Finding a caller takes some microseconds, so a loop that polls the clock is left alone after this many reads. */
const READS_PER_TEST = 300;
/** Two reads of a fine clock always differ, by about this much at least. */
const LEAST_STEP_MS = 0.001;
/** Reads with less of the program's own time than this between them are one burst. */
const BURST_GAP_MS = 1;
/** The first caller in a file can take this long to find, since its source map must be read. */
const LONGEST_LAG_MS = 100;
/** A date further ahead than this could do harm in a database, which no copy protects. */
const FURTHEST_LEAD_MS = 1000;
/** These read a clock only to stamp an event or to time their own work, so their reads are no points. */
const ONLY_STAMP = /(^|\/)node_modules\/(jsdom|happy-dom|react|react-dom|scheduler|@vue\/runtime-[a-z]+|msw|@mswjs\/interceptors)\//;
const NS_PER_MS = 1e6;
const NS_PER_SECOND = 1_000_000_000n;

/** How far the program's clocks are ahead of the real ones. @type {Time} */
const lead = { wall: 0, steady: 0 };
/** @type {Listener[]} */
const listeners = [];
const patched = new WeakSet();
/** @type {Reading | undefined} */
let previous;
/** The time of the last read, less our own, and when it returned. @type {Time & { sleeps: number, left: number } | undefined} */
let burst;
let readsLeft = READS_PER_TEST;
/** The first read of each turn is watched beyond that, this many times. */
let firstReadsLeft = READS_PER_TEST;
let blockingWaits = 0;
let ownWorkMs = 0;
const turns = { count: 0, isOpen: false };
let reading = false;
/** The program has used up its watched reads, and the event loop has not turned since. */
let isSpinning = false;

const sleeps = () => timers.firedSoFar() + blockingWaits;

/** Numbers the turns of the event loop in which anyone asks. */
function turn() {
  if (!turns.isOpen) timers.drain(() => (turns.isOpen = false));
  turns.count += Number(!turns.isOpen);
  turns.isOpen = true;
  return turns.count;
}

const waitsSoFar = () => ({ sleeps: sleeps(), turn: turn(), delayed: state.spent + ownWorkMs });

/**
 * Finding a caller takes time, which would part two reads that follow each other at once. So within a burst of reads
 * the clocks count only the program's own time.
 * @param {number} arrived when the program made this call
 * @returns {Time}
 */
function current(arrived = now()) {
  const gap = burst && burst.sleeps === sleeps() && arrived - burst.steady < LONGEST_LAG_MS ? arrived - burst.left : Infinity;
  burst = burst && gap < BURST_GAP_MS ? { ...burst, wall: burst.wall + gap, steady: burst.steady + gap } : { wall: wallNow(), steady: now(), sleeps: sleeps(), left: 0 };
  burst.left = now();
  return { wall: Math.floor(burst.wall) + lead.wall, steady: burst.steady + lead.steady };
}

/**
 * Does work of ours in no time, as the program sees it.
 * @template T
 * @param {() => T} work
 */
function offTheClock(work) {
  const began = now();
  const result = work();
  const took = now() - began;
  ownWorkMs += took;
  if (burst) burst.left += took;
  return result;
}

/** A run with tries starts each test at the true date, so there only the test's own file matters. */
const keepsToTheCopy = () => Boolean(plan.outsideFiles?.every((file) => plan.tries.length > 0 && file && file !== trace.during().file));

/** Whether the date may be moved this much further ahead. @param {number} ms */
const mayAdvance = (ms) => lead.wall + ms <= FURTHEST_LEAD_MS || keepsToTheCopy();

/**
 * Moves every clock on, if the date may go that far.
 * @param {number} ms
 */
function advance(ms) {
  if (!mayAdvance(ms)) return false;
  lead.wall += ms;
  lead.steady += ms;
  return true;
}

/**
 * Sets the date as if the program had been started at another time.
 * @param {Reading} reading the read that is under way
 * @param {number} ms
 */
function moveDate(reading, ms) {
  lead.wall += ms;
  reading.shown.wall = reading.due.wall += ms;
  previous = undefined;
}

/**
 * Stops the thread, with the clocks running.
 * @param {number} ms
 */
function stall(ms) {
  block(ms);
  blockingWaits++;
  burst = undefined;
}

/**
 * A read that nobody follows is later than the last that was, so the next is close to neither.
 * @param {boolean} isWall
 */
function unwatched(isWall) {
  previous = burst = undefined;
  if (isWall) return lead.wall ? { wall: wallNow() + lead.wall, steady: NaN } : undefined;
  return lead.steady ? { wall: NaN, steady: now() + lead.steady } : undefined;
}

/** Until the loop turns, a runner's reads are taken for the program's. Times far ahead would make it end a test. */
function spin() {
  if (!plan.warm && Math.max(lead.wall, lead.steady) > FURTHEST_LEAD_MS) return;
  isSpinning = true;
  soon(() => (isSpinning = false));
}

/**
 * @param {Function} below the trap that was called
 * @param {boolean} isWall
 * @returns {Time | undefined} nothing where the real time will do
 */
function read(below, isWall) {
  if (readsLeft === 0 && !turns.isOpen && firstReadsLeft-- > 0) readsLeft = 1;
  const watched = readsLeft > 0 && listeners.length > 0;
  if (!watched && (isSpinning || (!lead.wall && !lead.steady))) return unwatched(isWall);
  if (reading) return undefined;
  reading = true;
  const arrived = now();
  try {
    const file = programCalling(below);
    if (file === undefined) return undefined;
    if (readsLeft === 0) spin();
    const caller = watched && !ONLY_STAMP.test(file) ? callerOf(below, false, 0, ONLY_STAMP) : undefined;
    readsLeft = Math.max(readsLeft - 1, 0);
    if (caller) for (const listener of listeners) listener.before?.(caller, isWall);
    const due = current(arrived);
    const next = { isWall, caller, due, shown: { ...due }, ...waitsSoFar() };
    if (watched) for (const listener of listeners) listener.adjust?.(next, previous);
    if (previous) {
      next.shown.wall = Math.max(next.shown.wall, previous.shown.wall);
      next.shown.steady = Math.max(next.shown.steady, previous.shown.steady + LEAST_STEP_MS);
    }
    previous = next;
    if (burst) burst.left = now();
    return next.shown;
  } finally {
    reading = false;
  }
}

/**
 * @template {Function} F
 * @param {F} original
 * @param {(shown: Time, call: (...args: any[]) => any, args: any[]) => unknown} answer
 * @param {boolean} [isWall]
 * @returns {F}
 */
function reader(original, answer, isWall = false) {
  return new Proxy(original, {
    apply: function trap(target, self, args) {
      const shown = read(trap, isWall);
      return shown ? answer(shown, (...own) => Reflect.apply(target, self, own), args) : Reflect.apply(target, self, args);
    },
  });
}

/**
 * @param {any} owner
 * @param {string} name a function that blocks until something else is done, or tells of time by a clock that we cannot move
 */
function countAsSleep(owner, name) {
  owner[name] = new Proxy(owner[name], { apply: (wait, self, args) => (blockingWaits++, Reflect.apply(wait, self, args)) });
}

/** The fine clocks belong to the thread, and every sandbox in it reads them through these. */
function patchFineClocks() {
  const owner = Object.getPrototypeOf(performance);
  const { hrtime } = process;
  const { bigint } = hrtime;
  // One fixed distance from our own clock, so that rounding can never make two reads go back.
  const performanceStart = performance.now() - now();
  const ticksStart = bigint() - BigInt(Math.round(now() * NS_PER_MS));
  const ticksAt = (/** @type {Time} */ shown) => ticksStart + BigInt(Math.round(shown.steady * NS_PER_MS));
  const { timeOrigin } = performance;
  owner.now = reader(owner.now, (shown) => performanceStart + shown.steady);
  Object.defineProperty(owner, 'timeOrigin', { get: () => timeOrigin + lead.wall - lead.steady });
  const uptimeStart = process.uptime() - now() / 1000;
  process.uptime = reader(process.uptime, (shown) => uptimeStart + shown.steady / 1000);
  owner.mark = reader(owner.mark, (shown, call, args) => (args.length > 0 ? call(args[0], { startTime: performanceStart + shown.steady, ...args[1] }) : call()));
  owner.measure = reader(owner.measure, (shown, call, args) => {
    const [name, start, end] = args;
    const options = typeof start === 'object' ? { ...start } : { start };
    const endsNow = args.length > 0 && end === undefined && options.end === undefined && options.duration === undefined;
    return endsNow ? call(name, { ...options, end: performanceStart + shown.steady }) : call(...args);
  });
  hrtime.bigint = reader(bigint, ticksAt);
  process.hrtime = reader(hrtime, (shown, call, [since]) => {
    if (since !== undefined) call(since);
    const elapsed = ticksAt(shown) - (since ? BigInt(since[0]) * NS_PER_SECOND + BigInt(since[1]) : 0n);
    return [Number(elapsed / NS_PER_SECOND), Number(elapsed % NS_PER_SECOND)];
  });
}

/** @param {typeof globalThis} global */
function patchDate(global) {
  const Real = global.Date;
  // A fake that is in place already is the test's own.
  if (patched.has(Real) || !Function.prototype.toString.call(Real).includes('[native code]')) return;
  Real.now = reader(Real.now, (shown) => shown.wall, true);
  global.Date = new Proxy(reader(Real, (shown) => new Real(shown.wall).toString(), true), {
    construct: function trap(_target, args, maker) {
      const shown = args.length === 0 && read(trap, true);
      return Reflect.construct(Real, shown ? [shown.wall] : args, maker);
    },
  });
  Real.prototype.constructor = global.Date;
  patched.add(global.Date);
  countAsSleep(global.Atomics, 'wait');
  if (global.Intl) patchFormats(global.Intl.DateTimeFormat.prototype);
}

/** Given no date, these format the present. @param {any} owner */
function patchFormats(owner) {
  /** @type {(format: Function) => Function} */
  const ofThePresent = (format) =>
    new Proxy(format, {
      apply: function trap(target, self, args) {
        const shown = args[0] === undefined && read(trap, true);
        return Reflect.apply(target, self, shown ? [shown.wall] : args);
      },
    });
  const { get } = /** @type {{ get: () => Function }} */ (Object.getOwnPropertyDescriptor(owner, 'format'));
  /** Each formatter gives the same function every time. @type {WeakMap<Function, Function>} */
  const made = new WeakMap();
  /** @type {(format: Function) => Function | undefined} */
  const once = (format) => made.get(format) ?? made.set(format, ofThePresent(format)).get(format);
  Object.defineProperty(owner, 'format', { get: new Proxy(get, { apply: (...call) => once(Reflect.apply(...call)) }) });
  owner.formatToParts = ofThePresent(owner.formatToParts);
}

/**
 * Puts these clocks in front of the real ones, for code that sees `global`.
 * @param {typeof globalThis} global
 */
function enter(global) {
  patchDate(global);
  readsLeft = READS_PER_TEST;
}

function begin() {
  readsLeft = firstReadsLeft = READS_PER_TEST;
  isSpinning = false;
  if (plan.tries.length === 0 || lead.wall === 0) return;
  lead.wall = 0;
  previous = undefined;
}

function install() {
  patchFineClocks();
  for (const name of ['execFileSync', 'execSync', 'spawnSync']) countAsSleep(require('node:child_process'), name);
  for (const name of ['cpuUsage', 'resourceUsage']) countAsSleep(process, name);
  countAsSleep(require('node:os'), 'uptime');
  enter(globalThis);
  syncBuiltinESMExports();
}

module.exports = {
  advance,
  begin,
  current,
  enter,
  lead,
  mayAdvance,
  moveDate,
  offTheClock,
  stall,
  waitsSoFar,
  install,
  lastReading: () => previous,
  /** @param {Listener} listener */
  listen: (listener) => void listeners.push(listener),
};
