// What a wait is for, and who asked for it. A line inside a shared helper says little without both.
'use strict';

const { callersOf } = require('./caller.cjs');
const { MOST_CALLERS } = require('./lines.cjs');
const { plan } = require('./plan.cjs');

/**
 * @typedef {object} Origin
 * @property {string} [detail] the request, the path or the timer's length
 * @property {import('./caller.cjs').Callers} [callers] known only in runs with no seed, which need not be quick
 */

const LONGEST_DETAIL = 120;
const settled = Promise.resolve();

/** The operation that the running code started last. @type {Origin | undefined} */
let latest;
/** The user's frames of the last operation or wait that had any. @type {import('./caller.cjs').Callers | undefined} */
let lastCallers;
/** The last wait that had a detail, in each call of each function. @type {Map<string, Origin>} */
const earlierWaits = new Map();

/** The promises that a mock server's `fetch` has given. @type {WeakSet<object>} */
const requests = new WeakSet();
/** The promises that a library has put round a plain value. @type {WeakSet<object>} */
const wrappedValues = new WeakSet();

/** It is cut between words, since the start of a secret would not be known for one. @param {string} text */
const shortened = (text) => (text.length > LONGEST_DETAIL ? `${text.slice(0, LONGEST_DETAIL).replace(/[\w%+.~-]*$/, '')}…` : text);

/**
 * An operation is starting.
 * @param {string} detail
 * @param {Function} below our function that the program called
 * @returns {Origin}
 */
function ofOperation(detail, below) {
  const origin = { detail: shortened(detail.replaceAll(plan.root, '.')), callers: plan.pins && callersOf(below) };
  if (!plan.pins) return origin;
  if (origin.callers?.frames.length) lastCallers = origin.callers;
  if (!latest) settled.then(() => (latest = undefined));
  return (latest = origin);
}

/** @type {(one: NodeJS.CallSite, other: NodeJS.CallSite) => boolean} */
const onOneLine = (one, other) => one.getFileName() === other.getFileName() && one.getLineNumber() === other.getLineNumber();

/**
 * A wait is for the operation that its own line has just started. Failing that, it goes on with the work of the
 * wait before it, as `response.json()` does.
 * @param {number} call which pass through its site this is
 * @returns {Origin | undefined}
 */
function ofWait(call) {
  const callers = plan.pins && callersOf(ofWait);
  const top = callers?.frames[0];
  if (!callers || !top) return undefined;
  lastCallers = callers;
  const invocation = `${call} ${top.getEnclosingLineNumber?.()} ${top.getFileName()}`;
  if (!latest?.callers?.frames.some((frame) => onOneLine(frame, top))) {
    const earlier = earlierWaits.get(invocation);
    const lostItsCallers = earlier?.callers && earlier.callers.frames.length > callers.frames.length;
    return lostItsCallers ? earlier : { callers };
  }
  const origin = { detail: latest.detail, callers };
  earlierWaits.set(invocation, origin);
  return origin;
}

/**
 * The fields of an event. The innermost frame is the place itself.
 * @param {Origin | undefined} origin
 */
function describe(origin) {
  const calledFrom = origin?.callers?.lines().slice(1, 1 + MOST_CALLERS).map(({ file, line }) => ({ file, line }));
  return { detail: origin?.detail, calledFrom };
}

/** The user's line that last began to wait. It stands for what a library goes on to do with none behind it. */
const lastLine = () => lastCallers?.lines()[0];
/** Another object for each wait that begins. */
const lastWait = () => lastCallers;

function reset() {
  earlierWaits.clear();
  lastCallers = undefined;
}

module.exports = { describe, lastLine, lastWait, ofOperation, ofWait, requests, reset, wrappedValues };
