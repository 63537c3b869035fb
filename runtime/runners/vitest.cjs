// Vitest. Flags would replace the user's reporters, so this points it at a config that wraps theirs.
'use strict';

const { existsSync } = require('node:fs');
const { createRequire } = require('node:module');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const { add, escapeRegExp, take } = require('../host/argv.cjs');
const { anyPinned } = require('../host/pins.cjs');
const { attempt, plan } = require('../host/plan.cjs');
const { after } = require('../host/time.cjs');
const suite = require('../suite/index.cjs');

const CONFIG_NAMES = ['vitest', 'vite'].flatMap((tool) => ['ts', 'mts', 'cts', 'js', 'mjs', 'cjs'].map((ending) => `${tool}.config.${ending}`));

/**
 * @param {string} folder
 * @returns {string | undefined}
 */
function findConfig(folder) {
  const found = CONFIG_NAMES.map((name) => path.join(folder, name)).find((file) => existsSync(file));
  return found ?? (path.dirname(folder) === folder ? undefined : findConfig(path.dirname(folder)));
}

/** @param {import('../host/tools.cjs').Tool} tool */
function start({ folder, script }) {
  if (['list', 'bench', 'init'].includes(process.argv[2])) return;
  const local = createRequire(path.join(folder, script));
  const major = Number.parseInt(local('./package.json').version, 10);
  const vite = path.join(path.dirname(local.resolve('vite/package.json')), 'dist/node/index.js');
  if (!suite.claim('vitest')) return;
  const root = path.resolve(take(['--root', '-r'], true, [...process.argv]) ?? '.');
  const given = take(['--config', '-c'], true);
  const file = given ? path.resolve(root, given) : findConfig(root);
  take(['--watch', '-w', '--run']);
  take(['--bail'], true);
  if (Number(take(['--retry'], true))) suite.note('retries');
  add('--run', '--bail=0', `--config=${path.join(__dirname, 'vitest-config.mjs')}`);
  const isPartial = plan.files || plan.warm;
  if (isPartial) {
    take(['--coverage', '--coverage.enabled', '--passWithNoTests']);
    add('--passWithNoTests');
  }
  const workers = suite.workers();
  const threads = workers && major < 1 ? { minThreads: 1, maxThreads: workers } : undefined;
  if (workers && !threads) {
    take(['--no-file-parallelism', '--fileParallelism', '--file-parallelism']);
    take(['--maxWorkers', '--max-workers', '--minWorkers'], true);
    add(`--fileParallelism=${workers > 1}`, `--maxWorkers=${workers}`, ...(major < 4 ? ['--minWorkers=1'] : []));
    delete process.env.VITEST_MAX_WORKERS;
  }

  if (take(['--reporter'], true, [...process.argv])) add(`--reporter=${path.join(__dirname, 'vitest-reporter.mjs')}`);
  const config = async (/** @type {unknown} */ env) => {
    const { loadConfigFromFile } = await import(pathToFileURL(vite).href);
    const own = file ? (await loadConfigFromFile(env, file, root)).config : {};
    const plugin = {
      name: 'flake-monster',
      // Projects and workspace files are found from the config's own place.
      configResolved: (/** @type {any} */ resolved) => void (resolved.configFile = file),
    };
    // Vitest 0 reads the flag `--coverage.enabled=false` as true.
    const coverage = isPartial && { coverage: { ...own.test?.coverage, enabled: false } };
    const test = { ...own.test, ...coverage, ...threads, reporters: [own.test?.reporters ?? 'default', reporter].flat() };
    return { ...own, test, plugins: [...(own.plugins ?? []), plugin] };
  };
  Object.defineProperty(process, Symbol.for('flake-monster.vitest'), { value: Object.assign(config, { reporter }) });
}

class Sequencer {
  /** @param {any[]} specs */
  async sort(specs) {
    return suite.chooseFiles(specs, (spec) => path.normalize(spec.moduleId ?? spec[1]));
  }

  /** @param {unknown[]} specs */
  async shard(specs) {
    return specs;
  }
}

/** Their names. A command may run none of their files. @type {Set<string>} */
const browserProjects = new Set();

/** @param {any} project */
function prepare({ config }) {
  if (config.retry) suite.note('retries');
  config.retry = 0;
  if (!config.browser?.enabled) return void config.setupFiles.unshift(path.join(__dirname, 'vitest-setup.mts'));
  // A page cannot load our setup file.
  const titles = plan.tests?.map(([, name]) => `${escapeRegExp(name.split(' > ').at(-1) ?? '')}$`);
  if (titles) config.testNamePattern = new RegExp(titles.join('|'));
  browserProjects.add(config.name || '');
}

/** @type {Set<unknown>} */
const reported = new Set();
let ignoresUnhandledErrors = false;

/** Vitest fails what is too slow with a plain error that says this, and has no other mark for it. */
const TIME_OUT = /^(?:Test|Hook) timed out in (\d+)ms\.\nIf this is a long-running (?:test|hook), pass a timeout value/;
/** `aroundEach` and `aroundAll` have error classes of their own. */
const AROUND_HOOK_ERROR = /^AroundHook(Setup|Teardown)Error$/;

/** @param {{ errors?: { name?: string, message?: string }[], duration?: number }} [result] */
function timeLimitOf({ errors, duration } = {}) {
  const { name = '', message = '' } = errors?.[0] ?? {};
  const pattern = AROUND_HOOK_ERROR.test(name) ? /timed out after (\d+)ms/ : TIME_OUT;
  return suite.ranOut(pattern.exec(message)?.[1], duration);
}

/** @param {any} file a file's task */
function reportFile(file) {
  if (reported.has(file.id)) return;
  reported.add(file.id);
  if (browserProjects.has(file.projectName || '')) suite.note('browser');
  const where = path.normalize(file.filepath);
  const visit = (/** @type {any} */ task, /** @type {string[]} */ titles) => {
    const { state, errors, duration, retryCount } = task.result ?? {};
    const timeLimitMs = timeLimitOf(task.result);
    if (task.tasks) {
      if (errors?.length) suite.fault(where, errors[0], timeLimitMs);
      // A failed `beforeAll` marks the tests that it guards as skipped.
      if (!errors?.length || task.tasks.some((/** @type {any} */ one) => one.result?.state === 'pass')) {
        for (const child of task.tasks) visit(child, [...titles, child.name]);
      }
      return;
    }
    const status = state === 'fail' || retryCount > 0 ? 'fail' : state === 'pass' ? 'pass' : 'skip';
    if (status === 'skip' && state !== 'skip' && task.mode === 'run') return;
    const error = errors?.[0];
    // These frames, where it has them, have been through the source maps.
    const stack = error?.stacks?.map((/** @type {any} */ frame) => `at ${frame.file}:${frame.line}:${frame.column}`).join('\n');
    suite.report({ file: where, name: titles.join(' > '), status, ms: duration, error, stack, project: file.projectName, timeLimitMs });
  };
  visit(file, []);
}

/**
 * @param {any[]} files
 * @param {any[]} errors
 */
function finish(files, errors) {
  attempt('vitest', () => {
    files.forEach(reportFile);
    for (const error of errors.filter((one) => !ignoresUnhandledErrors && !reported.has(one))) {
      reported.add(error);
      suite.fault(error.VITEST_TEST_PATH, error);
    }
  });
}

/**
 * An error from a worker that is being torn down counts only if Vitest has yet to report. So it is late by as much.
 * @param {any} vitest
 * @param {number} ms
 */
function reportLate(vitest, ms) {
  let { pool } = vitest;
  const set = (/** @type {any} */ made) => {
    pool = made && { ...made, runTests: (/** @type {unknown[]} */ ...args) => made.runTests(...args).finally(() => new Promise((resolve) => after(() => resolve(undefined), ms))) };
  };
  Object.defineProperty(vitest, 'pool', { get: () => pool, set });
}

const reporter = {
  onInit: (/** @type {any} */ vitest) =>
    void attempt('vitest', () => {
      ignoresUnhandledErrors = vitest.config.dangerouslyIgnoreUnhandledErrors;
      if (plan.warm) vitest.config.snapshotOptions.updateSnapshot = 'none';
      if (plan.files) vitest.config.sequence.sequencer = Sequencer;
      if (anyPinned('teardown')) reportLate(vitest, anyPinned('teardown'));
      vitest.projects.forEach(prepare);
    }),
  onTestModuleEnd: (/** @type {any} */ module) => finish([module.task], []),
  onTestRunEnd: (/** @type {any[]} */ modules, /** @type {any[]} */ errors) => finish(modules.map((module) => module.task), errors),
  onFinished: (/** @type {any[]} */ files = [], /** @type {any[]} */ errors = []) => finish(files, errors),
};

module.exports = { start };
