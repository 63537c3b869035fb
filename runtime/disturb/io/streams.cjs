// Delays sockets, HTTP requests, child processes and file streams. The chunks of one stream keep their order.
'use strict';

const { callerOf } = require('../../host/caller.cjs');
const { ofOperation } = require('../../host/origin.cjs');
const sockets = require('../../host/sockets.cjs');
const { intercept, override } = require('../../host/intercept.cjs');
const { addStage } = require('./arrivals.cjs');
const { sendNextLate } = require('./departures.cjs');
const { ofChild, ofRequest, ofSocket, withTarget } = require('./details.cjs');
const { afterEach } = require('./made.cjs');
const { delayFor } = require('./operation.cjs');

/** @typedef {import('../../host/caller.cjs').Caller} Caller */

/** With this many held, the system is asked to stop reading. */
const MOST_HELD_CHUNKS = 64;

/** @type {WeakMap<object, Caller>} Who each stream is reading for; a kept-alive socket changes hands. */
const readers = new WeakMap();

/**
 * Makes what arrives on `stream` arrive late, first in, first out. That holds for its end and for a reset too.
 * @param {any} stream
 * @param {Caller} caller
 */
function slowToRead(stream, caller) {
  const known = readers.has(stream);
  readers.set(stream, caller);
  if (known) return;
  const lateness = () => delayFor(/** @type {Caller} */ (readers.get(stream)), 'finish', true, 'ended');
  addStage(stream, (next) => {
    /** @type {import('./arrivals.cjs').Chunk[] | undefined} */
    let queue;
    const flush = () => {
      const chunks = queue ?? [];
      queue = undefined;
      chunks.forEach((chunk) => next(chunk));
    };
    /** @param {import('./arrivals.cjs').Chunk} chunk */
    const take = (chunk) => {
      if (chunk === null) sockets.ended.add(stream);
      if (queue) return queue.push(chunk) < MOST_HELD_CHUNKS;
      const delay = lateness();
      if (!delay) return next(chunk);
      queue = [chunk];
      delay(flush);
      return true;
    };
    return { take, flush };
  });
  const { destroy } = stream;
  override(stream, 'destroy', (/** @type {any[]} */ ...args) => {
    const delay = args[0]?.syscall === 'read' && lateness();
    if (!delay) return destroy.apply(stream, args);
    delay(() => destroy.apply(stream, args));
    return stream;
  });
}

/**
 * Makes a method late. Only for methods whose callers wait for them to call back.
 * @param {any} object
 * @param {string} name
 * @param {Caller} caller
 * @param {import('./operation.cjs').Phase} phase
 */
function slowMethod(object, name, caller, phase) {
  const original = object?.[name];
  if (!original) return;
  override(object, name, (/** @type {unknown[]} */ ...args) => {
    const delay = delayFor(caller, phase, true, phase === 'finish' ? 'ended' : 'started');
    if (delay) delay(() => original.apply(object, args));
    else original.apply(object, args);
  });
}

/**
 * Until its exit is told, a child takes a signal as one that has yet to be reaped does. Its id may be another's by then.
 * @param {any} handle
 * @param {Caller} caller
 */
function slowToExit(handle, caller) {
  slowMethod(handle, 'onexit', caller, 'finish');
  const { onexit } = handle;
  override(handle, 'onexit', (/** @type {unknown[]} */ ...args) => (override(handle, 'kill', () => 0), onexit(...args)));
}

/**
 * Makes a file stream's operations late. As with a slow disk, the file is closed only after the one in progress.
 * @param {any} stream
 * @param {string[]} names
 * @param {Caller} caller
 * @param {import('./operation.cjs').Phase} phase
 */
function slowFile(stream, names, caller, phase) {
  let isWaiting = false;
  /** @type {(() => void) | undefined} */
  let close;
  for (const name of names.filter((name) => stream[name])) {
    const original = stream[name];
    override(stream, name, (/** @type {unknown[]} */ ...args) => {
      const operate = () => {
        isWaiting = false;
        original.apply(stream, args);
        close?.();
      };
      const delay = delayFor(caller, phase, true);
      isWaiting = Boolean(delay);
      if (delay) delay(operate);
      else operate();
    });
  }
  const { _destroy } = stream;
  override(stream, '_destroy', (/** @type {unknown[]} */ ...args) => {
    if (isWaiting) close = () => _destroy.apply(stream, args);
    else _destroy.apply(stream, args);
  });
}

function install() {
  const fs = require('node:fs');
  afterEach(fs, 'createReadStream', (stream) => withTarget('reading')([stream.path]), (stream, caller) => slowFile(stream, ['_read'], caller, 'finish'));
  afterEach(fs, 'createWriteStream', (stream) => withTarget('writing')([stream.path]), (stream, caller) => {
    slowFile(stream, ['_construct', '_write', '_writev'], caller, 'start');
  });
  afterEach(require('node:net').Socket.prototype, 'connect', ofSocket, (socket, caller) => {
    slowToRead(socket, caller);
    const handle = socket._handle;
    for (const name of ['connect', 'connect6'].filter((name) => handle?.[name])) {
      const connect = handle[name];
      override(handle, name, (/** @type {any} */ request, /** @type {unknown[]} */ ...rest) => {
        slowMethod(request, 'oncomplete', caller, 'start');
        return connect.call(handle, request, ...rest);
      });
    }
  });
  afterEach(/** @type {any} */ (require('node:child_process')).ChildProcess.prototype, 'spawn', ofChild, (child, caller) => {
    for (const stream of [child.stdout, child.stderr]) if (stream) slowToRead(stream, caller);
    if (child._handle) slowToExit(child._handle, caller);
  });
  intercept(require('node:http').Agent.prototype, 'addRequest', function trap(original, agent, args) {
    const place = callerOf(trap, true);
    const [request] = args;
    if (place) {
      const caller = { ...place, origin: ofOperation(ofRequest(request.method, request.path), trap) };
      const delay = delayFor(caller, 'start', true);
      // The agent takes the request at once, with its order, errors and limits. Only the bytes leave late.
      const { onSocket } = request;
      override(request, 'onSocket', (/** @type {any} */ socket, /** @type {unknown[]} */ ...rest) => {
        if (socket) slowToRead(socket, caller);
        if (socket && delay) sendNextLate(socket, delay);
        return onSocket.call(request, socket, ...rest);
      });
    }
    return Reflect.apply(original, agent, args);
  });
}

module.exports = { install };
