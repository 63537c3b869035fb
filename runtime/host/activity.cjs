// Tells whether anything but a timer can still wake this thread.
'use strict';

const { isBun } = require('./bun.cjs');
const sockets = require('./sockets.cjs');

const activeResources = process.getActiveResourcesInfo?.bind(process) ?? (() => ['unknown']);
/** Resources that a runner's own plumbing keeps open, or that we judge in another way. */
const AMBIENT = /^(Timeout|PipeWrap|TTYWrap|MessagePort|TCPServerWrap|SignalWrap|FSEventWrap|StatWatcher|CloseReq|SimpleWriteWrap|WriteWrap)$/;

/** Operations on the thread pool, which Node does not list. */
const unlisted = { operations: 0 };

const busyResources = () => activeResources().filter((name) => !AMBIENT.test(name));

/** How many operations, children and immediates are under way. An open socket is none. */
const underWay = () => unlisted.operations + busyResources().filter((name) => name !== 'TCPSocketWrap').length;

function isIdle() {
  if (isBun || unlisted.operations > 0) return false;
  const busy = busyResources();
  return busy.length === 0 || (busy.every((name) => name === 'TCPSocketWrap') && sockets.areSilent(busy.length));
}

module.exports = { isIdle, underWay, unlisted };
