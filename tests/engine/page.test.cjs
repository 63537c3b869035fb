'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { createPageHost } = require('../../runtime/engine/page.cjs');

/** @param {Function} WebSocket */
const hostWith = (WebSocket) => createPageHost(Object.create(globalThis, { WebSocket: { value: WebSocket } }), 'ws://stand-in');

test('events wait for the socket to open', () => {
  /** @type {string[]} */
  const sent = [];
  const socket = { readyState: 0, onopen() {}, send: (/** @type {string} */ text) => sent.push(text) };
  const host = hostWith(function () {
    return socket;
  });
  for (const key of ['a', 'b']) host.log({ e: 'reach', key });
  socket.readyState = 1;
  socket.onopen();
  assert.deepEqual(sent, ['{"e":"reach","key":"a"}\n{"e":"reach","key":"b"}']);
});

test('a page that may not connect tries once, and goes on', () => {
  let tries = 0;
  const host = hostWith(function () {
    throw new Error(`refused ${++tries}`);
  });
  for (const key of ['a', 'b']) host.log({ e: 'reach', key });
  assert.equal(tries, 1);
});
