// Finds the commit that a pull request or a merge group builds on, and fetches what a shallow checkout lacks of it.
'use strict';

const { spawnSync } = require('node:child_process');

const { event, input, variable } = require('./runner.cjs');

/** A merge commit needs the first. */
const DEEPER = ['--depth=2', '--depth=100', '--unshallow'];

/** @type {(cwd: string, ...args: string[]) => { ok: boolean, text: string, error: string }} */
function git(cwd, ...args) {
  const { status, stdout, stderr, error } = spawnSync('git', args, { cwd, encoding: 'utf8' });
  return { ok: status === 0, text: stdout?.trim(), error: error?.message ?? stderr.trim() };
}

/**
 * GitHub checks out the pull request merged into the newest commit of its base, which the event's own `base.sha` can lag.
 * @type {(cwd: string, head: string) => string}
 */
function commitToCompare(cwd, head) {
  const { pull_request: request, merge_group: group } = event();
  if (variable('GITHUB_EVENT_NAME') === 'pull_request_target') {
    throw new Error("pull_request_target would run a stranger's tests with your secrets\nhelp: run this workflow on pull_request");
  }
  const base = group?.base_sha ?? request?.base?.sha;
  if (!base) throw new Error('changed is true, and this event has no base\nhelp: run it on pull_request and merge_group, or give `--changed <ref>` in args');
  // Only the commit's own text tells the parents that a shallow clone hides.
  const [header] = git(cwd, 'cat-file', 'commit', head).text.split('\n\n');
  const parents = header.match(/(?<=^parent )\w+$/gm) ?? [];
  const [merged, branch] = parents;
  return merged && branch && branch === request?.head?.sha ? merged : base;
}

/**
 * The value for `--changed`, or nothing if the job is about the whole suite.
 * @param {string} cwd
 */
function baseCommit(cwd) {
  const changed = input('changed').toLowerCase() || 'false';
  if (changed !== 'true' && changed !== 'false') throw new Error(`changed is ${changed}\nhelp: give true or false`);
  if (changed === 'false') return undefined;
  const head = git(cwd, 'rev-parse', 'HEAD');
  if (!head.ok) throw new Error(`changed is true, and git finds no commit here: ${head.error}\nhelp: check out the repository first`);
  const base = commitToCompare(cwd, head.text);
  for (const depth of DEEPER) {
    if (git(cwd, 'merge-base', base, head.text).ok) break;
    const isShallow = git(cwd, 'rev-parse', '--is-shallow-repository').text === 'true';
    const fetched = git(cwd, 'fetch', '--no-tags', '--no-recurse-submodules', ...(isShallow ? [depth] : []), 'origin', head.text, base);
    if (!fetched.ok) throw new Error(`the base commit could not be fetched: ${fetched.error}\nhelp: give actions/checkout \`fetch-depth: 0\``);
  }
  return base;
}

module.exports = { baseCommit };
