// node:test. Each file has its own process, where the hook listens to the runner's own events, so
// the user's reporters need no change. (The file is not called `node-test`: runners take that for a test.)
'use strict';

const childProcess = require('node:child_process');
const path = require('node:path');
const { setImmediate } = require('node:timers');
const { take } = require('../host/argv.cjs');
const { enableHook } = require('../host/hooks.cjs');
const { attempt, log, plan } = require('../host/plan.cjs');
const { mainScript, realPath } = require('../host/tools.cjs');
const suite = require('../suite/index.cjs');

/** The `node --test` process, which only starts the others. */
function startParent() {
  if (!plan.events || process.env.FLAKE_MONSTER_RUNNER) return;
  log({ e: 'runner', name: 'node-test', directory: process.cwd() });
  // Its children answer for the tests. All that its own exit code adds is a coverage threshold.
  log({ e: 'exit', ok: true });
  const workers = suite.workers();
  const flags = [...process.execArgv];
  take(['--watch'], false, flags);
  // Chosen files must not be shared out again.
  take(['--test-rerun-failures', ...(plan.files ? ['--test-shard'] : [])], true, flags);
  if (!process.env.FLAKE_MONSTER_RESTARTED && (workers || flags.length < process.execArgv.length)) restart(flags, workers);
  onTestClass(reportSlowFiles);
  if (!plan.files) return;
  // A file that is not wanted would only start in order to exit.
  const { prototype } = /** @type {any} */ (childProcess).ChildProcess;
  const { spawn } = prototype;
  prototype.spawn = function (/** @type {any} */ options) {
    const idle = process.platform !== 'win32' && suite.fileRank(realPath(options.args.at(-1))) === Infinity;
    return spawn.call(this, idle ? { ...options, file: '/bin/sh', args: ['sh', '-c', ':'] } : options);
  };
}

/**
 * These flags cannot come through NODE_OPTIONS, and Node sorts its file arguments, so start it again.
 * @param {string[]} flags
 * @param {number | undefined} workers
 */
function restart(flags, workers) {
  if (workers && !/^v18\.1[0-8]\./.test(process.version)) {
    take(['--test-concurrency'], true, flags);
    flags.push(`--test-concurrency=${workers}`);
  }
  const here = plan.files?.filter((file) => file.startsWith(process.cwd() + path.sep)) ?? [];
  const commands = plan.ordered ? here.map((file) => [literally(file)]) : [process.argv.slice(1)];
  const env = { ...process.env, FLAKE_MONSTER_RESTARTED: '1' };
  const results = commands.map((files) => childProcess.spawnSync(process.execPath, [...flags, ...files], { env, stdio: 'inherit' }));
  process.exit(results.some((result) => result.status !== 0) ? 1 : 0);
}

/**
 * From Node 21 on, a file argument is a glob in which a backslash escapes nothing.
 * @param {string} file
 */
function literally(file) {
  const isGlob = Number.parseInt(process.versions.node, 10) > 20;
  return isGlob ? path.relative('.', file).replace(/[[\]*?()]/g, '[$&]').replace(/[{}]/g, '?') : file;
}

/** Any other process: a child of `node --test`, or a script that may turn out to hold tests. */
function watch() {
  if (process.env.FLAKE_MONSTER_RUNNER) return;
  const file = mainScript();
  const child = Boolean(process.env.NODE_TEST_CONTEXT);
  if (child) {
    suite.claim('node-test');
    if (suite.fileRank(file) === Infinity) process.exit(0);
    suite.enter(globalThis, file);
    process.on('exit', (code) => log({ e: 'file', file, ok: !(process.exitCode ?? code) }));
    process.on('uncaughtExceptionMonitor', (error) => process.listenerCount('uncaughtException') || suite.fault(file, error));
  }
  onTestClass((prototype) => patch(prototype, file, child));
}

/**
 * Every test is an async resource, and the first one leads to the class.
 * @param {(prototype: any) => void} use
 */
function onTestClass(use) {
  const init = (/** @type {number} */ _id, /** @type {string} */ type, /** @type {number} */ _trigger, /** @type {any} */ test) => {
    if (type !== 'Test' || !test.postRun) return;
    hook.disable();
    attempt('node-test', () => use(Object.getPrototypeOf(test)));
  };
  const hook = suite.lookOutFor('node-test', enableHook({ init }));
}

/**
 * The limit that ended a test: its own, a hook's, or that of a test around it.
 * @param {any} test
 * @returns {number | undefined}
 */
function timeLimitOf(test) {
  const kind = test?.error?.failureType;
  if (kind === 'testTimeoutFailure') return test.timeout;
  if (kind === 'cancelledByParent' || kind === 'testAborted') return timeLimitOf(test.parent);
  if (kind !== 'hookFailed') return undefined;
  const hooks = [test, test.parent].flatMap((owner) => Object.values(owner?.hooks ?? {}).flat());
  return hooks.find((hook) => hook.error?.failureType === 'testTimeoutFailure')?.timeout;
}

/**
 * `--test-timeout` limits each file too, and only the parent knows why it ended one.
 * @param {any} prototype
 */
function reportSlowFiles(prototype) {
  const { postRun } = prototype;
  prototype.postRun = function () {
    if (this.error?.failureType === 'testTimeoutFailure') suite.fault(realPath(this.name), this.error, this.timeout);
    return postRun.apply(this, arguments);
  };
}

/** @type {(test: any) => string} */
const nameOf = (test) => (test.parent.parent ? `${nameOf(test.parent)} > ${test.name}` : test.name);

/**
 * Makes the tests take turns, follows each that has a series with copies of it, and gives the series of each.
 * @param {any} prototype
 * @param {string} file
 */
function addCopies(prototype, file) {
  const { createSubtest, start } = prototype;
  /** @type {WeakMap<object, import('../suite/series.cjs').Series>} */
  const repeated = new WeakMap();
  /** @type {WeakMap<object, any[]>} */
  const copiesOf = new WeakMap();
  prototype.createSubtest = function () {
    const test = createSubtest.apply(this, arguments);
    const series = test.constructor.name === 'Suite' || test.skipped ? undefined : suite.seriesOf(file, nameOf(test));
    test.parent.concurrency = 1;
    if (!series) return test;
    const copies = Array.from({ length: series.length - 1 }, () => createSubtest.apply(this, arguments));
    for (const one of [test, ...copies]) repeated.set(one, series);
    // A block starts all its tests itself.
    if (test.parent.constructor.name !== 'Suite') copiesOf.set(test, copies);
    return test;
  };
  prototype.start = function () {
    return [this, ...(copiesOf.get(this) ?? [])].map((one) => start.call(one)).at(-1);
  };
  return repeated;
}

/**
 * Makes `test` wait for `work` when its own hooks have run.
 * @param {any} test
 * @param {() => unknown} work
 */
function afterItsHooks(test, work) {
  const { runHook } = test;
  test.hooks?.after?.push({ run() {} });
  test.runHook = function (/** @type {string} */ kind) {
    const running = runHook.apply(this, arguments);
    return kind === 'after' ? running.finally(work) : running;
  };
}

/**
 * @param {any} prototype
 * @param {string} file
 * @param {boolean} child
 */
function patch(prototype, file, child) {
  const { diagnostic, run, start, postRun } = prototype;
  const started = new WeakSet();
  const hasEnded = new WeakSet();
  const repeated = suite.takesTurns ? addCopies(prototype, file) : undefined;
  const reported = new WeakSet();
  let claimed = child;
  /** Tests and hooks. */
  const running = new Set();
  let anyFailed = false;
  /** @type {NodeJS.Timeout | undefined} */
  let exit;
  // `run()` in a script makes one test of each file that it starts; those files report for themselves.
  const isOurs = (/** @type {any} */ test) => test.parent && /^(Test|ItTest|Suite)$/.test(test.constructor.name) && (claimed ||= suite.claim('node-test'));
  const isSuite = (/** @type {any} */ test) => test.constructor.name === 'Suite';
  /** @type {(test: any) => boolean} */
  const isInWanted = (test) => Boolean(test.parent) && (suite.rank(file, nameOf(test)) < Infinity || isInWanted(test.parent));

  /** @this {any} */
  prototype.run = function () {
    exit?.close();
    if (this.parent || this.constructor.name === 'TestHook') running.add(this);
    if (isOurs(this) && !isSuite(this)) {
      const series = repeated?.get(this);
      if (series?.isOver() || (suite.familyRank(file, nameOf(this)) === Infinity && !isInWanted(this.parent))) {
        this.fn = () => {};
        this.skipped = true;
      } else if (!this.skipped) {
        started.add(this);
        suite.begin(file, nameOf(this), series);
        if (plan.settles) afterItsHooks(this, () => (end(this), suite.settle()));
      }
    }
    const result = run.apply(this, arguments);
    result.then(() => ended(this), () => ended(this));
    return result;
  };

  /** @param {any} test */
  function end(test) {
    if (!hasEnded.has(test)) suite.end();
    hasEnded.add(test);
  }

  /** @param {any} test */
  function conclude(test) {
    const series = repeated?.get(test);
    const failed = [test, ...test.subtests].find((one) => !one.passed && !one.isTodo);
    if (series) suite.conclude(series, { file, name: nameOf(test), status: failed ? 'fail' : 'pass', error: failed?.error?.cause ?? failed?.error, timeLimitMs: timeLimitOf(failed) });
  }

  /** @param {any} test */
  function ended(test) {
    anyFailed ||= started.has(test) && (plan.warm || (!test.passed && !test.isTodo));
    running.delete(test);
    exit?.close();
    if (anyFailed && running.size === 0) exit = suite.exitIfKeptAlive();
  }

  prototype.postRun = function () {
    // Node starts the next test from in here.
    if (started.has(this) && !reported.has(this)) attempt('node-test', () => (end(this), conclude(this)));
    const result = postRun.apply(this, arguments);
    if (isOurs(this) && !reported.has(this)) {
      reported.add(this);
      attempt('node-test', () => report(this));
    }
    return result;
  };

  // An error that comes after its test has ended fails no test. The runner only tells its root about it.
  prototype.diagnostic = function (/** @type {unknown} */ message) {
    if (claimed && !this.parent && /generated asynchronous activity after/.test(String(message))) suite.fault(file, message);
    return diagnostic.apply(this, arguments);
  };

  /** @param {any} test */
  function report(test) {
    const kind = test.error?.failureType;
    const error = test.error?.cause ?? test.error;
    const inherited = kind === 'subtestsFailed';
    if (isSuite(test)) return test.error && !inherited && !test.isTodo && suite.fault(file, error, timeLimitOf(test));
    const skipped = test.skipped || test.isTodo || inherited;
    // A test that was cancelled before it started has no result of its own.
    if (!skipped && !started.has(test)) return undefined;
    const ms = test.startTime && test.endTime ? Number(test.endTime - test.startTime) / 1e6 : 0;
    return suite.report({ file, name: nameOf(test), status: skipped ? 'skip' : test.passed ? 'pass' : 'fail', ms, error, timeLimitMs: timeLimitOf(test) });
  }

  if (!plan.ordered) return;
  // Tests queue in the order in which they are started, so gather each batch and start it sorted.
  /** @type {{ test: any, resolve: (value: unknown) => void }[]} */
  const batch = [];
  const place = (/** @type {any} */ test) => Math.min(suite.familyRank(file, nameOf(test)), Number.MAX_SAFE_INTEGER);
  const startBatch = () => {
    for (const { test, resolve } of batch.splice(0).sort((a, b) => place(a.test) - place(b.test))) resolve(start.call(test));
  };
  prototype.start = function () {
    if (!isOurs(this) || (this.parent.parent && !isSuite(this.parent))) return start.apply(this, arguments);
    return new Promise((resolve) => batch.push({ test: this, resolve }) === 1 && setImmediate(startBatch));
  };
}

module.exports = { startParent, watch };
