'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { rig } = require('./rig.cjs');

/**
 * @param {Parameters<typeof rig>[0]} plan
 * @param {number} calls
 */
function delays(plan, calls) {
  const { sites } = rig(plan).engine;
  const site = sites.get('1d20869058e7', 50, '1d20869058e7');
  return Array.from({ length: calls }, () => sites.pass(site)?.ms);
}

test('released seeds keep their delays', () => {
  assert.deepEqual(delays({ seed: 7, min: 2, chance: 60, spread: 30 }, 10), [41, 39, 47, 2, 49, 2, 38, 50, 49, 39]);
});

test('a pin for one call beats a pin for all, and a site with no pin is quiet', () => {
  assert.deepEqual(delays({ pins: { '1d20869058e7': { 0: 5, 2: 9 } } }, 3), [5, 9, 5]);
  assert.deepEqual(delays({ pins: {} }, 2), [0, 0]);
});

test('a site in a hot loop goes quiet until time passes or a test starts', () => {
  const { engine: { sites }, machine } = rig();
  const site = sites.get('ab', 50, 'ab');
  site.spent = 501;
  assert.equal(sites.pass(site), undefined);
  machine.now = 20;
  assert.equal(sites.pass(site)?.ms, 50);
  site.spent = 1000;
  sites.reset();
  assert.equal(sites.pass(site)?.call, 1);
});
