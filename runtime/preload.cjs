// Loaded through NODE_OPTIONS into every Node process of the test command. It finds out what the
// process is, and hooks it. A hook that does not fit is reported and never breaks the suite.
'use strict';

const { isMainThread } = require('node:worker_threads');
const { plan, attempt, log } = require('./host/plan.cjs');
const { toolOf } = require('./host/tools.cjs');
const runners = require('./runners/index.cjs');

const TASK_RUNNERS = ['npm', 'pnpm', 'yarn', 'corepack', 'turbo', 'nx', 'lerna', 'cross-env'];
const LINTERS = ['eslint', 'xo', 'standard', 'semistandard', 'ts-standard', 'prettier', '@biomejs/biome', 'oxlint', 'jshint', 'tslint', 'dprint'];

/** Absent in a process that runs none of the user's code. @type {typeof import('./guard/outside.cjs') | undefined} */
let outside;

/** Node takes any name, and falls back on English if it has no data for it. */
function tellOfLocale() {
  const [language] = String(plan.locale).split(/[-_.@]/);
  if (language.length > 1 && language !== 'POSIX' && Intl.DateTimeFormat.supportedLocalesOf(language).length === 0) log({ e: 'unknown_locale' });
}

function start() {
  const tool = isMainThread ? toolOf(process.argv[1]) : undefined;
  if (plan.events) attempt('the guard of shared files', () => require('./guard/writes.cjs').install((what, below) => outside?.reachIfTests(what, below)));
  // Nx starts a runner through its API, in a process of its own.
  if (tool && TASK_RUNNERS.includes(tool.package) && !tool.script.endsWith('/run-executor.js')) return attempt('task runner', () => require('./runners/tasks.cjs').start(tool));
  if (tool && LINTERS.includes(tool.package) && !process.env.FLAKE_MONSTER_RUNNER) {
    log({ e: 'linter' });
    return plan.skipLinters && process.exit(0);
  }
  if (process.env.npm_lifecycle_event?.startsWith('test') && process.env.npm_package_json && !process.env.FLAKE_MONSTER_RUNNER) {
    log({ e: 'script', manifest: process.env.npm_package_json });
  }
  if (isMainThread && runners.hookParent()) return;

  attempt('node:assert', require('./host/assert.cjs').install);
  if (plan.events) outside = require('./guard/outside.cjs');
  attempt('what the tests reach', () => outside?.install(Boolean(tool)));
  if (plan.tries.length > 0) require('./host/executions.cjs').inherit();
  if (plan.injected) require('./host/engine.cjs').engine();
  require('./disturb/index.cjs').eachDisturbance((disturbance) => disturbance.install?.());
  if (plan.locale) attempt('the locale', tellOfLocale);
  if (plan.isFirstRun) process.on('exit', () => attempt('the list of loaded files', require('./host/loaded.cjs').tellOfProcess));
  if (plan.events || plan.isAtTheEdges) {
    require('./suite/index.cjs').enter(globalThis);
    if (tool && runners.hookProgram(tool)) return;
    runners.watchModules();
  }
  runners.watchProcess();
}

exports.engine = () => require('./host/engine.cjs').engine();
if (plan.root && !require('./host/bun.cjs').isBun) start();
