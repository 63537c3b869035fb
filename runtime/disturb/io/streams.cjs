// Delays sockets, HTTP requests, child processes and file streams. The chunks of one stream keep their order.
'use strict';

const { callerOf } = require('../../host/caller.cjs');
const { ofOperation } = require('../../host/origin.cjs');
const { afterEach, intercept, override } = require('../patch.cjs');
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
    if (queue) return queue.push(chunk) < 64;
    const delay = chunk[0] !== null && delayFor(/** @type {Caller} */ (readers.get(stream)), 'finish', true);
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
    const delay = delayFor(caller, phase, true);
    if (delay) delay(() => original.apply(object, args));
    else original.apply(object, args);
  });
}

function install() {
  const fs = require('node:fs');
  afterEach(fs, 'createReadStream', (stream) => withTarget('reading')([stream.path]), (stream, caller) => slowMethod(stream, '_read', caller, 'finish'));
  afterEach(fs, 'createWriteStream', (stream) => withTarget('writing')([stream.path]), (stream, caller) => {
    for (const name of ['_construct', '_write', '_writev']) slowMethod(stream, name, caller, 'start');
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
