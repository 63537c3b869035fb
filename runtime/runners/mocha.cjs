// Mocha. The hook sits on its classes, so it serves the command line, the API and parallel workers alike.
'use strict';

const { readFileSync } = require('node:fs');
const path = require('node:path');
const { add, take } = require('../host/argv.cjs');
const { attempt, plan } = require('../host/plan.cjs');
const suite = require('../suite/index.cjs');

const patched = new WeakSet();

/** @param {import('../host/tools.cjs').Tool} tool */
function start({ folder, script }) {
  const worker = /worker\.c?js$/.test(script);
  if (process.env.FLAKE_MONSTER_RUNNER && !worker) return;
  onLoad(require(folder));
  if (worker) return;
  exitAfterFailures(classOf(require(folder)));
  take(['--watch', '-w', '--bail', '-b']);
  add('--no-bail');
  const workers = suite.workers();
  if (!workers) return;
  take(['--parallel', '-p', '--no-parallel']);
  take(['--jobs', '-j'], true);
  add(...(workers > 1 ? ['--parallel', `--jobs=${workers}`] : ['--no-parallel']));
}

/** @param {any} loaded the `mocha` module */
const classOf = (loaded) => (loaded.Runner?.prototype && loaded.prototype ? loaded : loaded.default);

/**
 * Only the command line's own run, the first, ends the process. Its callback comes after any global teardown.
 * @param {any} Mocha
 */
function exitAfterFailures({ prototype }) {
  const { run } = prototype;
  prototype.run = function (/** @type {((failures: number) => void) | undefined} */ done) {
    prototype.run = run;
    return run.call(this, (/** @type {number} */ failures) => {
      if (failures > 0 || plan.warm) suite.exitIfKeptAlive();
      done?.(failures);
    });
  };
}

/** @param {any} loaded the `mocha` module */
function onLoad(loaded) {
  const Mocha = classOf(loaded);
  if (patched.has(Mocha)) return;
  patched.add(Mocha);
  if (process.env.FLAKE_MONSTER_RUNNER) return;

  for (const name of ['loadFiles', 'loadFilesAsync']) {
    const load = Mocha.prototype[name];
    Mocha.prototype[name] = function () {
      /** @type {string[]} */
      const files = this.files;
      if (plan.files) this.files = [...files.filter((file) => !isTestFile(file)), ...suite.chooseFiles(files.filter(isTestFile), path.resolve)];
      const loading = load.apply(this, arguments);
      loading?.catch?.((/** @type {unknown} */ error) => suite.claim('mocha') && suite.fault(undefined, error));
      return loading;
    };
  }
  const { retries } = Mocha.Runnable.prototype;
  Mocha.Runnable.prototype.retries = function (/** @type {number} */ count) {
    if (count > 0) suite.note('retries');
    return arguments.length ? retries.call(this, 0) : 0;
  };
  const { run } = Mocha.Runner.prototype;
  let running = false;
  Mocha.Runner.prototype.run = function () {
    // A test may itself run Mocha.
    if (!running && suite.claim('mocha')) {
      running = true;
      this.once('end', () => (running = false));
      attempt('mocha', () => listen(this, Mocha));
    }
    return run.apply(this, arguments);
  };
}

/**
 * A file with no tests of its own, or with root hooks, sets things up for the others and always loads.
 * @param {string} file
 */
function isTestFile(file) {
  const text = readFileSync(file, 'utf8');
  const wanted = suite.fileRank(path.resolve(file)) < Infinity;
  return wanted || (/\b(describe|context|suite|it|test)\s*[.(]/.test(text) && !/^(before|after)(Each)?\(/m.test(text));
}

/** @param {any} test */
const nameOf = (test) => test.titlePath().filter(Boolean).join(' > ');

/** @type {(error: any) => number | undefined} */
const timeLimitOf = (error) => (error?.code === 'ERR_MOCHA_TIMEOUT' ? error.timeout : undefined);

/** @type {WeakMap<object, { series: import('../suite/series.cjs').Series, copies: any[] }>} */
const repeated = new WeakMap();
/** @type {{ test: any, errors: unknown[] } | undefined} */
let running;

/** @param {any} block */
function addCopies(block) {
  block.suites.forEach(addCopies);
  block.tests = block.tests.flatMap((/** @type {any} */ test) => {
    const series = test.isPending() ? undefined : suite.seriesOf(test.file ?? '', nameOf(test));
    if (!series) return [test];
    const copies = [test, ...Array.from({ length: series.length - 1 }, () => test.clone())];
    for (const copy of copies) repeated.set(copy, { series, copies });
    return copies;
  });
}

function conclude() {
  const { test, errors = [] } = running ?? {};
  const { series, copies = [] } = repeated.get(test) ?? {};
  running = undefined;
  if (!series) return;
  suite.conclude(series, { file: test.file ?? '', name: nameOf(test), status: errors.length > 0 ? 'fail' : 'pass', error: errors[0], timeLimitMs: timeLimitOf(errors[0]) });
  if (series.isOver()) for (const copy of copies.slice(copies.indexOf(test) + 1)) copy.pending = true;
}

/** The last of the outermost hooks runs after all of the user's. @param {any} root */
function finishEach(root) {
  root.afterEach(() => Promise.resolve(suite.settle()).then(conclude));
  root._afterEach.at(-1).timeout(0);
}

/**
 * @param {any} runner
 * @param {any} Mocha
 */
function listen(runner, Mocha) {
  if (plan.files) arrange(runner.suite, Mocha);
  if (plan.warm) addCopies(runner.suite);
  if (plan.tries.length > 0) finishEach(runner.suite);
  const report = (/** @type {any} */ test, /** @type {'pass' | 'fail' | 'skip'} */ status, /** @type {unknown} */ error = undefined) =>
    suite.report({ file: test.file ?? '', name: nameOf(test), status, ms: test.duration, error, timeLimitMs: timeLimitOf(error) });
  const settled = new WeakSet();
  runner.on('test', (/** @type {any} */ test) => {
    if (test.isPending()) return;
    running = { test, errors: [] };
    suite.begin(test.file ?? '', nameOf(test), repeated.get(test)?.series);
  });
  runner.on('fail', (/** @type {any} */ failed, /** @type {unknown} */ error) => {
    running?.errors.push(error);
    // Mocha runs no more tests of the block.
    if (failed.type === 'hook') conclude();
  });
  runner.on('test end', () => suite.end());
  // A block's `before` hooks belong to its own file, and not to the test that ran last.
  runner.on('suite', (/** @type {any} */ block) => block.file && suite.enterBlock(block.file));
  runner.on('pass', (/** @type {any} */ test) => settled.add(test) && report(test, 'pass'));
  runner.on('pending', (/** @type {any} */ test) => report(test, 'skip'));
  runner.on('fail', (/** @type {any} */ test, /** @type {unknown} */ error) => {
    const guarded = test.type === 'hook' && /^"before each"/.test(test.title) && test.ctx?.currentTest;
    if (guarded) report(guarded, 'fail', error);
    else if (test.type === 'test' && !settled.has(test) && settled.add(test)) report(test, 'fail', error);
    else suite.fault(test.file ?? test.parent?.file, error, timeLimitOf(error));
  });
}

/**
 * Drops and reorders the tests below `block`, and gives the place of the first.
 * @param {any} block
 * @param {any} Mocha
 * @returns {number}
 */
function arrange(block, Mocha) {
  const ranks = new Map();
  for (const test of block.tests) ranks.set(test, suite.rank(test.file, nameOf(test)));
  for (const inner of block.suites) ranks.set(inner, arrange(inner, Mocha));
  const wanted = (/** @type {any[]} */ nodes) => nodes.filter((node) => ranks.get(node) < Infinity);
  block.tests = wanted(block.tests);
  block.suites = wanted(block.suites);
  if (plan.ordered) {
    // A block's tests run before its inner blocks, so among blocks each test gets a nameless one.
    for (const test of block.suites.length > 0 ? block.tests.splice(0) : []) {
      const holder = Mocha.Suite.create(block, '');
      holder.root = false;
      holder.tests.push(test);
      test.parent = holder;
      ranks.set(holder, ranks.get(test));
    }
    for (const nodes of [block.tests, block.suites]) nodes.sort((/** @type {any} */ a, /** @type {any} */ b) => ranks.get(a) - ranks.get(b));
  }
  return [...ranks.values()].reduce((a, b) => Math.min(a, b), Infinity);
}

module.exports = { onLoad, start };
