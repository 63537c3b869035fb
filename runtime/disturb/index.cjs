// The table of disturbances. Each is a file in this folder, loaded only in the runs that ask for it.
'use strict';

const { attempt, plan } = require('../host/plan.cjs');

/**
 * The moments at which a disturbance can act. It exports those that it needs.
 * @typedef {object} Disturbance
 * @property {() => void} [install] a process or thread starts, before any of the user's code
 * @property {(global: typeof globalThis, file?: string) => void} [enter] tests are about to load, and will see `global`
 * @property {(file: string, name: string) => void} [begin] a test starts
 */

/** @type {{ name: string, wanted: boolean, load: () => Disturbance }[]} */
const DISTURBANCES = [
  { name: 'I/O', wanted: plan.io, load: () => require('./io.cjs') },
  { name: 'Math.random', wanted: plan.random !== undefined, load: () => require('./random.cjs') },
];

const active = DISTURBANCES.filter(({ wanted }) => wanted);

/** @param {(disturbance: Disturbance) => void} act */
function eachDisturbance(act) {
  for (const { name, load } of active) attempt(name, () => act(load()));
}

module.exports = { eachDisturbance };
