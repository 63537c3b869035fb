#!/usr/bin/env node
// Runs `test --changed` on each of a project's commits as if it were a pull request, and gives its cost in plain runs of that commit.
// usage: gate.mjs <folder in a clone of your own, with its dependencies> <test command> <commits, such as main~30..main> [options of test]
// It checks each commit out, and then runs the command in INSTALL, if there is one. Whether a failure is right is for the reader.
import { execFileSync, execSync } from 'node:child_process';
import { FM, median, timed } from './lib.mjs';

/** @typedef {{ verdict: string, new: boolean, onBase: string, test: { file: string, name: string } }} Finding */

const [cwd, command, commits, ...options] = process.argv.slice(2);
const git = (/** @type {string[]} */ ...args) => execFileSync('git', args, { cwd, encoding: 'utf8' }).trim();
const start = git('rev-parse', 'HEAD');

const results = git('rev-list', '--first-parent', commits).split('\n').map((commit) => {
  git('checkout', '-q', commit);
  if (process.env.INSTALL) execSync(process.env.INSTALL, { cwd });
  const { status, seconds, stdout, stderr } = timed(FM, ['test', '--changed', 'HEAD^', '--seed', process.env.SEED ?? '1', '--json', '--cmd', command, ...options], cwd);
  /** @type {{ findings: Finding[], totalRuns?: number, changed?: { testFiles: string[] | null } }} */
  const { findings, totalRuns, changed } = stdout ? JSON.parse(stdout) : { findings: [] };
  const cost = totalRuns === 0 ? 0 : seconds / timed('sh', ['-c', command], cwd).seconds;
  const files = changed?.testFiles?.length ?? 'all';
  console.log(`${git('log', '-1', '--format=%h %<(50,trunc)%s')} exit ${status}, ${files} files, ${seconds.toFixed(0)} s, ${cost.toFixed(1)}x, ${findings.length} findings`);
  if (Number(status) > 1) console.log(`  ${stderr.trim().split('\n').at(-1)}`);
  for (const { verdict, test, onBase } of findings.filter((one) => one.new)) console.log(`  new ${verdict}: ${test.file} > ${test.name} (${onBase})`);
  return { status, cost };
});
git('checkout', '-q', start);
console.log(`${results.filter(({ status }) => status !== 0).length} of ${results.length} fail, at a median of ${median(results.map(({ cost }) => cost)).toFixed(1)} plain runs`);
