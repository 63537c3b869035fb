'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { isFakeTimer } = require('../../runtime/engine/timers.cjs');

test('fakes and spies are told from the real timer', (t) => {
  assert.equal(isFakeTimer(setTimeout), false);
  assert.equal(isFakeTimer(undefined), true);
  for (const mark of ['clock', '_isMockFunction', 'isSinonProxy', 'mock', 'and']) assert(isFakeTimer({ name: 'setTimeout', [mark]: {} }), mark);
  t.mock.timers.enable();
  assert.equal(isFakeTimer(setTimeout), true);
});
