// Marks the `setImmediate` calls with which a test itself waits for a turn. What it resolves on waking follows at once
// on any machine, so those turns count as a timer's. A mock's immediate has the code under test on its stack.
'use strict';

const { isOnlyTestCalling } = require('../host/caller.cjs');
const timers = require('../host/timers.cjs');

/** Finding a caller takes some microseconds, so a hot loop has the rest of its immediates left unmarked. */
const LOOKS_PER_TEST = 300;
let looks = 0;

const isStepOfTest = () => looks++ < LOOKS_PER_TEST && isOnlyTestCalling(isStepOfTest, timers.NODE_MODULES);

module.exports = { begin: () => void (looks = 0), install: () => timers.countAsTimer(isStepOfTest) };
