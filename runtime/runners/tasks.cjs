// Programs that run other packages' scripts. Their caches are turned off through the environment
// (`src/runner/home.rs`); going on past a failing package takes a flag.
'use strict';

const { add, take } = require('../host/argv.cjs');
const { plan } = require('../host/plan.cjs');

/** Any other word names a task. */
const TURBO_COMMANDS = 'bin boundaries completion daemon devtools docs gen generate info link login logout ls prune query scan telemetry unlink watch'.split(' ');

/** @param {import('../host/tools.cjs').Tool} tool */
function start(tool) {
  if (!plan.events || process.env.FLAKE_MONSTER_RUNNER) return;
  const words = process.argv.slice(2);
  if (tool.package === 'turbo' && !TURBO_COMMANDS.includes(words[0])) {
    take(['--continue', '--remote-only', '--force', '--no-cache']);
    take(['--env-mode', '--cache', '--cache-dir'], true);
    add('--continue', '--env-mode=loose');
  }
  if (tool.package === 'pnpm' && words.some((word) => /^(-r|--recursive|--filter|-F)/.test(word))) process.argv.splice(2, 0, '--no-bail');
  if (tool.package === 'lerna' && words[0] === 'run') add('--no-bail');
}

module.exports = { start };
