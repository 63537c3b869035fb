// Runs in Vitest's worker before each test file: retries off, tests chosen, and each start announced.
import path from 'node:path';
import { runInThisContext } from 'node:vm';

/** @type {typeof import('../suite/index.cjs') | undefined} */
const suite = runInThisContext('process')[Symbol.for('flake-monster.suite')];

/** Vitest 1 puts a nameless block in the place of the file. @type {(task: any) => string[]} */
const titles = (task) => (task && !task.filepath && (task.name || task.suite) ? [...titles(task.suite), task.name] : []);

/** @param {typeof import('vitest')} vitest */
export function install({ afterAll, afterEach, beforeAll, beforeEach, expect }) {
  if (!suite) return;
  const worker = /** @type {any} */ (globalThis).__vitest_worker__;
  const file = path.normalize(expect.getState().testPath ?? worker.filepath);
  suite.enter(globalThis, file);
  suite.useSourceMaps((id) => worker.evaluatedModules?.getModuleSourceMapById?.(id)?.map);

  /** @param {any} task */
  const plain = (task) => {
    if (task.retry) suite.note('retries');
    task.retry = 0;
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
  });
  beforeEach(({ task }) => suite.begin(file, titles(task).join(' > ')));
  afterEach(() => suite.end());
  afterAll(() => suite.tellOfSandbox(() => [...(worker.evaluatedModules?.idToModuleMap ?? worker.moduleCache ?? new Map()).keys()]));
}
