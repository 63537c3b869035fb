// Loaded through NODE_OPTIONS into every Node process of the test command. It finds out what the
// process is, and hooks it. A hook that does not fit is reported and never breaks the suite.
'use strict';

const fs = require('node:fs');
const Module = require('node:module');
const { isMainThread } = require('node:worker_threads');
const { plan, attempt, log } = require('./host/plan.cjs');

/** Programs known by the real path of their entry script, each with the file that hooks it. */
const PROGRAMS = /** @type {[RegExp, string][]} */ ([
  [/\/vitest\/vitest\.mjs$/, 'vitest'],
  [/\/mocha\/(bin\/_?mocha(\.js)?|lib\/cli\/cli\.c?js|lib\/nodejs\/worker\.c?js)$/, 'mocha'],
  [/\/ava\/(entrypoints\/)?cli\.m?js$/, 'ava'],
  [/\/(@playwright\/test|playwright)\/cli\.js$/, 'playwright'],
]);
const TASK_RUNNERS = /\/(npm|pnpm|yarn|corepack|turbo|nx|lerna|cross-env)\/(bin|dist|lib|src)\/|\/\.yarn\/releases\//;
const LINTERS = /\/node_modules\/(eslint|xo|standard|semistandard|ts-standard|prettier|@biomejs\/biome|oxlint|jshint|tslint|dprint)\//;

function entryScript() {
  try {
    return fs.realpathSync(process.argv[1]).replaceAll('\\', '/');
  } catch {
    return '';
  }
}

/**
 * @param {string} name
 * @param {(hooks: any) => any} use
 */
function hook(name, use) {
  const runner = name === 'nodetest' ? 'node-test' : name;
  if (plan.runners && !plan.runners.includes(runner)) return undefined;
  return attempt(runner, () => use(require(`./runners/${name}.cjs`)));
}

/** Runners that a script can start through their API are caught as they load. */
function watchModules() {
  const loader = /** @type {any} */ (Module);
  const load = loader._load;
  loader._load = function (/** @type {string} */ request, /** @type {any} */ parent) {
    const loaded = load.apply(this, arguments);
    if (request === 'jest-config') return hook('jest', (jest) => jest.wrapConfig(loaded)) ?? loaded;
    if (request === 'mocha') hook('mocha', (mocha) => mocha.patch(loaded));
    if (/^\.\/lib\/(test|results)$/.test(request) && /[\\/]tape[\\/]index\.js$/.test(parent?.filename)) {
      hook('tape', (tape) => tape.patch(request, loaded));
    }
    return loaded;
  };
}

function start() {
  const script = isMainThread ? entryScript() : '';
  if (TASK_RUNNERS.test(script)) return attempt('task runner', () => require('./runners/tasks.cjs').start(script));
  const linter = !process.env.FLAKE_MONSTER_RUNNER && LINTERS.exec(script);
  if (linter) {
    log({ e: 'linter' });
    return plan.skipLinters && process.exit(0);
  }
  if (process.env.npm_lifecycle_event?.startsWith('test') && process.env.npm_package_json && !process.env.FLAKE_MONSTER_RUNNER) {
    log({ e: 'script', manifest: process.env.npm_package_json });
  }
  if (isMainThread && process.execArgv.includes('--test')) return hook('nodetest', (node) => node.startParent());

  if (plan.injected) require('./host/engine.cjs').engine();
  require('./disturb/index.cjs').eachDisturbance((disturbance) => disturbance.install?.());
  if (!plan.events) return hook('nodetest', (node) => node.watch());
  require('./suite/index.cjs').enter(globalThis);
  const program = PROGRAMS.find(([pattern]) => pattern.test(script));
  if (program) return hook(program[1], (runner) => runner.start(script));
  if (!isMainThread) hook('ava', (ava) => ava.startWorker());
  watchModules();
  hook('nodetest', (node) => node.watch());
}

exports.engine = () => require('./host/engine.cjs').engine();
if (plan.root) start();
