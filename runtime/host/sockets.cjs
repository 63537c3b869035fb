// Tells whether anything can still arrive on this thread's sockets. Most tests of a server talk to themselves, and
// a connection with both ends here brings nothing that the program has not sent.
'use strict';

/** @typedef {{ bytesRead: number, bytesWritten: number, getsockname(into: object): number, getpeername(into: object): number }} Handle */
/** @typedef {{ _handle?: Handle, connect?: unknown }} Socket */

/** Looking at each socket takes a few microseconds, so more than this are taken to be busy. */
const MOST_SOCKETS = 32;
/** @type {() => Socket[]} */
const activeHandles = /** @type {any} */ (process)._getActiveHandles?.bind(process) ?? (() => []);

/** The streams whose end has arrived, though a delay may still keep it from the program. @type {WeakSet<object>} */
const ended = new WeakSet();
let lastSeen = '';

/** @param {Socket} socket */
function stateOf(socket) {
  const handle = /** @type {Handle} */ (socket._handle);
  const [here, there] = /** @type {{ port?: number }[]} */ ([{}, {}]);
  handle.getsockname(here);
  handle.getpeername(there);
  return { port: here.port, peer: there.port, read: handle.bytesRead, written: handle.bytesWritten, hasEnded: ended.has(socket) };
}

/**
 * Whether each open TCP socket has ended, or has its other end here and has read all that this sent. The end of a
 * connection is no byte, so they must also be as they were at the last call, a turn of the event loop ago.
 * @param {number} count how many there are
 */
function areSilent(count) {
  if (count > MOST_SOCKETS) return false;
  const states = activeHandles().filter((owner) => owner.connect && owner._handle?.getpeername).map(stateOf);
  const before = lastSeen;
  lastSeen = JSON.stringify(states);
  /** @param {ReturnType<typeof stateOf>} one */
  const hasAll = (one) => one.peer && states.some((other) => other.port === one.peer && other.peer === one.port && other.written === one.read);
  return states.length === count && lastSeen === before && states.every((one) => one.hasEnded || hasAll(one));
}

module.exports = { areSilent, ended };
