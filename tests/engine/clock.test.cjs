// The clock's disturbances, on readings that the test makes up.
'use strict';

const assert = require('node:assert/strict');
const path = require('node:path');
const { test } = require('node:test');

const RUNTIME = path.join(__dirname, '../../runtime');
const POINT = { file: 'a.js', line: 1, name: 'f', call: 1 };

/**
 * Loads one disturbance afresh, under these fields of a plan.
 * @param {string} name
 * @param {object} fields
 */
function load(name, fields) {
  for (const file of Object.keys(require.cache)) if (file.startsWith(RUNTIME)) delete require.cache[file];
  Object.assign(require(`${RUNTIME}/host/plan.cjs`).plan, fields);
  const { lead } = require(`${RUNTIME}/host/clock.cjs`);
  const { adjust, begin } = require(`${RUNTIME}/disturb/clock/${name}.cjs`);
  /** @type {object | undefined} */
  let previous;
  /** What `Date` shows when `ms` have really passed since 1970. @type {(ms: number, sleeps?: number, call?: number) => number} */
  const read = (ms, sleeps = 0, call = 1) => {
    const due = { wall: Math.floor(ms) + lead.wall, steady: ms };
    const reading = { isWall: true, caller: POINT, due, shown: { ...due }, sleeps, delayed: 0 };
    adjust(reading, previous, { ...POINT, call });
    previous = reading;
    return reading.shown.wall;
  };
  return { read, begin };
}

test('close reads fall in one millisecond, but not across a sleep or long work', () => {
  const { read } = load('milliseconds', { machine: { clock: 'same_ms' } });
  assert.deepEqual([read(100), read(104), read(106, 1), read(200, 1)], [100, 100, 106, 200]);
});

test('a loop that waits for the clock sees it move', () => {
  const { read } = load('milliseconds', { machine: { clock: 'same_ms' } });
  const shown = Array.from({ length: 30 }, (_, turn) => read(100 + turn / 10));
  assert.equal(shown.at(-1), 102);
});

test('a pin holds back its own call alone', () => {
  const { read } = load('milliseconds', { machine: {}, pins: { 'io:same_ms:1:a.js': { 3: 1 } } });
  assert.deepEqual([read(100, 0, 1), read(102, 0, 2), read(104, 0, 3)], [100, 102, 102]);
});

test('a new second begins at the chosen read, and no time is added between the reads', () => {
  const { read } = load('boundary', { machine: { clock: 'new_second', crossingRead: 3 } });
  assert.deepEqual([read(5200), read(5202), read(5202), read(5300, 1)], [5999, 5999, 6001, 6099]);
});

test('a replay sets the date once, and a scan for each test, over a second ahead only if no test reaches outside', () => {
  const second = (/** @type {object} */ fields) => {
    const { read, begin } = load('boundary', fields);
    const first = read(5200);
    begin();
    return read(5700, 1) - first;
  };
  assert.equal(second({ machine: {}, pins: { 'io:new_second:1:a.js': { 2: 1 } } }), 500);
  const machine = { clock: 'new_second', crossingRead: 2 };
  assert.equal(second({ machine, outsideFiles: [] }), 1000);
  assert.equal(second({ machine, outsideFiles: ['db.test.js'] }), 0);
});

test('a new day begins at local midnight', () => {
  const { read } = load('boundary', { machine: { clock: 'new_day', crossingRead: 2 } });
  const [before, after] = [read(5200), read(5200)].map((ms) => new Date(ms));
  assert.deepEqual([before.getHours(), after.getHours(), Number(after) - Number(before)], [23, 0, 1]);
});
