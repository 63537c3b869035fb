// The points at which a machine can disturb a program: the reads of a clock, the timers and the chunks of a stream
// that the user's lines are behind. Each is known by its line and its call, so that a pin can name it.
'use strict';

const chances = require('../host/chances.cjs');
const { isIgnored, keyOf } = require('../host/lines.cjs');
const { describe } = require('../host/origin.cjs');
const { anyPinned, pinned } = require('../host/pins.cjs');
const { log } = require('../host/plan.cjs');
const trace = require('../host/trace.cjs');
const waits = require('../host/waits.cjs');

/**
 * @typedef {import('../host/caller.cjs').Caller & { call: number }} Point
 * @typedef {import('../protocol').Phase} Phase
 */

/** The counts of this test, by kind and line. @type {Map<string, number>} */
const calls = new Map();
/** @type {Set<string>} */
const announced = new Set();

/**
 * Counts a pass through a line.
 * @param {string} kind each kind of point has its own count
 * @param {import('../host/caller.cjs').Caller | undefined} caller
 * @returns {Point | undefined} nothing if the line is not the user's, or is to be left alone
 */
function pass(kind, caller) {
  if (!caller || isIgnored(caller)) return undefined;
  const line = `${caller.line}:${caller.file}`;
  if (!announced.has(line)) log({ e: 'point', file: caller.file, line: caller.line });
  announced.add(line);
  trace.busy();
  const call = (calls.get(`${kind}:${line}`) ?? 0) + 1;
  calls.set(`${kind}:${line}`, call);
  return { ...caller, call };
}

/**
 * Tells the search that a pin here could change what the program sees.
 * @param {Point} point
 * @param {Phase} phase
 * @param {number} [ms] what the pin needs, where the phase alone does not tell
 */
function offer(point, phase, ms) {
  if (chances.areWanted()) chances.offer({ key: keyOf(phase, point), call: point.call, ms }, point.origin);
}

/**
 * Tells the campaign that this point was disturbed.
 * @param {Point} point
 * @param {Phase} phase
 * @param {number} ms
 */
function record(point, phase, ms) {
  const key = keyOf(phase, point);
  log({ e: 'function', key, name: point.name });
  log({ e: 'hold', key, call: point.call, ms, instant: false, ...describe(point.origin), ...trace.during() });
  trace.moment({ what: 'held', key, call: point.call });
}

/**
 * Holds something back at this point, and tells the campaign.
 * @type {(point: Point, phase: Phase, ms: number, then: () => void) => void}
 */
function hold(point, phase, ms, then) {
  const key = keyOf(phase, point);
  log({ e: 'function', key, name: point.name });
  waits.wait({ e: 'hold', key, call: point.call, ms, instant: false, exact: true, origin: point.origin }, then);
}

const countAfresh = () => calls.clear();

module.exports = { anyPinned, begin: countAfresh, enter: countAfresh, hold, offer, pass, pinned, record };
