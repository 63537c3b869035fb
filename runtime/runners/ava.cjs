// AVA. The hook listens to the messages that its workers send, so the user's reporter is untouched.
'use strict';

const { ChildProcess } = require('node:child_process');
const path = require('node:path');
const threads = require('node:worker_threads');
const { syncBuiltinESMExports } = require('node:module');
const { fileURLToPath, pathToFileURL } = require('node:url');
const { add, take } = require('../host/argv.cjs');
const { attempt, plan } = require('../host/plan.cjs');
const suite = require('../suite/index.cjs');

/** @param {string} file */
const toPath = (file) => (file.startsWith('file:') ? fileURLToPath(file) : file);

/** The longest `t.timeout()` of each file. AVA does not say which test set it. @type {Map<string, number>} */
const longestLimits = new Map();
/** AVA marks the start of a test that runs alone too, so that a replay counts its calls as the search did. */
const takesTurns = suite.takesTurns || plan.tests?.length === 1;
/** With any of these AVA runs only its share of the files, as one of several CI jobs. */
const CI_JOB_COUNTS = ['CI_NODE_TOTAL', 'CIRCLE_NODE_TOTAL', 'BITBUCKET_PARALLEL_STEP_COUNT', 'BUILDKITE_PARALLEL_JOB_COUNT', 'SEMAPHORE_JOB_COUNT'];

/** @param {import('../host/tools.cjs').Tool} tool */
function start({ folder }) {
  if (['reset-cache', 'debug'].includes(process.argv[2]) || !suite.claim('ava')) return;
  take(['--watch', '-w', '--fail-fast']);
  add('--no-fail-fast');
  process.env.FLAKE_MONSTER_AVA = folder;
  if (plan.files) select(plan.files);
  const workers = suite.workers();
  if (takesTurns && take(['--serial', '-s'], false, [...process.argv]) === undefined) add('--serial');
  // A worker runs one file. The tests of a file overlap however many there are, and may count on that.
  if (workers) {
    take(['--concurrency', '-c'], true);
    add(`--concurrency=${workers}`);
  }

  // Without it, such a test still fails, as one with no result.
  patchClass(folder, 'run-status.js', reportIdleTimeOuts);

  const { Worker } = threads;
  /** @type {any} */ (threads).Worker = class extends Worker {
    /**
     * @param {string | URL} script
     * @param {any} options
     */
    constructor(script, options) {
      super(script, options);
      const file = options?.workerData?.options?.file;
      if (file) this.on('message', (message) => receive(toPath(file), message));
    }
  };
  syncBuiltinESMExports();
  // With `workerThreads: false` it forks, and sends each child its file.
  const { prototype } = /** @type {any} */ (ChildProcess);
  const { spawn } = prototype;
  /** @this {any} */
  prototype.spawn = function () {
    const result = spawn.apply(this, arguments);
    const { send } = this;
    if (!send) return result;
    this.send = (/** @type {any[]} */ ...args) => {
      const file = args[0]?.ava?.options?.file;
      if (file) this.on('message', (/** @type {unknown} */ message) => receive(toPath(file), message));
      return send.apply(this, args);
    };
    return result;
  };
}

/**
 * @param {string} folder AVA's own
 * @param {string} file the module that exports the class, which this version may lack
 * @param {(prototype: any) => void} patch
 */
function patchClass(folder, file, patch) {
  import(pathToFileURL(path.join(folder, 'lib', file)).href).then((loaded) => attempt('ava', () => patch(loaded.default.prototype)), () => {});
}

/**
 * When no test has ended for `--timeout`, AVA ends its workers, and none of them says why.
 * @param {any} prototype of AVA's `RunStatus`
 */
function reportIdleTimeOuts(prototype) {
  const { emitStateChange } = prototype;
  prototype.emitStateChange = function (/** @type {any} */ event) {
    for (const [file, [name]] of event.type === 'timeout' ? this.pendingTests : []) {
      const error = `AVA timed out: no test ended for ${event.period}ms`;
      if (name) suite.report({ file, name, status: 'fail', error, timeLimitMs: event.period });
      else suite.fault(file, error, event.period);
    }
    return emitStateChange.apply(this, arguments);
  };
}

/**
 * The error of `t.timeout()` can have any message, but only AVA's own timer makes one at that place.
 * @param {string} file
 * @param {{ stack?: string } | undefined} error
 * @param {number} ms
 */
function timeLimitOf(file, error, ms) {
  const origin = error?.stack?.split('\n').find((line) => /^\s+at /.test(line)) ?? '';
  return /at Timeout\..*\/ava\/lib\/test\.js:/.test(origin) ? Math.min(ms, longestLimits.get(file) ?? ms) : undefined;
}

/** @param {any} error as AVA serializes it */
function textOf(error) {
  const details = error?.formattedDetails ?? error?.values ?? [];
  return [error?.message, ...details.map((/** @type {any} */ one) => `${one.label}\n${one.formatted}`)].filter(Boolean).join('\n') || error?.stack || error?.formattedError;
}

/** AVA has picked out the failing line of the test's file. @type {(error: any) => string} */
const stackOf = (error) => `${error?.source ? `at ${error.source.file}:${error.source.line}:1\n` : ''}${error?.stack ?? ''}`;

/** @type {(file: string, event?: { err?: any, duration?: number }) => { error: string, stack: string, timeLimitMs?: number }} */
const failureOf = (file, { err, duration = Infinity } = {}) => ({ error: textOf(err), stack: stackOf(err), timeLimitMs: timeLimitOf(file, err, duration) });

/** @param {string[]} files */
function select(files) {
  const here = files.filter((file) => file.startsWith(process.cwd() + path.sep));
  if (here.length === 0) process.exit(0);
  for (const name of CI_JOB_COUNTS) delete process.env[name];
  // AVA runs any file that is named, and only its own tests for a pattern. A first run does not know which those are.
  const asPattern = (/** @type {string} */ file) => (plan.isFirstRun ? file.replace(/[[\](){}*!]|.$/g, '?') : file);
  add(...here.map((file) => asPattern(path.relative('.', file))));
  if (!plan.tests || plan.tests.length > 500) return;
  take(['--match', '-m'], true);
  add(...plan.tests.map(([, name]) => `--match=${name.replace(/^!|\\/g, '*')}`));
}

/**
 * @param {string} file
 * @param {any} message
 */
function receive(file, message) {
  attempt('ava', () => {
    const { type, title: name, duration: ms, skip, todo, period } = message?.ava ?? {};
    const failure = failureOf(file, message?.ava);
    if (type === 'test-timeout-configured') longestLimits.set(file, Math.max(period, longestLimits.get(file) ?? 0));
    else if (type === 'test-passed') suite.report({ file, name, status: 'pass', ms });
    else if (type === 'test-failed') suite.report({ file, name, status: 'fail', ms, ...failure });
    else if (type === 'selected-test' && (skip || todo)) suite.report({ file, name, status: 'skip' });
    else if (['uncaught-exception', 'unhandled-rejection', 'hook-failed', 'internal-error'].includes(type)) suite.fault(file, failure.error, failure.timeLimitMs);
  });
}

/** A worker thread or a child process, which is AVA's if it is given a test file. */
function watch() {
  const folder = process.env.FLAKE_MONSTER_AVA;
  if (!folder) return;
  // `workerData` is not there yet while a preload runs.
  if (!threads.isMainThread) return process.nextTick(() => enterFile(folder, threads.workerData?.options?.file));
  if (!process.argv[1]?.startsWith(folder)) return;
  // A listener of our own would keep the channel open.
  const { emit } = /** @type {any} */ (process);
  /** @type {any} */ (process).emit = function (/** @type {string} */ event, /** @type {any} */ message) {
    if (event === 'message') enterFile(folder, message?.ava?.options?.file);
    return emit.apply(this, arguments);
  };
}

/**
 * @param {string} folder AVA's own
 * @param {string | undefined} file
 */
function enterFile(folder, file) {
  if (!file) return;
  suite.enter(globalThis, toPath(file));
  // Without it, the whole file counts as one stretch.
  patchClass(folder, 'runner.js', (prototype) => markTests(prototype, toPath(file)));
}

/**
 * One call of `runTest` runs a test with its `beforeEach` and `afterEach` hooks.
 * @param {any} prototype of AVA's `Runner`
 * @param {string} file
 */
function markTests(prototype, file) {
  const { emit, runSingle, runTest } = prototype;
  /** The last failure of a test or a hook. @type {any} */
  let failure;

  /** @type {(runner: any, task: any, context: unknown, series?: import('../suite/series.cjs').Series) => Promise<boolean>} */
  async function execute(runner, task, context, series) {
    suite.begin(file, task.title, series);
    const passed = await runTest.call(runner, task, context);
    await suite.settle();
    if (series) suite.conclude(series, { file, name: task.title, status: passed ? 'pass' : 'fail', ...failureOf(file, failure) });
    suite.enterBlock(file);
    return passed;
  }

  prototype.emit = function (/** @type {string} */ _name, /** @type {any} */ event) {
    if (event?.err) failure = event;
    return emit.apply(this, arguments);
  };

  prototype.runSingle = function (/** @type {any} */ test) {
    const result = runSingle.apply(this, arguments);
    return test.metadata.type === 'test' && (takesTurns || test.metadata.serial) ? result.finally(suite.end) : result;
  };

  prototype.runTest = async function (/** @type {any} */ task, /** @type {any} */ context) {
    if (!takesTurns && !task.metadata.serial) return (suite.beginAlongside(file, task.title), runTest.apply(this, arguments));
    const series = suite.seriesOf(file, task.title);
    if (!series) return execute(this, task, context);
    while (!series.isOver()) await execute(this, task, context.copy(), series);
    return true;
  };
}

module.exports = { start, watch };
