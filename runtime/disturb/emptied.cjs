// `writeFile` opens a file, which empties it, and then writes. Whoever reads it between the two finds nothing there.
'use strict';

const fs = require('node:fs');
const { syncBuiltinESMExports } = require('node:module');
const { isUint8Array } = require('node:util').types;
const { callerOf } = require('../host/caller.cjs');
const clock = require('../host/clock.cjs');
const { intercept } = require('../host/intercept.cjs');
const { ofOperation } = require('../host/origin.cjs');
const trace = require('../host/trace.cjs');
const { ofFileCall } = require('./io/arguments.cjs');
const { withTarget } = require('./io/details.cjs');
const points = require('./points.cjs');

/** Whether the call is sure to get as far as opening its file, and to empty it then. @param {any[]} args */
function empties([, data, given]) {
  const { encoding = 'utf8', flag = 'w' } = typeof given === 'string' ? { encoding: given } : Object(given);
  return (typeof data === 'string' || isUint8Array(data)) && flag === 'w' && Buffer.isEncoding(encoding);
}

/** False if the call is going to fail at this step. @param {any[]} args */
function open([target, , options]) {
  try {
    fs.closeSync(fs.openSync(target, 'w', options?.mode));
    return true;
  } catch {
    return false;
  }
}

/**
 * @param {(point: points.Point, ms: number, write: () => unknown) => unknown} finish makes the write that much later
 * @returns {import('../host/intercept.cjs').Trap}
 */
function inTwoSteps(finish) {
  return function trap(original, self, args) {
    const kept = ofFileCall(args);
    const point = kept && empties(kept) ? points.pass('emptied', callerOf(trap)) : undefined;
    if (!kept || !point) return Reflect.apply(original, self, args);
    point.origin = ofOperation(withTarget('writeFile')(args), trap);
    points.offer(point, 'emptied');
    const ms = points.pinned(point, 'emptied');
    return ms && open(kept) ? finish(point, ms, () => Reflect.apply(original, self, kept)) : Reflect.apply(original, self, args);
  };
}

function install() {
  intercept(fs, 'writeFile', inTwoSteps((point, ms, write) => points.hold(point, 'emptied', ms, write)));
  intercept(fs.promises, 'writeFile', inTwoSteps((point, ms, write) => new Promise((resolve) => points.hold(point, 'emptied', ms, () => resolve(write())))));
  // Only another thread can look between the steps of this one.
  if (trace.inheritedFile !== undefined) intercept(fs, 'writeFileSync', inTwoSteps((point, ms, write) => (points.record(point, 'emptied', ms), clock.stall(ms), write())));
  syncBuiltinESMExports();
}

module.exports = { install };
