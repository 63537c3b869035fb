// Runs inside Jest's sandbox before each test file: retries off, tests chosen, and each start announced.
'use strict';

const sandbox = /** @type {any} */ (globalThis);
/** @type {typeof import('../suite/index.cjs') | undefined} The sandbox has its own modules, so ask outside it. */
const suite = require('vm').runInThisContext('process')[Symbol.for('flake-monster.suite')];

/** @type {(node: any) => string[]} */
const titles = (node) => (node.parent ? [...titles(node.parent), node.name] : []);

/** @type {(node: any) => void} */
const makeSerial = (node) => (node.children ? node.children.forEach(makeSerial) : void (node.concurrent = false));

/** Settling ends by itself. */
const LONGEST_HOOK_MS = 2 ** 30;

/**
 * @param {any} snapshots
 * @param {string} title
 */
function forgetLastExecution(snapshots, title) {
  require(String('@jest/globals')).jest.clearAllMocks();
  for (const key of [...(snapshots?._counters?.keys() ?? [])]) if (key.startsWith(title)) snapshots._counters.delete(key);
}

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

  /** @type {WeakMap<object, { series: import('../suite/series.cjs').Series, copies: any[] }>} */
  const repeated = new WeakMap();
  /** @param {any} block */
  const addCopies = (block) => {
    block.children = block.children.flatMap((/** @type {any} */ node) => {
      if (node.children) addCopies(node);
      const series = node.children || node.mode === 'skip' ? undefined : suite.seriesOf(file, titles(node).join(' > '));
      if (!series) return [node];
      const copies = Array.from({ length: series.length }, () => ({ ...node, errors: [] }));
      for (const copy of copies) repeated.set(copy, { series, copies });
      return copies;
    });
  };
  /** @param {any} test */
  const finish = async (test) => {
    const { series, copies = [] } = repeated.get(test) ?? {};
    // An error that no assertion threw comes with another, which has the test's place.
    const [error] = [test.errors[0]].flat();
    await suite.settle();
    if (!series) return;
    suite.conclude(series, { file, name: titles(test).join(' > '), status: test.errors.length > 0 ? 'fail' : 'pass', error });
    if (series.isOver()) for (const copy of copies.slice(copies.indexOf(test) + 1)) copy.mode = 'skip';
  };
  /** @param {any} state */
  const prepare = (state) => {
    const root = state.rootDescribeBlock;
    if (state.describeRetryOptions) state.describeRetryOptions = new WeakMap();
    const drop = (/** @type {any} */ node) => (node.mode = 'skip');
    if (suite.plan.tests) suite.arrange(root, { file, children: (node) => node.children, title: (node) => node.name, drop });
    if (suite.takesTurns) makeSerial(root);
    if (suite.plan.warm) addCopies(root);
    // The last of the outermost hooks runs after all of the user's.
    const hook = { type: 'afterEach', parent: root, asyncError: new Error(), fn: () => finish(running), timeout: LONGEST_HOOK_MS };
    if (suite.plan.tries.length > 0) root.hooks.push(hook);
  };
  /** @type {any} */
  let running;
  /** @param {any} test */
  const begin = (test) => {
    if (!(running = test)) return;
    const series = repeated.get(test)?.series;
    if (series?.hasBegun()) forgetLastExecution(api.expect.getState().snapshotState, titles(test).join(' '));
    suite.begin(file, titles(test).join(' > '), series);
  };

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
