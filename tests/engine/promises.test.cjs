'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { nextTurn, rig } = require('./rig.cjs');

test('a quiet site gives back the very promise', () => {
  const promise = Promise.resolve();
  assert.equal(rig().visit('aab:0', promise), promise);
});

test('all who wait for a slow promise wake after one delay, in order', async () => {
  const { holds, release, visit } = rig();
  const promise = Promise.resolve();
  /** @type {string[]} */
  const woken = [];
  for (const tag of ['tab:9', 'tcd:0']) visit(tag, promise).then(() => woken.push(tag));
  await nextTurn();
  assert.equal(woken.length, 0);
  await release();
  assert.deepEqual([woken, holds.length], [['tab:9', 'tcd:0'], 1]);
});

test('a slow rejection stays a rejection', async () => {
  const { release, visit } = rig();
  await Promise.all([assert.rejects(visit('aab:9', Promise.reject(new Error('no'))), /no/), release()]);
});

test('a wait is instant only if it would have ended in its own turn', async () => {
  const { holds, visit } = rig();
  const operation = nextTurn().then(() => nextTurn());
  visit('aab:9', Promise.resolve());
  visit('acd:9', operation);
  await operation;
  assert.deepEqual(holds.map((hold) => hold.instant), [true, false]);
});

test('what no slowness can stretch gets no delay', async () => {
  const { holds, visit } = rig();
  await visit('Aab:9', Promise.resolve());
  const lock = visit('h', new Promise((resolve) => setImmediate(resolve)));
  await visit('acd:9', lock.then(() => {}));
  assert.deepEqual(holds, []);
});

test('a shared promise is delayed for whoever waits, and nothing of ours stays on it', async () => {
  const { holds, release, visit } = rig();
  const [slow, quiet] = ['sab:9', 'scd:0'].map((tag) => visit(tag, Promise.resolve(tag)));
  assert.deepEqual((await Promise.all([slow, quiet, release()])).slice(0, 2), ['sab:9', 'scd:0']);
  assert.deepEqual([holds.length, Object.getOwnPropertyNames(quiet)], [1, []]);
});

test('a promise with members of its own is not swapped where it is kept', () => {
  const promise = Object.assign(Promise.resolve(), { cancel() {} });
  assert.equal(rig().visit('tab:9', promise), promise);
});

test('each step of a for await is a wait, and leaving the loop closes its source', async () => {
  const { holds, release, visit } = rig();
  const source = (async function* () {
    yield* [1, 2];
  })();
  const first = async () => {
    for await (const value of visit('iab:9', source)) return value;
  };
  assert.deepEqual([(await Promise.all([first(), release()]))[0], holds.length, (await source.next()).done], [1, 1, true]);
});
