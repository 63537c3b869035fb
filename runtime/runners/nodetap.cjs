// node-tap. Each file has its own process, in which every test is an async resource.
'use strict';

const { writeSync } = require('node:fs');
const path = require('node:path');
const { inspect } = require('node:util');
const { isMainThread } = require('node:worker_threads');
const { add, take } = require('../host/argv.cjs');
const { enableHook } = require('../host/hooks.cjs');
const { attempt, log } = require('../host/plan.cjs');
const { now } = require('../host/time.cjs');
const { mainScript } = require('../host/tools.cjs');
const suite = require('../suite/index.cjs');

/**
 * The `tap` process, which only starts the others.
 * @param {import('../host/tools.cjs').Tool} tool
 */
function start({ folder }) {
  if (process.env.FLAKE_MONSTER_RUNNER) return;
  log({ e: 'runner', name: 'node-tap', directory: process.cwd() });
  // Its children answer for the tests. All that its own exit code adds is a coverage threshold.
  log({ e: 'exit', ok: true });
  process.env.FLAKE_MONSTER_TAP = '1';
  take(['--bail', '-b', '--watch', '-w']);
  add('--no-bail');
  // By default it fails below full coverage, which neither our text nor a part of the suite can have. Every run
  // goes without, or a suite that misses its threshold would seem to flip.
  const isModern = Number.parseInt(require(path.join(folder, 'package.json')).version, 10) >= 18;
  add(...(isModern ? ['--disable-coverage', '--allow-empty-coverage'] : ['--no-coverage', '--no-check-coverage']));
  const workers = suite.workers();
  if (workers) add(`--jobs=${workers}`);
}

/** Any other process: a child of `tap`, or a script that may turn out to hold its tests. */
function watch() {
  if (process.env.FLAKE_MONSTER_RUNNER || !isMainThread) return;
  const file = mainScript();
  if (process.env.FLAKE_MONSTER_TAP && process.env.TAP_CHILD_ID !== undefined) enterChild(file);
  /** The tests that have yet to start, by async id. @type {Map<number, any>} */
  const waiting = new Map();
  const init = (/** @type {number} */ id, /** @type {string} */ type, /** @type {number} */ _trigger, /** @type {any} */ resource) => {
    if (type.startsWith('tap.')) waiting.set(id, resource);
  };
  const before = (/** @type {number} */ id) => {
    const test = waiting.get(id)?.test;
    if (test?.started && waiting.delete(id) && test.parent && test.cb) attempt('node-tap', () => suite.claim('node-tap') && follow(test, file));
  };
  suite.lookOutFor('node-tap', enableHook({ init, before }));
}

/** @param {string} file */
function enterChild(file) {
  suite.claim('node-tap');
  if (suite.fileRank(file) === Infinity) {
    writeSync(1, 'TAP version 13\n1..0 # SKIP\n');
    process.exit(0);
  }
  suite.enter(globalThis, file);
  process.on('exit', (code) => log({ e: 'file', file, ok: !(process.exitCode ?? code) }));
}

/** @type {(test: any) => string} */
const nameOf = (test) => (test.parent.parent ? `${nameOf(test.parent)} > ${test.name}` : test.name);

/** @type {(test: any, file: string) => boolean} */
const isInWanted = (test, file) => Boolean(test.parent) && (suite.rank(file, nameOf(test)) < Infinity || isInWanted(test.parent, file));

/** The titles of each test's subtests. @type {WeakMap<object, string[]>} */
const subtests = new WeakMap();

/**
 * @param {any} test one that is about to run
 * @param {string} file
 */
function follow(test, file) {
  const [name, started] = [nameOf(test), now()];
  subtests.set(test.parent, [...(subtests.get(test.parent) ?? []), test.name]);
  if (suite.familyRank(file, name) === Infinity && !isInWanted(test.parent, file)) {
    test.cb = (/** @type {any} */ own) => own.end();
    return;
  }
  suite.begin(file, name);
  test.once('complete', (/** @type {any} */ { ok, failures }) => {
    suite.end();
    const own = failures.find((/** @type {any} */ one) => !subtests.get(test)?.includes(one.name));
    const status = ok ? 'pass' : own || failures.length === 0 ? 'fail' : 'skip';
    const timeLimitMs = own?.diag?.expired ? Number(own.diag.timeout ?? test.options.timeout ?? 0) : undefined;
    suite.report({ file, name, status, ms: now() - started, error: messageOf(own), stack: stackOf(own?.diag), timeLimitMs });
  });
}

/** @param {any} failure */
function messageOf(failure) {
  const { diff, found, wanted } = failure?.diag ?? {};
  const values = diff ?? (wanted === undefined ? undefined : `expected ${inspect(wanted)}, got ${inspect(found)}`);
  return [failure?.name ?? failure?.tapError ?? 'it did not finish', values].filter(Boolean).join('\n');
}

/** Its stacks have no `at`, and their paths start at the working directory. @param {any} diagnostic */
function stackOf(diagnostic) {
  const places = String(diagnostic?.stack ?? '').split('\n').map((frame) => /\(?([^(]+:\d+:\d+)\)?$/.exec(frame.trim())?.[1]);
  return places.map((one) => one && `at ${one.startsWith('file:') ? one : path.resolve(one)}`).join('\n');
}

module.exports = { start, watch };
