// Makes a socket's next write leave late. The system would have taken its bytes at once, so they are kept as they
// were, and still leave if the socket is destroyed or the process exits meanwhile.
'use strict';

const { override } = require('../../host/intercept.cjs');

const WRITES = ['_write', '_writev'];

/** Each socket that waits, with what sends its write now. @type {Map<object, () => void>} */
const waiting = new Map();
/** @type {WeakSet<object>} */
const guarded = new WeakSet();

/** @type {(data: any) => any} a chunk, or a list of them with their encodings */
const asItIs = (data) => (Array.isArray(data) ? Object.assign([], data, data.map((one) => ({ ...one, chunk: asItIs(one.chunk) }))) : Buffer.isBuffer(data) ? Buffer.from(data) : data);

/** @param {any} socket */
function guard(socket) {
  const { destroy, resetAndDestroy } = socket;
  for (const [name, end] of Object.entries({ destroy, resetAndDestroy })) {
    override(socket, name, (/** @type {unknown[]} */ ...args) => (waiting.get(socket)?.(), end.apply(socket, args)));
  }
  guarded.add(socket);
}

/**
 * @param {any} socket
 * @param {(send: () => void) => void} delay
 */
function sendNextLate(socket, delay) {
  if (waiting.has(socket) || WRITES.some((name) => Object.hasOwn(socket, name))) return;
  if (!guarded.has(socket)) guard(socket);
  for (const name of WRITES.filter((name) => socket[name])) {
    override(socket, name, (/** @type {unknown} */ data, /** @type {unknown[]} */ ...rest) => {
      for (const own of WRITES) delete socket[own];
      const [write, kept] = [socket[name], asItIs(data)];
      const send = () => void (waiting.get(socket) === send && waiting.delete(socket) && write.call(socket, kept, ...rest));
      waiting.set(socket, send);
      delay(send);
    });
  }
}

process.on('exit', () => waiting.forEach((send) => send()));

module.exports = { sendNextLate };
