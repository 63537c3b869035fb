// Calls each runner's file at the moments that its row in `src/runner/hooked/` asks for.
'use strict';

const Module = require('node:module');
const { attempt, plan } = require('../host/plan.cjs');
const { toolOf } = require('../host/tools.cjs');

/**
 * What a runner's file exports. It needs only those that its row leads to.
 * @typedef {object} RunnerFile
 * @property {(tool: import('../host/tools.cjs').Tool) => void} start one of its `programs` is starting
 * @property {() => void} startParent Node was given its `nodeFlag`
 * @property {(loaded: any, request: string) => unknown} onLoad one of its `modules` has loaded; a result replaces it
 * @property {() => void} watch any other process or thread is starting, if it `watches`
 */

/**
 * @param {import('../protocol').Hook} hook
 * @param {(runner: RunnerFile) => unknown} use
 */
const call = (hook, use) => attempt(hook.name, () => use(require(`./${hook.file}`)));

/** Hooks a process that only starts the ones with tests in them. False if this is none. */
function hookParent() {
  const hook = plan.hooks.find(({ nodeFlag }) => nodeFlag && process.execArgv.includes(nodeFlag));
  if (hook) call(hook, (runner) => runner.startParent());
  return Boolean(hook);
}

/**
 * Hooks a runner's own program. False if this is none.
 * @param {import('../host/tools.cjs').Tool} tool
 */
function hookProgram(tool) {
  const hook = plan.hooks.find(({ programs }) => programs.some((one) => one.package === tool.package && new RegExp(`^(${one.script})$`).test(tool.script)));
  if (hook) call(hook, (runner) => runner.start(tool));
  return Boolean(hook);
}

/** Runners that a script can start through their API are caught as they load. */
function watchModules() {
  const loader = /** @type {any} */ (Module);
  const load = loader._load;
  const wanted = new Map(plan.hooks.flatMap((hook) => hook.modules.map((one) => [one.request, { hook, package: one.package }])));
  loader._load = function (/** @type {string} */ request, /** @type {NodeJS.Module | undefined} */ parent) {
    const loaded = load.apply(this, arguments);
    const match = wanted.get(request);
    if (!match || attempt(match.hook.name, () => toolOf(loader._resolveFilename(request, parent)))?.package !== match.package) return loaded;
    return call(match.hook, (runner) => runner.onLoad(loaded, request)) ?? loaded;
  };
}

function watchProcess() {
  for (const hook of plan.hooks) if (hook.watches) call(hook, (runner) => runner.watch());
}

module.exports = { hookParent, hookProgram, watchModules, watchProcess };
