'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { rig } = require('./rig.cjs');

test('no more delays run at once than the limit, which each test has afresh', () => {
  const { sites, pauses } = rig({ limit: 1 }).engine;
  const start = () => pauses.start(sites.get('ab', 50, 'ab'), { call: 1, ms: 50 }, false, () => {});
  assert.deepEqual([start(), start()], [true, false]);
  pauses.reset();
  assert.equal(start(), true);
});

test('a spent time budget stops seeded delays, but not pinned or written ones', () => {
  const waits = (/** @type {unknown} */ tag, plan = {}) => {
    const { machine, visit } = rig(plan);
    machine.allows = false;
    return Boolean(visit(tag));
  };
  assert.deepEqual([waits('fab:9'), waits('fab', { pins: { ab: { 0: 9 } } }), waits(9)], [false, true, true]);
});

test('a forced site hands its delay to the call that awaits it, and never yields when quiet', () => {
  const { visit } = rig({ delays: { ab: 9 } });
  assert.equal(visit('fab'), visit());
  assert(visit() instanceof Promise);
  assert.equal(visit('fcd'), false);
});
