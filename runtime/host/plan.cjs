// The two channels to flake-monster: this run's plan comes in, and events go out, one file per thread.
'use strict';

const { openSync, readFileSync, writeSync } = require('node:fs');
const path = require('node:path');
const { toUSVString } = require('node:util');
const { threadId } = require('node:worker_threads');

const { stringify } = JSON;
/** Half of a surrogate pair is not JSON to every reader. @type {(key: string, value: unknown) => unknown} */
const wellFormed = (_, value) => (typeof value === 'string' ? toUSVString(value) : value);

/** @returns {import('../protocol').RunPlan} */
function read() {
  try {
    return JSON.parse(readFileSync(path.join(__dirname, '..', 'plan.json'), 'utf8'));
  } catch {
    // A process that outlived its run has no plan, and is left alone.
    return /** @type {any} */ ({});
  }
}

const plan = read();
const born = String(process.hrtime.bigint()).padStart(20, '0');
/** @type {number | undefined} */
let file;

/**
 * Writes at once, so that a crash loses nothing.
 * @param {object} event
 */
function log(event) {
  if (!plan.events) return;
  try {
    file ??= openSync(path.join(plan.events, `${born}-${process.pid}-${threadId}`), 'a');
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
