// Jasmine. The hook sits on the class that both its command line and its API use.
'use strict';

const { take } = require('../host/argv.cjs');
const { attempt, plan } = require('../host/plan.cjs');
const { realPath } = require('../host/tools.cjs');
const suite = require('../suite/index.cjs');

/** @typedef {Map<string, { file: string, name: string, isSpec: boolean }>} Places by the ids of specs and suites */

const TIME_OUT = /^(?:Error: )?Timeout - Async (?:function did not complete|callback was not invoked) within (\d+)ms/;
const patched = new WeakSet();

/** @param {import('../host/tools.cjs').Tool} tool */
function start({ folder }) {
  if (process.env.FLAKE_MONSTER_RUNNER) return;
  // Its parallel runner loads the specs in workers that cannot be told which to run.
  take(['--parallel'], true);
  onLoad(require(folder));
}

/** @param {any} Jasmine */
function onLoad({ prototype }) {
  if (patched.has(prototype) || process.env.FLAKE_MONSTER_RUNNER) return;
  patched.add(prototype);
  const { loadSpecs } = prototype;
  if (!prototype._loadFiles) throw new Error('it has no _loadFiles');
  /** @this {any} */
  prototype.loadSpecs = async function () {
    // A spec may itself run Jasmine.
    prototype.loadSpecs = loadSpecs;
    suite.claim('jasmine');
    /** @type {Places} */
    const places = new Map();
    for (const given of suite.chooseFiles(this.specFiles, realPath)) {
      const file = realPath(given);
      suite.enterBlock(file);
      await this._loadFiles([given]).catch((/** @type {unknown} */ error) => (suite.fault(file, error), Promise.reject(error)));
      place(this.env.topSuite().children, file, [], places);
    }
    this.env = attempt('jasmine', () => prepare(this.env, places)) ?? this.env;
  };
}

/**
 * Gives this file to what has no place yet.
 * @type {(nodes: any[], file: string, titles: string[], places: Places) => void}
 */
function place(nodes, file, titles, places) {
  for (const node of nodes.filter(({ id }) => !places.has(id))) {
    const path = [...titles, node.description];
    places.set(node.id, { file, name: path.join(' > '), isSpec: !node.children });
    place(node.children ?? [], file, path, places);
  }
}

/**
 * Gives an environment that runs the wanted specs. The real one cannot be changed from Jasmine 7 on.
 * @param {any} env
 * @param {Places} places
 */
function prepare(env, places) {
  // Its order is random by default, and runs in different orders cannot be compared.
  env.configure({ random: false, stopOnSpecFailure: false });
  env.addReporter(reporter(places));
  if (!plan.tests) return env;
  const ranked = [...places].filter(([, { isSpec }]) => isSpec).map(([id, { file, name }]) => ({ id, rank: suite.rank(file, name) }));
  const wanted = ranked.filter(({ rank }) => rank < Infinity);
  if (plan.ordered) wanted.sort((one, other) => one.rank - other.rank);
  const execute = (/** @type {unknown} */ _all, /** @type {unknown[]} */ ...rest) => env.execute(wanted.map(({ id }) => id), ...rest);
  return Object.create(env, { execute: { value: execute } });
}

/** @type {(failure: any, ms?: number) => number | undefined} */
const timeLimitOf = (failure, ms) => suite.ranOut(TIME_OUT.exec(failure?.message ?? '')?.[1], ms);

/** @param {Places} places */
function reporter(places) {
  const reportFaults = (/** @type {any} */ { id, failedExpectations = [] }) => {
    for (const failure of failedExpectations) suite.fault(places.get(id)?.file, failure, timeLimitOf(failure));
  };
  return {
    suiteStarted: (/** @type {any} */ { id }) => suite.enterBlock(places.get(id)?.file ?? ''),
    specStarted(/** @type {any} */ { id }) {
      const { file = '', name = '' } = places.get(id) ?? {};
      if (suite.rank(file, name) < Infinity) suite.begin(file, name);
    },
    specDone(/** @type {any} */ { id, fullName, status, duration: ms, failedExpectations: [error] }) {
      const { file = '', name = fullName } = places.get(id) ?? {};
      suite.end();
      suite.report({ file, name, status: status === 'passed' ? 'pass' : status === 'failed' ? 'fail' : 'skip', ms, error, timeLimitMs: timeLimitOf(error, ms) });
    },
    suiteDone: reportFaults,
    jasmineDone: reportFaults,
  };
}

module.exports = { onLoad, start };
