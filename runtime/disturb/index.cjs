// The table of disturbances. Each is a file in this folder, loaded only in the runs that ask for it.
'use strict';

const { attempt, plan } = require('../host/plan.cjs');

/**
 * The moments at which a disturbance can act. It exports those that it needs.
 * @typedef {object} Disturbance
 * @property {() => void} [install] a process or thread starts, before any of the user's code
 * @property {(global: typeof globalThis, file?: string) => void} [enter] tests are about to load, and will see `global`
 * @property {(file: string, name: string) => void} [begin] a test starts
 * @property {() => void} [end] the test's own code has ended
 * @property {() => void} [leave] the file's last hook has run, and its worker is about to be torn down
 */

const onMachine = plan.machine !== undefined;
/** What has no seed's share, and is only ever pinned. */
const isPinnable = onMachine && plan.pins !== undefined;
const inHunt = plan.dateShiftMs !== undefined || plan.coarseFileTimes || plan.rareDraw !== undefined;

/** @type {{ name: string, wanted: boolean, load: () => Disturbance }[]} */
const DISTURBANCES = [
  // Both count afresh for each test, before the disturbances that use them.
  { name: 'points', wanted: onMachine || inHunt, load: () => require('./points.cjs') },
  { name: 'the clocks', wanted: onMachine || plan.warm || plan.dateShiftMs !== undefined, load: () => require('../host/clock.cjs') },
  // These two only keep delays from what no machine makes late, so every run with delays has them.
  { name: 'wrapped values', wanted: plan.injected, load: () => require('./wrapped-values.cjs') },
  { name: 'immediates', wanted: plan.injected, load: () => require('./immediates.cjs') },
  { name: 'I/O', wanted: plan.io, load: () => require('./io.cjs') },
  { name: 'stalls', wanted: onMachine, load: () => require('./stall.cjs') },
  { name: 'the clock', wanted: onMachine, load: () => require('./clock.cjs') },
  { name: 'streams', wanted: onMachine && plan.io, load: () => require('./chunks.cjs') },
  { name: 'turns of libraries', wanted: isPinnable, load: () => require('./turn.cjs') },
  { name: 'time limits', wanted: isPinnable, load: () => require('../host/limits.cjs') },
  { name: 'teardown', wanted: isPinnable, load: () => require('./teardown.cjs') },
  { name: 'other processes', wanted: isPinnable && plan.io, load: () => require('./others.cjs') },
  { name: 'another clock', wanted: isPinnable && plan.io, load: () => require('./other-clock.cjs') },
  { name: 'writes in two steps', wanted: isPinnable && plan.io, load: () => require('./emptied.cjs') },
  { name: 'neighbours', wanted: isPinnable && plan.io, load: () => require('./neighbour.cjs') },
  { name: 'a slow processor', wanted: plan.slowsFrom !== undefined, load: () => require('./slowdown.cjs') },
  { name: 'the calendar', wanted: plan.dateShiftMs !== undefined, load: () => require('./calendar.cjs') },
  { name: 'file times', wanted: plan.coarseFileTimes, load: () => require('./file-times.cjs') },
  { name: 'seeding', wanted: plan.random !== undefined, load: () => require('./seeding.cjs') },
  { name: 'Math.random', wanted: plan.random !== undefined, load: () => require('./random.cjs') },
  { name: 'crypto', wanted: plan.random !== undefined, load: () => require('./crypto.cjs') },
  { name: 'rare draws', wanted: plan.rareDraw !== undefined, load: () => require('./rare-draw.cjs') },
];

const active = DISTURBANCES.filter(({ wanted }) => wanted);

/** @param {(disturbance: Disturbance) => void} act */
function eachDisturbance(act) {
  for (const { name, load } of active) attempt(name, () => act(load()));
}

module.exports = { eachDisturbance };
