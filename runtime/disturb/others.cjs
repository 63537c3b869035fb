// A child or a worker thread starts late, stalls after it has written, or is heard from late. What one of them sends
// keeps its order.
'use strict';

const { ChildProcess } = require('node:child_process');
const { syncBuiltinESMExports } = require('node:module');
const { Socket } = require('node:net');
const threads = require('node:worker_threads');
const { callerOf } = require('../host/caller.cjs');
const { intercept, override } = require('../host/intercept.cjs');
const { keyOf } = require('../host/lines.cjs');
const { ofOperation } = require('../host/origin.cjs');
const { block } = require('../host/time.cjs');
const trace = require('../host/trace.cjs');
const { delayFor } = require('./io/operation.cjs');
const points = require('./points.cjs');
const { stallAt } = require('./stall.cjs');

/** Tells the preload of a new process or thread how long to stand still. */
const STARTS_LATE = 'FLAKE_MONSTER_STARTS_LATE';
const ON_EXIT = Object.getOwnPropertySymbols(threads.Worker.prototype).find((symbol) => symbol.description === 'kOnExit');
/** These wait their turn behind one that is late. */
const IN_ORDER = ['message', 'messageerror', 'error', 'disconnect', 'exit', 'close'];

/** @type {(detail: string, below: Function) => import('../host/caller.cjs').Caller | undefined} */
function starter(detail, below) {
  const caller = callerOf(below, true);
  return caller && { ...caller, origin: ofOperation(detail, below) };
}

/** How late the process or thread that `caller` starts is to be. @param {import('../host/caller.cjs').Caller} caller */
function lateness(caller) {
  const point = points.pass('start', caller);
  if (!point) return 0;
  points.offer(point, 'late_start');
  trace.moment({ what: 'started', key: keyOf('late_start', point), call: point.call, detail: point.origin?.detail });
  const ms = points.pinned(point, 'late_start');
  if (ms) points.hold(point, 'late_start', ms, () => {});
  return ms;
}

/**
 * @param {import('node:events').EventEmitter} other
 * @param {string[]} events those that can be late
 * @param {import('../host/caller.cjs').Caller} caller
 */
function slowToHear(other, events, caller) {
  /** @type {(() => unknown)[] | undefined} */
  let queue;
  let isTelling = false;
  /** @param {() => unknown} tell */
  const atOnce = (tell) => {
    isTelling = true;
    try {
      return tell();
    } finally {
      isTelling = false;
    }
  };
  const flush = () => {
    const held = queue ?? [];
    queue = undefined;
    held.forEach(atOnce);
  };
  /** @type {(tell: () => unknown, canBeLate: boolean) => unknown} */
  const inTurn = (tell, canBeLate) => {
    if (isTelling) return tell();
    if (queue) return Boolean(queue.push(tell));
    const delay = canBeLate && delayFor(caller, 'finish', true, 'ended');
    if (!delay) return atOnce(tell);
    queue = [tell];
    delay(flush);
    return true;
  };
  const { emit } = other;
  override(other, 'emit', (/** @type {[string, ...unknown[]]} */ ...args) => {
    const tell = () => emit.apply(other, args);
    return IN_ORDER.includes(args[0]) ? inTurn(tell, events.includes(args[0])) : tell();
  });
  // A worker drops its listeners as it tells of its exit, so that whole step waits.
  const onExit = ON_EXIT && Reflect.get(other, ON_EXIT);
  if (onExit) override(other, ON_EXIT, (/** @type {unknown[]} */ ...args) => inTurn(() => onExit.apply(other, args), true));
}

/** @type {import('../host/intercept.cjs').Trap} */
function spawn(original, child, [options]) {
  const loadsThePreload = options?.envPairs?.some((/** @type {string} */ pair) => pair.includes('preload.cjs'));
  const caller = loadsThePreload && /\b(node|npm|npx|tsx)\b/.test(String(options.args)) ? starter('a child process', spawn) : undefined;
  const ms = caller && lateness(caller);
  if (caller) slowToHear(child, ['message'], caller);
  return Reflect.apply(original, child, [ms ? { ...options, envPairs: [...options.envPairs, `${STARTS_LATE}=${ms}`] } : options]);
}

/** @type {(original: Function, args: any[], maker: Function) => object} */
function construct(original, args, maker) {
  const caller = starter('a worker thread', construct);
  const ms = caller && !args[1]?.env && lateness(caller);
  if (ms) process.env[STARTS_LATE] = String(ms);
  try {
    const worker = Reflect.construct(original, args, maker);
    if (caller && ON_EXIT) slowToHear(worker, ['message', 'error'], caller);
    return worker;
  } finally {
    delete process.env[STARTS_LATE];
  }
}

/** @type {import('../host/intercept.cjs').Trap} */
function stallAfter(original, self, args) {
  const result = Reflect.apply(original, self, args);
  const isToTheStarter = !(self instanceof Socket) || [1, 2].includes(/** @type {any} */ (self).fd);
  const point = isToTheStarter ? points.pass('after_write', callerOf(stallAfter, /^node:internal\/console\//)) : undefined;
  if (point) stallAt(point, 'after_write', true);
  return result;
}

function install() {
  block(Number(process.env[STARTS_LATE] ?? 0));
  delete process.env[STARTS_LATE];
  intercept(ChildProcess.prototype, 'spawn', spawn);
  Object.assign(threads, { Worker: new Proxy(threads.Worker, { construct }) });
  syncBuiltinESMExports();
  if (trace.inheritedFile === undefined) return;
  intercept(Socket.prototype, 'write', stallAfter);
  if (threads.parentPort) intercept(threads.parentPort, 'postMessage', stallAfter);
  else intercept(process, 'send', stallAfter);
}

module.exports = { install };
