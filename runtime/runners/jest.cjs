// Jest. Flags would replace the user's reporters and setup files, so this edits the resolved config.
// The same file is the reporter that it adds.
'use strict';

const path = require('node:path');
const { escapeRegExp } = require('../host/argv.cjs');
const { attempt, plan } = require('../host/plan.cjs');
const suite = require('../suite/index.cjs');

/** @param {any} config the `jest-config` module */
function onLoad(config) {
  if (!config.readConfigs) throw new Error('jest-config has no readConfigs');
  const hook = (/** @type {any} */ resolved) => (!resolved.globalConfig.listTests && attempt('jest', () => suite.claim('jest') && adjust(resolved))) || resolved;
  const readConfigs = (/** @type {unknown[]} */ ...args) => {
    // It gives a promise from Jest 25 on.
    const resolved = config.readConfigs(...args);
    return resolved.then ? resolved.then(hook) : hook(resolved);
  };
  return { ...config, __esModule: true, readConfigs };
}

/** @param {any} resolved */
function adjust(resolved) {
  const globalConfig = { ...resolved.globalConfig, watch: false, watchAll: false, bail: 0 };
  globalConfig.reporters = [...(globalConfig.reporters ?? [['default', {}]]), [__filename, {}]];
  if (plan.files) {
    Object.assign(globalConfig, { passWithNoTests: true, coverageThreshold: undefined, testSequencer: path.join(__dirname, 'jest-sequencer.cjs') });
  }
  if (plan.ordered || plan.warm) globalConfig.randomize = false;
  if (plan.warm) Object.assign(globalConfig, { updateSnapshot: 'none', collectCoverage: false, forceExit: true });
  const workers = suite.workers();
  if (workers) Object.assign(globalConfig, { maxWorkers: workers, runInBand: workers === 1, detectOpenHandles: false });
  // Without a memory limit, Jest runs quick files in band whatever the worker count.
  if (workers) globalConfig.workerIdleMemoryLimit = workers > 1 ? 2 ** 40 : undefined;
  const configs = resolved.configs.map((/** @type {any} */ project) => ({
    ...project,
    ...((plan.ordered || plan.warm) && { randomize: false }),
    // A project that transforms its dependencies too may take our setup file for an asset.
    transformIgnorePatterns: [...project.transformIgnorePatterns, escapeRegExp(__dirname)],
    setupFiles: [path.join(__dirname, 'jest-early.cjs'), ...project.setupFiles],
    setupFilesAfterEnv: [path.join(__dirname, 'jest-setup.cjs'), ...project.setupFilesAfterEnv],
  }));
  return { ...resolved, globalConfig, configs };
}

/** Jest fails a test that is too slow by throwing this bare string, and has no other mark for it. */
const TIME_OUT = /^(?:Error: )?thrown: "Exceeded timeout of (\d+) ms for a (test|hook)\b.*\n(?:Add a timeout value|Use jest\.setTimeout)/;

/** The same from jest-jasmine2, which was the default before Jest 27. */
const OLD_TIME_OUT = /^(?:Error: )?(?:: )?Timeout - Async callback was not invoked within the (\d+) ?ms timeout specified by jest\.setTimeout/;

/**
 * @param {string | undefined} failure
 * @param {number | null} [testMs]
 */
function timeLimitOf(failure, testMs) {
  const [, limit, what] = TIME_OUT.exec(failure ?? '') ?? OLD_TIME_OUT.exec(failure ?? '') ?? [];
  // A test's duration leaves out `beforeAll`.
  return suite.ranOut(limit, what === 'test' ? testMs : undefined);
}

class Reporter {
  /** @param {any} globalConfig */
  constructor(globalConfig) {
    this.globalConfig = globalConfig;
  }

  /**
   * A test that fails may leave a server open, and Jest would wait for it.
   * @param {unknown} _contexts
   * @param {{ numFailedTestSuites: number }} results
   */
  onRunComplete(_contexts, results) {
    if (results.numFailedTestSuites > 0) Reflect.set(this.globalConfig, 'forceExit', true);
  }

  /**
   * @param {any} test
   * @param {any} result
   */
  onTestResult(test, result) {
    attempt('jest', () => {
      const file = result.testFilePath;
      const crash = result.testExecError;
      if (crash) suite.fault(file, crash.message || result.failureMessage, timeLimitOf(crash.stack));
      for (const one of result.testResults) {
        const failed = one.status === 'failed' || one.invocations > 1;
        const error = one.failureMessages[0]?.split(/\n\s+at /)[0] ?? 'it passed only on a retry';
        const status = failed ? 'fail' : one.status === 'passed' ? 'pass' : 'skip';
        const { displayName } = test.context.config;
        const project = displayName?.name ?? displayName;
        const timeLimitMs = timeLimitOf(one.failureMessages[0], one.duration);
        suite.report({ file, name: [...one.ancestorTitles, one.title].join(' > '), status, ms: one.duration, error, stack: one.failureMessages[0], project, timeLimitMs });
      }
    });
  }
}

module.exports = Object.assign(Reporter, { onLoad });
