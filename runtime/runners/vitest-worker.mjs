// Runs in Vitest's worker before each test file: retries off, tests chosen, and each start announced.
import path from 'node:path';
import { runInThisContext } from 'node:vm';

/** @type {typeof import('../suite/index.cjs') | undefined} */
const suite = runInThisContext('process')[Symbol.for('flake-monster.suite')];

/** Vitest 1 puts a nameless block in the place of the file. @type {(task: any) => string[]} */
const titles = (task) => (task && !task.filepath && (task.name || task.suite) ? [...titles(task.suite), task.name] : []);

/** @param {typeof import('vitest')} vitest */
export function install({ afterAll, afterEach, beforeAll, beforeEach, expect, vi }) {
  if (!suite) return;
  const worker = /** @type {any} */ (globalThis).__vitest_worker__;
  const file = path.normalize(expect.getState().testPath ?? worker.filepath);
  suite.enter(globalThis, file);
  suite.useSourceMaps((id) => worker.evaluatedModules?.getModuleSourceMapById?.(id)?.map);

  /** @type {WeakMap<object, import('../suite/series.cjs').Series>} */
  const repeated = new WeakMap();
  /** @param {any} task */
  const repeat = (task) => {
    task.tasks?.forEach(repeat);
    const series = task.tasks ? undefined : suite.seriesOf(file, titles(task).join(' > '));
    if (series) repeated.set(task, series);
    if (series) task.repeats = series.length - 1;
  };
  /** A failure would stay with the task, through all its later executions. @param {any} task */
  const finish = async (task) => {
    const [series, error] = [repeated.get(task), task.result.errors?.[0]];
    await suite.settle();
    if (!series) return;
    suite.conclude(series, { file, name: titles(task).join(' > '), status: Boolean(error) === Boolean(task.fails) ? 'pass' : 'fail', error });
    Object.assign(task.result, { state: 'pass', errors: undefined });
  };

  /** @param {any} task */
  const plain = (task) => {
    if (task.retry) suite.note('retries');
    task.retry = 0;
    if (suite.takesTurns) task.concurrent = false;
    if (suite.plan.ordered) task.shuffle = false;
    task.tasks?.forEach(plain);
  };
  beforeAll(function () {
    // Which argument holds the file's task varies with the version.
    const root = /** @type {any[]} */ ([...arguments]).find((argument) => argument?.tasks);
    if (!root) return;
    plain(root);
    const drop = (/** @type {any} */ task) => (task.mode = 'skip');
    if (suite.plan.tests) suite.arrange(root, { file, children: (task) => task.tasks, title: (task) => task.name, drop });
    if (suite.plan.warm) repeat(root);
  });
  beforeEach(({ task, onTestFinished, skip }) => {
    const series = typeof onTestFinished === 'function' ? repeated.get(task) : undefined;
    if (series?.isOver()) skip();
    if (series?.hasBegun()) vi.clearAllMocks();
    suite.begin(file, titles(task).join(' > '), series);
    if (suite.plan.tries.length > 0) onTestFinished?.(() => finish(task), 0);
  });
  afterEach(() => suite.end());
  afterAll(() => suite.leave(file));
  afterAll(() => suite.tellOfSandbox(() => [...(worker.evaluatedModules?.idToModuleMap ?? worker.moduleCache ?? new Map()).keys()]));
}
