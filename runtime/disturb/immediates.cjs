// Tells what each `setImmediate` stands for. Immediates run in the order in which they were set, so no machine makes
// one late alone, and its turn counts as a timer's. A mock's immediate stands for an operation that is instant today.
'use strict';

const { roleCalling } = require('../host/caller.cjs');
const timers = require('../host/timers.cjs');

/** Finding a caller takes some microseconds, so a hot loop has the rest of its immediates taken for timers. */
const LOOKS_PER_TEST = 300;
let looks = 0;

/** @returns {timers.Turn | undefined} */
function judge() {
  if (looks++ >= LOOKS_PER_TEST) return 'timer';
  const role = roleCalling(judge, timers.NODE_MODULES);
  return role && (role === 'mock' ? 'mock' : 'timer');
}

const countAfresh = () => void (looks = 0);

module.exports = { begin: countAfresh, enter: countAfresh, install: () => timers.judgeImmediates(judge) };
