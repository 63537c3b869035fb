// Asks the pages of a test what they have going on.
'use strict';

const { after } = require('../host/time.cjs');
const { askProbe, installProbe } = require('./inside.cjs');
const { quietly } = require('./wire.cjs');

const KEY = 'flake-monster.probe';
/** A page that shows a dialog does not answer. */
const LONGEST_ANSWER_MS = 500;

/** @type {Set<any>} */
const contexts = new Set();

/** @param {any} context */
function install(context) {
  contexts.add(context);
  context.once('close', () => contexts.delete(context));
  return quietly(context, () => context.addInitScript(installProbe, KEY));
}

const pages = () => [...contexts].flatMap((context) => context.pages());

/** @type {(ms: number) => Promise<void>} */
const sleep = (ms) => new Promise((resolve) => void after(resolve, ms));

/** @type {(method: keyof import('./inside.cjs').Probe, value?: number) => Promise<any[]>} */
function ask(method, value) {
  const askOne = (/** @type {any} */ page) => Promise.race([quietly(page, () => page.evaluate(askProbe, [KEY, method, value])), sleep(LONGEST_ANSWER_MS)]);
  return Promise.all(pages().map(askOne));
}

/** @param {number} withinMs */
const busyMs = async (withinMs) => Math.max(0, ...(await ask('busyMs', withinMs)).filter(Boolean));

module.exports = { ask, busyMs, install, pages, sleep };
