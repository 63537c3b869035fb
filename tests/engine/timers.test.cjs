'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { hasFakeTimers, isFakeTimer } = require('../../runtime/engine/timers.cjs');

test('fakes and spies are told from the real timer', (t) => {
  assert.equal(isFakeTimer(setTimeout), false);
  assert.equal(isFakeTimer(undefined), true);
  for (const mark of ['clock', '_isMockFunction', 'isSinonProxy', 'mock', 'and']) assert(isFakeTimer({ name: 'setTimeout', [mark]: {} }), mark);
  t.mock.timers.enable();
  assert.equal(isFakeTimer(setTimeout), true);
});

test("a page with Playwright's clock has fake timers", () => {
  assert.deepEqual([hasFakeTimers({ setTimeout }), hasFakeTimers({ setTimeout, __pwClock: {} })], [false, true]);
});
