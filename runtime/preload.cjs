// Loaded through NODE_OPTIONS into every Node process of the test command. It finds out what the
// process is, and hooks it. A hook that does not fit is reported and never breaks the suite.
'use strict';

const fs = require('node:fs');
const { isMainThread } = require('node:worker_threads');
const { plan, attempt, log } = require('./host/plan.cjs');
const runners = require('./runners/index.cjs');

const TASK_RUNNERS = /\/(npm|pnpm|yarn|corepack|turbo|nx|lerna|cross-env)\/(bin|dist|lib|src)\/|\/\.yarn\/releases\//;
const LINTERS = /\/node_modules\/(eslint|xo|standard|semistandard|ts-standard|prettier|@biomejs\/biome|oxlint|jshint|tslint|dprint)\//;

function entryScript() {
  try {
    return fs.realpathSync(process.argv[1]).replaceAll('\\', '/');
  } catch {
    return '';
  }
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
  if (isMainThread && runners.hookParent()) return;

  if (plan.injected) require('./host/engine.cjs').engine();
  require('./disturb/index.cjs').eachDisturbance((disturbance) => disturbance.install?.());
  if (plan.events) {
    require('./suite/index.cjs').enter(globalThis);
    if (runners.hookProgram(script)) return;
    runners.watchModules();
  }
  runners.watchProcess();
}

exports.engine = () => require('./host/engine.cjs').engine();
if (plan.root) start();
