// Playwright Test. The same file is the reporter that it adds beside the user's.
'use strict';

const path = require('node:path');
const { add, escapeRegExp, take } = require('../host/argv.cjs');
const { attempt, plan } = require('../host/plan.cjs');
const suite = require('../suite/index.cjs');

/** @param {import('../host/tools.cjs').Tool} tool */
function start(tool) {
  if (!tool.script.endsWith('cli.js')) return void (process.env.FLAKE_MONSTER_RUNNER === 'playwright' && require('./playwright-worker.cjs').start(tool));
  if (process.argv[2] !== 'test' || process.argv.includes('--list') || !suite.claim('playwright')) return;
  suite.note('browser');
  Object.assign(process.env, { PW_TEST_REPORTER: __filename, PLAYWRIGHT_HTML_OPEN: 'never' });
  if (Number(take(['--retries'], true))) suite.note('retries');
  take(['-x', '--ui']);
  add('--retries=0', '--max-failures=0');
  // Tracing slows a page, so a control has it too.
  const isTraced = plan.tries.length > 0 || plan.isAtTheEdges;
  if (isTraced) take(['--trace'], true);
  if (isTraced) add(`--trace=${plan.warm ? 'off' : 'retain-on-failure'}`);
  const workers = suite.workers();
  if (workers) add(`--workers=${workers}`);
  if (!plan.files) return;
  // Before any flag that takes a list.
  process.argv.splice(3, 0, ...plan.files.map((file) => `${escapeRegExp(file)}$`));
  // It would share out the chosen tests again, and its config may name a shard too.
  take(['--shard'], true);
  add('--pass-with-no-tests', '--shard=1/1');
  if (plan.tests) add(`--grep= (${plan.tests.map(([, name]) => escapeRegExp(name.split(' > ').at(-1) ?? '')).join('|')})( @\\S+)*$`);
}

/** @param {any} test */
function identify(test) {
  const titles = [test.title];
  let block = test.parent;
  for (; block.type ? block.type === 'describe' : block.parent?.location; block = block.parent) titles.unshift(block.title);
  return { file: path.normalize(block.location.file), name: titles.filter(Boolean).join(' > '), project: block.project().name };
}

class Reporter {
  printsToStdio() {
    return false;
  }

  /**
   * @param {unknown} _config
   * @param {any} root
   */
  onBegin(_config, root) {
    attempt('playwright', () => {
      for (const test of root.allTests().filter((/** @type {any} */ one) => one.retries > 0)) {
        suite.note('retries');
        test.retries = 0;
      }
    });
  }

  /**
   * @param {any} test
   * @param {any} result
   */
  onTestEnd(test, result) {
    // `describe.configure` can still retry, so only the first attempt counts.
    if (result.retry > 0 || result.status === 'interrupted') return;
    if (result.status === 'skipped' && test.expectedStatus !== 'skipped') return;
    attempt('playwright', () => {
      const status = result.status === 'skipped' ? 'skip' : result.status === test.expectedStatus ? 'pass' : 'fail';
      const timeLimitMs = result.status === 'timedOut' ? test.timeout : undefined;
      const recording = result.attachments.find((/** @type {any} */ one) => one.name === 'trace')?.path;
      suite.report({ ...identify(test), status, timeLimitMs, recording, ms: result.duration, error: result.error ?? `expected it to be ${test.expectedStatus}` });
    });
  }

  /** @param {any} error */
  onError(error) {
    suite.fault(error.location?.file, error);
  }
}

module.exports = Object.assign(Reporter, { start });
