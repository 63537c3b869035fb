// Tells the campaign what happens in each test, and in which order.
'use strict';

const { log } = require('./plan.cjs');
const { microseconds } = require('./time.cjs');

/** A race shows in a test's first moments as well as in any, and a hot loop must not fill the disk. */
const MOMENTS_PER_TEST = 200;
/** Where the runner marks no test's start, all the tests of a file share this many. */
const MOMENTS_PER_FILE = 1000;

/** Names the test file to the processes and threads that it starts. */
const FILE_VARIABLE = 'FLAKE_MONSTER_FILE';
const { env } = process;
const inheritedFile = env[FILE_VARIABLE];

/** @type {import('../protocol').During} */
let during = {};
let left = MOMENTS_PER_TEST;
let isKnownBusy = false;

/**
 * A test starts, or with no name a file loads.
 * @param {string} file
 * @param {string} [test]
 * @param {number} [execution]
 */
function enter(file, test, execution) {
  isKnownBusy &&= file === during.file;
  if (file !== during.file) env[FILE_VARIABLE] = file;
  during = { file, test, execution };
  left = test === undefined ? MOMENTS_PER_FILE : MOMENTS_PER_TEST;
}

/** The running file has done something that can be disturbed. */
function busy() {
  if (!isKnownBusy) log({ e: 'busy', file: during.file });
  isKnownBusy = true;
}

/** @param {Omit<import('../protocol').Traced, 'at'>} fields */
function moment(fields) {
  const isKept = fields.what === 'held' || fields.what === 'released' || fields.what === 'test_ended';
  if (isKept || left-- > 0) log({ e: 'moment', ...fields, at: microseconds(), ...during });
}

module.exports = { busy, during: () => during, enter, hasRoom: () => left > 0, inheritedFile, moment };
