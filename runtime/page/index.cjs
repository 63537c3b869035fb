// Disturbs a page at its edges, from Playwright's worker: its requests, the steps of the test, and its frames. None of
// that needs our text in the page.
'use strict';

const chances = require('../host/chances.cjs');
const { keyOf } = require('../host/lines.cjs');
const { log, plan } = require('../host/plan.cjs');
const trace = require('../host/trace.cjs');
const execution = require('./execution.cjs');
const machine = require('./machine.cjs');
const { offersOf } = require('./offers.cjs');
const probe = require('./probe.cjs');
const requests = require('./requests.cjs');
const steps = require('./steps.cjs');
const wire = require('./wire.cjs');

/** Requests that began this close together could as well have overlapped. */
const CLOSE_MS = 15;
const { test } = execution;

/** Each open context, and whether it is routed. @type {Map<any, boolean>} */
const contexts = new Map();
/** The `use` of the running test's project. @type {unknown} */
let chosen;
/** What the test's clean-up waits for. @type {Promise<void> | undefined} */
let flushing;

/** @param {any} context */
async function follow(context) {
  if (!test.isTraced || contexts.get(context)) return;
  contexts.set(context, true);
  await Promise.all([probe.install(context), requests.route(context)]);
}

/** @param {any} context */
async function onContext(context) {
  contexts.set(context, false);
  context.once('close', () => contexts.delete(context));
  requests.watch(context);
  await machine.install(context);
  await follow(context);
}

/** @type {wire.Around} */
function around(message, send) {
  const { type, method, params, object, frames } = message;
  if (type === 'Route') return requests.around(message, send);
  if (method === 'newContext' || method === 'launchPersistentContext') machine.adjust(params, chosen);
  if (method === 'newPage' && !contexts.has(object)) log({ e: 'edges_lost', message: 'it does not tell of a new context' });
  if (method === 'goto' && frames.length === 0 && message.name === 'page.goto' && test.isOpen) log({ e: 'edges_lost', message: 'it does not tell the line of a step' });
  if (method === 'close' && test.hasHeld) return requests.flush().then(send);
  return flushing && frames.length > 0 ? flushing.then(send) : steps.around(message, send);
}

/** @param {any} playwright the `playwright-core` module */
function install(playwright) {
  wire.tap(playwright, { around, onContext });
  log({ e: 'edges' });
}

/**
 * @param {any} info the test's
 * @param {boolean} isTraced whether it is a control or a try
 */
function begin(info, isTraced) {
  [chosen, flushing] = [info.project.use, undefined];
  execution.begin(isTraced, info.timeout);
  machine.begin();
  for (const context of contexts.keys()) follow(context);
}

/** The test's own code has ended, and its trace is about to be closed. */
function offerChances() {
  const reach = { usualMs: plan.pageDelayMs, widestMs: plan.pageDelayMs * plan.worstMachine };
  for (const { phase, ms, step, request } of test.isTraced ? offersOf(test, reach) : []) {
    const [began, ended] = request ? [request.began - CLOSE_MS, (request.kind === 'stream' ? request.began : (request.ended ?? request.began)) + CLOSE_MS] : [step.began, step.began];
    chances.offer({ key: request ? requests.keyOf(phase, request) : keyOf(phase, step), call: (request ?? step).call, ms, began: began * 1000, at: ended * 1000 });
  }
  const [first] = test.steps;
  if (first && plan.dateShiftMs !== undefined) log({ e: 'hold', key: keyOf('date', first), call: 1, ms: 0, instant: false, ...trace.during() });
}

function end() {
  test.isOpen = false;
  flushing = test.hasHeld ? requests.flush() : undefined;
}

module.exports = { begin, end, gaveUp: () => test.gaveUp, install, offerChances };
