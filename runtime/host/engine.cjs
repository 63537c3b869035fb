// Builds the delay engine for Node, with a host that can log and see the event loop.
'use strict';

const { createEngine } = require('../engine/create.cjs');
const { plan, log } = require('./plan.cjs');
const waits = require('./waits.cjs');

const KEY = 'flake-monster[jt92-se2j!]';
const { nextTick } = process;
const settled = Promise.resolve();

/** @type {import('../engine/types').Engine | undefined} */
let built;

/** @returns {import('../engine/types').Engine} */
function engine() {
  if (built) return built;
  /** @type {import('../engine/types').Host} */
  const host = {
    now: waits.now,
    allows: waits.allows,
    wait: waits.wait,
    log,
    // Twice over, so that a mock which answers on the next tick still counts as instant.
    drain: (done) => void settled.then(() => nextTick(() => settled.then(() => nextTick(done)))),
  };
  built = /** @type {import('../engine/types').Realm} */ (globalThis)[KEY] ?? createEngine(globalThis, plan, host);
  Object.defineProperty(globalThis, KEY, { value: built, configurable: true });
  waits.start();
  return built;
}

module.exports = { KEY, engine, current: () => built };
