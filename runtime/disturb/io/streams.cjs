// Delays sockets, HTTP requests, child processes and file streams. The chunks of one stream keep their order.
'use strict';

const { callerOf } = require('../../host/caller.cjs');
const { ofOperation } = require('../../host/origin.cjs');
const sockets = require('../../host/sockets.cjs');
const { intercept, override } = require('../../host/intercept.cjs');
const { afterEach } = require('./made.cjs');
const { ofChild, ofSocket, withTarget } = require('./details.cjs');
const { delayFor } = require('./operation.cjs');

/** @typedef {import('../../host/caller.cjs').Caller} Caller */

/** @type {WeakMap<object, Caller>} Who each stream is reading for; a kept-alive socket changes hands. */
const readers = new WeakMap();

/**
 * Makes what arrives on `stream` arrive late, first in, first out.
 * @param {any} stream
 * @param {Caller} caller
 */
function slowToRead(stream, caller) {
  const known = readers.has(stream);
  readers.set(stream, caller);
  if (known) return;
  const { push, destroy } = stream;
  /** @type {unknown[][] | undefined} */
  let queue;
  const flush = () => {
    const chunks = queue ?? [];
    queue = undefined;
    for (const chunk of chunks) if (!stream.destroyed) push.apply(stream, chunk);
    if (chunks.at(-1)?.[0] === null) stream.read(0);
  };
  override(stream, 'push', (/** @type {unknown[]} */ ...chunk) => {
    if (chunk[0] === null) sockets.ended.add(stream);
    if (queue) return queue.push(chunk) < 64;
    const delay = chunk[0] !== null && delayFor(/** @type {Caller} */ (readers.get(stream)), 'finish', true, 'ended');
    if (!delay) return push.apply(stream, chunk);
    queue = [chunk];
    delay(flush);
    return true;
  });
  override(stream, 'destroy', (/** @type {any[]} */ ...args) => {
    // What came before a reset is still read before it.
    if (args[0]?.syscall) flush();
    return destroy.apply(stream, args);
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
    slowMethod(child._handle, 'onexit', caller, 'finish');
  });
  intercept(require('node:http').Agent.prototype, 'addRequest', function trap(original, agent, args) {
    const place = callerOf(trap, true);
    const add = () => Reflect.apply(original, agent, args);
    if (!place) return add();
    const caller = { ...place, origin: ofOperation(`${args[0].method} ${args[0].path}`, trap) };
    args[0].once('socket', (/** @type {object} */ socket) => slowToRead(socket, caller));
    // An agent with a limit on its sockets serves requests in order.
    const delay = agent.maxSockets === Infinity && delayFor(caller, 'start', true);
    return delay ? delay(add) : add();
  });
}

module.exports = { install };
