// An engine whose host has no clock: a delay ends when the test releases it.
'use strict';

const { setImmediate: nextTurn } = require('node:timers/promises');
const { createEngine } = require('../../runtime/engine/create.cjs');

/** @typedef {import('../../runtime/engine/types').Plan} Plan */

/** Every call of a site waits the site's whole delay. @type {Plan} */
const PLAN = { seed: 1, min: 0, max: 50, chance: 100, spread: 0, limit: 0, patient: false, step: false, share: 100, low: 0, high: 100 };

/** @param {Partial<Plan>} changes */
function rig(changes = {}) {
  /** @type {import('../../runtime/engine/types').Hold[]} */
  const holds = [];
  /** @type {(() => void)[]} */
  const waiting = [];
  const machine = { now: 0, allows: true };
  const engine = createEngine(globalThis, { ...PLAN, ...changes }, {
    now: () => machine.now,
    allows: () => machine.allows,
    log: () => {},
    drain: (done) => void setImmediate(done),
    wait: (hold, done) => {
      holds.push(hold);
      waiting.push(() => done(hold.ms));
    },
  });
  /** Does what injected text does. @type {<T>(tag?: unknown, ...rest: T[]) => T} */
  const visit = (tag, ...rest) => /** @type {never} */ (engine.visit(globalThis, tag, rest));
  const release = async () => {
    await nextTurn();
    for (const end of waiting.splice(0)) end();
    await nextTurn();
  };
  return { engine, holds, machine, release, visit };
}

module.exports = { nextTurn, rig };
