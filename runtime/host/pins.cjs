// Reads the pins that the running execution has on lines.
'use strict';

const { keyOf } = require('./lines.cjs');
const { plan } = require('./plan.cjs');

/** @typedef {import('../protocol').Phase} Phase */

/** For each set of pins, the milliseconds of the first with each phase. @type {WeakMap<object, Map<string, number>>} */
const phasesOf = new WeakMap();

/** The milliseconds that a pin gives this pass, or 0. @type {(key: string, call: number) => number} */
const pinnedMs = (key, call) => plan.pins?.[key]?.[call] ?? plan.pins?.[key]?.[0] ?? 0;

/** @type {(point: import('./lines.cjs').Line & { call: number }, phase: Phase) => number} */
const pinned = (point, phase) => pinnedMs(keyOf(phase, point), point.call);

/**
 * The milliseconds of any pin with this phase, wherever it is, or 0.
 * @param {Phase} phase
 */
function anyPinned(phase) {
  const { pins } = plan;
  if (!pins) return 0;
  if (!phasesOf.has(pins)) phasesOf.set(pins, new Map(Object.entries(pins).reverse().map(([key, calls]) => [key.split(':')[1], Object.values(calls ?? {})[0] ?? 0])));
  return phasesOf.get(pins)?.get(phase) ?? 0;
}

module.exports = { anyPinned, pinned, pinnedMs };
