// A worker of Playwright Test. What it tells its runner shows where each test starts and ends. In a warm run it is
// given its tests again, for as long as any has tries left, so the browser and the servers stay up.
'use strict';

const { createRequire } = require('node:module');
const path = require('node:path');
const executions = require('../host/executions.cjs');
const { log, plan } = require('../host/plan.cjs');
const { soon } = require('../host/time.cjs');
const page = require('../page/index.cjs');
const suite = require('../suite/index.cjs');

/** @typedef {import('../suite/series.cjs').Series} Series */

/** The runner's last request to run some tests of one file. @type {any} */
let group;
/** By Playwright's id of each test. @type {Map<string, Series | undefined>} */
const seriesById = new Map();
/** @type {{ info: any, file: string, name: string, series?: Series, hasEnded: boolean } | undefined} */
let running;
let isSpoilt = false;
/** @type {(() => any) | undefined} */
let currentInfo;

/** @param {string} folder Playwright's own */
function hookPages(folder) {
  const load = createRequire(path.join(folder, 'package.json'));
  currentInfo = load('./test').test.info;
  if (!currentInfo) throw new Error('it does not tell which test is running');
  page.install(load('playwright-core'));
}

function begin() {
  const info = currentInfo?.();
  if (!info || info.retry > 0 || info.expectedStatus === 'skipped') return;
  const [file, name] = [path.normalize(group.params.params.file), info.titlePath.slice(1).filter(Boolean).join(' > ')];
  if (!seriesById.has(info.testId)) seriesById.set(info.testId, suite.seriesOf(file, name, false));
  const series = seriesById.get(info.testId);
  // A failure would end the worker, and its browser with it.
  if (plan.warm) info._isFailure = () => false;
  if (plan.warm && (series?.isOver() ?? true)) return;
  running = { info, file, name, series, hasEnded: false };
  suite.begin(file, name, series);
  const isPinned = Object.keys(plan.pins ?? {}).length > 0;
  page.begin(info, plan.machine !== undefined && plan.io && (isPinned || executions.entryOf(file, name) !== undefined));
}

function end() {
  if (!running || running.hasEnded) return;
  running.hasEnded = true;
  page.offerChances();
  suite.end();
  page.end();
}

/** @param {any} result what the runner is about to hear */
function conclude(result) {
  end();
  const hasPassed = result.status === result.expectedStatus;
  if (running?.series) {
    const { file, name, series, info } = running;
    const [{ message = '', stack = '' } = {}] = result.errors;
    const timeLimitMs = result.status === 'timedOut' ? info.timeout : undefined;
    // What it would have said at the end of its wait is not known.
    suite.conclude(series, { file, name, status: hasPassed ? 'pass' : 'fail', ms: result.duration, error: page.gaveUp() ? '' : message, stack, timeLimitMs });
  }
  isSpoilt ||= Boolean(running?.info._hasUnhandledError) || result.status === 'interrupted';
  if (plan.warm && !isSpoilt) Object.assign(result, { status: result.expectedStatus, errors: [] });
  running = undefined;
}

/** Gives the worker the tests that have tries left, with those before them if they need their file. @param {any} done */
function startAnotherRound(done) {
  const { params } = group.params;
  const isOpen = (/** @type {any} */ entry) => seriesById.get(entry.testId)?.isOver() === false;
  const entries = plan.tests ? params.entries.filter(isOpen) : params.entries.slice(0, params.entries.findLastIndex(isOpen) + 1);
  if (entries.length === 0 || isSpoilt || done.fatalErrors.length > 0 || done.skipTestsDueToSetupFailure.length > 0) return false;
  soon(() => process.emit('message', { ...group, params: { ...group.params, params: { ...params, entries } } }, undefined));
  return true;
}

/** @param {import('../host/tools.cjs').Tool} tool */
function start({ folder }) {
  const { send } = process;
  if (!send) return;
  /** True if the runner is not to hear of it. @type {(event: { method?: string, params?: any }) => boolean | void} */
  const hear = ({ method, params }) => {
    if (method === 'testBegin' && !currentInfo) hookPages(folder);
    if (method === 'testBegin') begin();
    if (method === 'stepBegin' && params.title === 'After Hooks' && params.category === 'hook') end();
    if (method === 'testEnd') conclude(params);
    return method === 'done' && startAnotherRound(params);
  };
  process.prependListener('message', (/** @type {any} */ message) => void (message?.params?.method === 'runTestGroup' && (group = message)));
  process.send = (/** @type {any[]} */ ...args) => {
    try {
      if (hear(args[0]?.params ?? {})) return true;
    } catch (error) {
      log({ e: 'edges_lost', message: String(error).split('\n')[0] });
    }
    return Reflect.apply(send, process, args);
  };
  suite.keepRealTime();
}

module.exports = { start };
