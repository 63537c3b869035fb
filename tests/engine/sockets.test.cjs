'use strict';

const assert = require('node:assert/strict');
const { once } = require('node:events');
const net = require('node:net');
const { test } = require('node:test');
const sockets = require('../../runtime/host/sockets.cjs');

async function connect(t) {
  const server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const near = net.connect(server.address().port, '127.0.0.1');
  const [[far]] = await Promise.all([once(server, 'connection'), once(near, 'connect')]);
  server.close();
  t.after(() => Promise.all([near, far].map((socket) => once(socket.destroy(), 'close'))));
  return { near, far };
}

const twice = (count) => [sockets.areSilent(count), sockets.areSilent(count)];

test('a connection within the thread is silent once all that was sent has been read', async (t) => {
  const { near, far } = await connect(t);
  assert.deepEqual(twice(2), [false, true]);
  near.write('x');
  assert.deepEqual(twice(2), [false, false]);
  await once(far, 'data');
  assert.deepEqual(twice(2), [false, true]);
});

test('a socket whose other end cannot be seen is silent only when it has ended', async (t) => {
  const { near, far } = await connect(t);
  far.unref();
  assert.deepEqual(twice(1), [false, false]);
  sockets.ended.add(near);
  assert.deepEqual(twice(1), [false, true]);
});
