// One draw of each test takes a value that comes up about once in 256 or 1,000 tries: an extreme, or one that picks
// the same item of a short list as its line did before.
'use strict';

const { callerOf } = require('../host/caller.cjs');
const { plan } = require('../host/plan.cjs');
const points = require('./points.cjs');

/** The share of all numbers that counts as an extreme at each end. */
const TAIL = 0.001;
/** An end of a wider range comes up too seldom for any real run to show it. */
const WIDEST_RANGE = 10_000;

/** A repeat is this far from the fraction that it repeats, so that an id made from all its digits still differs. */
const REPEAT_GAP = 0.0002;

let draws = 0;
/** What each line drew last. @type {Map<string, number>} */
const earlier = new Map();

/**
 * Counts a draw by a line that has drawn before, and gives that earlier value if this is the rare one.
 * @param {Function} below our function that the caller called
 * @param {number} usual
 * @param {string} range a draw repeats only one from the same range
 */
function repeatOf(below, usual, range) {
  const point = plan.rareDraw?.same && draws < plan.rareDraw.nth ? points.pass('draw', callerOf(below)) : undefined;
  if (!point) return undefined;
  const key = `${point.file}:${point.line} ${range}`;
  const before = earlier.get(key);
  earlier.set(key, usual);
  if (before === undefined || ++draws !== plan.rareDraw?.nth) return undefined;
  points.record(point, 'draw', 0);
  return before;
}

/**
 * Counts a draw by the user's code, and gives its extreme if it is the rare one.
 * @param {Function} below our function that the caller called
 */
function extremeOf(below) {
  if (!plan.rareDraw || plan.rareDraw.same || draws >= plan.rareDraw.nth) return undefined;
  const point = points.pass('draw', callerOf(below));
  if (!point || ++draws < plan.rareDraw.nth) return undefined;
  points.record(point, 'draw', 0);
  return plan.rareDraw;
}

/** @type {(below: Function, usual: number) => number} */
function fraction(below, usual) {
  const before = repeatOf(below, usual, '');
  // It moves towards the middle of its thousandth, so that it stays in the range.
  if (before !== undefined) return before + (before % TAIL < TAIL / 2 ? REPEAT_GAP : -REPEAT_GAP) * (0.5 + usual / 2);
  const extreme = extremeOf(below);
  return extreme ? (extreme.high ? 1 - TAIL : 0) + usual * TAIL : usual;
}

/** @type {(below: Function, usual: number, min: number, max: number) => number} */
function integer(below, usual, min, max) {
  const before = max - min <= WIDEST_RANGE ? repeatOf(below, usual, `${min} ${max}`) : undefined;
  if (before !== undefined) return before;
  const extreme = extremeOf(below);
  if (!extreme) return usual;
  const distance = max - min <= WIDEST_RANGE ? 0 : Math.floor((usual - min) * TAIL);
  return extreme.high ? max - 1 - distance : min + distance;
}

/** @type {(below: Function, bytes: Uint8Array) => void} */
function oneByte(below, bytes) {
  const extreme = bytes.length > 0 && extremeOf(below);
  if (extreme) bytes[extreme.last ? bytes.length - 1 : 0] = extreme.high ? 0xff : 0;
}

function begin() {
  draws = 0;
  earlier.clear();
}

module.exports = { begin, fraction, integer, oneByte };
