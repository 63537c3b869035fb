// Runs inside Jest's sandbox before each test file: retries off, tests chosen, and each start announced.
'use strict';

const sandbox = /** @type {any} */ (globalThis);
/** @type {typeof import('../suite/index.cjs') | undefined} The sandbox has its own modules, so ask outside it. */
const suite = require('vm').runInThisContext('process')[Symbol.for('flake-monster.suite')];

/** @type {(node: any) => string[]} */
const titles = (node) => (node.parent ? [...titles(node.parent), node.name] : []);

/** @param {typeof import('../suite/index.cjs')} suite */
function install(suite) {
  // With `injectGlobals: false` there are none. Jest answers this `require` itself.
  const api = sandbox.expect ? sandbox : require(String('@jest/globals'));
  const file = api.expect.getState().testPath;
  suite.enter(sandbox, file);
  if (suite.plan.isFirstRun) api.afterAll(() => suite.tellOfSandbox(() => Object.keys(require.cache)));
  if (sandbox.jasmine?.getEnv) return followJasmine2(suite, file);
  const turnedOff = (/** @type {unknown} */ count) => void (count && suite.note('retries'));
  Object.defineProperty(sandbox, Symbol.for('RETRY_TIMES'), { get: () => 0, set: turnedOff, configurable: true });

  /** @param {any} state */
  const prepare = (state) => {
    if (state.describeRetryOptions) state.describeRetryOptions = new WeakMap();
    if (!suite.plan.tests) return;
    const drop = (/** @type {any} */ node) => (node.mode = 'skip');
    suite.arrange(state.rootDescribeBlock, { file, children: (node) => node.children, title: (node) => node.name, drop });
  };
  const begin = (/** @type {any} */ test) => test && suite.begin(file, titles(test).join(' > '));

  const handlers = sandbox[Symbol.for('EVENT_HANDLERS')];
  if (handlers) {
    handlers.push((/** @type {any} */ event, /** @type {any} */ state) => {
      if (event.name === 'run_start') prepare(state);
      if (event.name === 'test_started') begin(event.test);
      if (event.name === 'test_fn_success' || event.name === 'test_fn_failure') suite.end();
    });
    return;
  }
  // Before Jest 30 the state is behind a symbol of its own, and only hooks can act on it.
  const symbol = Object.getOwnPropertySymbols(sandbox).find((one) => one.description === 'JEST_STATE_SYMBOL');
  const root = symbol && sandbox[symbol].rootDescribeBlock;
  if (!root) return;
  api.beforeAll(() => prepare(sandbox[symbol]));
  api.beforeEach(() => void begin(sandbox[symbol].currentlyRunningTest));
  api.afterEach(() => suite.end());
}

/**
 * jest-jasmine2, the default before Jest 27, can leave tests out but cannot reorder them.
 * @param {typeof import('../suite/index.cjs')} suite
 * @param {string} file
 */
function followJasmine2(suite, file) {
  const env = sandbox.jasmine.getEnv();
  const wanted = suite.plan.tests?.filter(([where]) => where === file).map(([, name]) => name.replaceAll(' > ', ' '));
  if (wanted) env.specFilter = (/** @type {any} */ spec) => wanted.includes(spec.getFullName().replaceAll(' > ', ' '));
  /** @type {string[]} */
  const blocks = [];
  env.addReporter({
    suiteStarted: (/** @type {any} */ { description }) => blocks.push(description),
    suiteDone: () => blocks.pop(),
    specStarted: (/** @type {any} */ { description }) => suite.begin(file, [...blocks, description].filter(Boolean).join(' > ')),
    specDone: () => suite.end(),
  });
}

if (suite) install(suite);
