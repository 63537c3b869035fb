#!/usr/bin/env node
// Runs `test --changed` on each of a project's last commits as if it were a pull request, and gives its cost in plain runs.
// usage: gate.mjs <folder in a clone of your own, with its dependencies> <test command> [commits, 30 by default]
// It checks each commit out, and keeps the dependencies that are installed. Whether a failure is right is for the reader.
import { execFileSync } from 'node:child_process';
import { FM, median, timed } from './lib.mjs';

/** @typedef {{ verdict: string, new: boolean, onBase: string, test: { file: string, name: string } }} Finding */

const [cwd, command, count = '30'] = process.argv.slice(2);
const git = (/** @type {string[]} */ ...args) => execFileSync('git', args, { cwd, encoding: 'utf8' }).trim();
const newest = git('rev-parse', 'HEAD');
const plain = median([1, 2, 3].map(() => timed('sh', ['-c', command], cwd).seconds));
console.log(`a plain run takes ${plain.toFixed(1)} s`);

const results = git('rev-list', '--first-parent', `--max-count=${count}`, newest).split('\n').map((commit) => {
  git('checkout', '-q', commit);
  const { status, seconds, stdout, stderr } = timed(FM, ['test', '--changed', 'HEAD^', '--seed', process.env.SEED ?? '1', '--json', '--cmd', command], cwd);
  /** @type {{ findings: Finding[], changed?: { testFiles: string[] | null } }} */
  const { findings, changed } = stdout ? JSON.parse(stdout) : { findings: [] };
  console.log(`${git('log', '-1', '--format=%h %<(50,trunc)%s')} exit ${status}, ${changed?.testFiles?.length ?? 'all'} files, ${(seconds / plain).toFixed(1)}x`);
  if (Number(status) > 1) console.log(`  ${stderr.trim().split('\n').at(-1)}`);
  for (const { verdict, test, onBase } of findings.filter((one) => one.new)) console.log(`  new ${verdict}: ${test.file} > ${test.name} (${onBase})`);
  return { status, cost: seconds / plain };
});
git('checkout', '-q', newest);
console.log(`${results.filter(({ status }) => status !== 0).length} of ${results.length} fail, at a median of ${median(results.map(({ cost }) => cost)).toFixed(1)} plain runs`);
