// One draw of each test takes an extreme value: one that comes up about once in 256 or 1,000 tries.
'use strict';

const { callerOf } = require('../host/caller.cjs');
const { plan } = require('../host/plan.cjs');
const points = require('./points.cjs');

/** The share of all numbers that counts as an extreme at each end. */
const TAIL = 0.001;
/** An end of a wider range comes up too seldom for any real run to show it. */
const WIDEST_RANGE = 10_000;

let draws = 0;

/**
 * Counts a draw by the user's code, and gives its extreme if it is the rare one.
 * @param {Function} below our function that the caller called
 */
function extremeOf(below) {
  if (!plan.rareDraw || draws >= plan.rareDraw.nth) return undefined;
  const point = points.pass('draw', callerOf(below));
  if (!point || ++draws < plan.rareDraw.nth) return undefined;
  points.record(point, 'draw', 0);
  return plan.rareDraw;
}

/** @type {(below: Function, usual: number) => number} */
function fraction(below, usual) {
  const extreme = extremeOf(below);
  return extreme ? (extreme.high ? 1 - TAIL : 0) + usual * TAIL : usual;
}

/** @type {(below: Function, usual: number, min: number, max: number) => number} */
function integer(below, usual, min, max) {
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

module.exports = { begin: () => void (draws = 0), fraction, integer, oneByte };
