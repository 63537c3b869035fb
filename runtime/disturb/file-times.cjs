// Two close writes get the same modification time, as on a file system whose clock moves in steps.
'use strict';

const fs = require('node:fs');
const { syncBuiltinESMExports } = require('node:module');
const { callerOf } = require('../host/caller.cjs');
const { log } = require('../host/plan.cjs');
const { intercept } = require('../host/intercept.cjs');
const points = require('./points.cjs');

/** Windows steps by 16 ms and Linux by up to 10, and a busy machine parts two writes further than an idle one would. */
const STEP_MS = 30;
const REMEMBERED = 100;
const FIELDS = ['mtime', 'mtimeMs', 'mtimeNs', 'ctime', 'ctimeMs', 'ctimeNs'];

/** The times that the test has seen, each the start of a step. @type {Record<string, any>[]} */
let steps = [];

/**
 * @param {any} stats
 * @param {import('../host/caller.cjs').Caller} caller
 */
function coarsen(stats, caller) {
  // A time that was set with `utimes` differs from the time of that change.
  if (stats?.mtimeMs === undefined || stats.mtimeMs !== stats.ctimeMs) return stats;
  const point = points.pass('stat', caller);
  const isNear = (/** @type {Record<string, any>} */ step) => typeof step.mtimeMs === typeof stats.mtimeMs && Math.abs(Number(stats.mtimeMs - step.mtimeMs)) < STEP_MS;
  const step = steps.find(isNear);
  if (!step) steps = [Object.fromEntries(FIELDS.filter((name) => name in stats).map((name) => [name, stats[name]])), ...steps.slice(0, REMEMBERED)];
  if (!point || !step || step.mtimeMs === stats.mtimeMs) return stats;
  points.record(point, 'file_time', 0);
  return Object.assign(stats, step);
}

/** @type {import('../host/intercept.cjs').Trap} */
function coarse(original, self, args) {
  const caller = callerOf(coarse);
  if (!caller) return Reflect.apply(original, self, args);
  const callback = args.at(-1);
  if (typeof callback === 'function') {
    return Reflect.apply(original, self, [...args.slice(0, -1), (/** @type {unknown} */ error, /** @type {unknown} */ stats) => callback(error, coarsen(stats, caller))]);
  }
  const result = Reflect.apply(original, self, args);
  return result instanceof Promise ? result.then((stats) => coarsen(stats, caller)) : coarsen(result, caller);
}

function install() {
  for (const name of ['stat', 'lstat', 'fstat']) {
    intercept(fs, name, coarse);
    intercept(fs, `${name}Sync`, coarse);
    intercept(fs.promises, name, coarse);
  }
  syncBuiltinESMExports();
  log({ e: 'file_times' });
}

module.exports = { install };
