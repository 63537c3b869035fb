// The two channels to flake-monster: this run's plan comes in, and events go out, one file per thread.
'use strict';

const { openSync, readFileSync, writeSync } = require('node:fs');
const path = require('node:path');
const { toUSVString } = require('node:util');
const { threadId } = require('node:worker_threads');

const { stringify } = JSON;
/** Half of a surrogate pair is not JSON to every reader. @type {(key: string, value: unknown) => unknown} */
const wellFormed = (_, value) => (typeof value === 'string' ? toUSVString(value) : value);

/** @type {import('../protocol').Version} */
const VERSION = 2;

/** Stands in when there is no plan to follow. It has no root, so the process is left alone. @type {import('../protocol').RunPlan} */
const IDLE = {
  ...{ protocol: VERSION, root: '', injected: false, io: false, userFiles: [], ignoredLines: {}, skipLinters: false, isAtTheEdges: false, ordered: false, tries: [], warm: false, settles: false, unawaitedSites: [] },
  ...{ testFiles: [], hooks: [], runnerPackages: [], coarseFileTimes: false, worstMachine: 1, stallMs: 0, pageDelayMs: 0, isFirstRun: false, refusesOutside: false, generatorSeeds: {} },
  ...{ seed: 0, min: 0, max: 0, share: 0, low: 0, high: 0, chance: 0, spread: 0, limit: 0, patient: false, step: false },
};

/** @returns {import('../protocol').RunPlan} */
function read() {
  try {
    const found = JSON.parse(readFileSync(path.join(__dirname, '..', 'plan.json'), 'utf8'));
    if (found.protocol === VERSION) return found;
    const cause = `this preload reads protocol ${VERSION}, but its plan has protocol ${found.protocol ?? 'none'}, so it does nothing`;
    writeSync(2, `flake-monster: ${cause}\nhelp: run \`flake-monster restore\`, then use one version of flake-monster\n`);
  } catch {
    // A process that outlived its run has no plan.
  }
  return IDLE;
}

const plan = read();
const born = String(process.hrtime.bigint()).padStart(20, '0');
/** @type {number | undefined} */
let file;

/**
 * Writes at once, so that a crash loses nothing.
 * @param {import('../protocol').RuntimeEvent} event
 */
function log(event) {
  if (!plan.events) return;
  try {
    if (file === undefined) {
      file = openSync(path.join(plan.events, `${born}-${process.pid}-${threadId}`), 'a');
      log({ e: 'hello', protocol: VERSION });
    }
    writeSync(file, `${stringify(event, wellFormed)}\n`);
  } catch {
    plan.events = undefined;
  }
}

/**
 * Runs a hook; if it throws, the suite goes on without it.
 * @template T
 * @param {string} what
 * @param {() => T} work
 * @returns {T | undefined}
 */
function attempt(what, work) {
  try {
    return work();
  } catch (error) {
    log({ e: 'unfit', name: what, message: String(error).split('\n')[0] });
    return undefined;
  }
}

module.exports = { plan, log, attempt };
