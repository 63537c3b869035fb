#!/usr/bin/env node
// Runs the default command on each flaky test of real-flakes.json, before its fix and at it.
// SUBJECTS is a folder that holds `<name>/before` and `<name>/after`. A missing one is fetched; install its
// dependencies as that project says, and run this again. Names on the command line narrow the list.
import fs from 'node:fs';
import path from 'node:path';
import { FM, REPOSITORY, checkout, timed } from './lib.mjs';

/**
 * @typedef {{ name: string, repository: string, before: string, fix: string, kind: string, tests: string[], command: string, folder?: string }} Flake
 * @typedef {{ verdict: string, cause: string, test: { name: string }, polluter?: { name: string }, culprits: { file: string, line: number, phase?: string }[] }} Finding
 */

const GATING = ['flaky', 'latent', 'unexplained'];
const names = process.argv.slice(2);
/** @type {Flake[]} */
const all = JSON.parse(fs.readFileSync(path.join(REPOSITORY, 'benches/real-flakes.json'), 'utf8'));
const flakes = all.filter(({ name }) => names.length === 0 || names.includes(name));

/** @type {(flake: Flake, side: 'before' | 'after') => string} */
const folderOf = (flake, side) => checkout(`${flake.name}/${side}`, flake.repository, side === 'before' ? flake.before : flake.fix);

/** @type {(flake: Flake, side: 'before' | 'after') => boolean} */
function isInstalled(flake, side) {
  const cwd = folderOf(flake, side);
  if (fs.existsSync(path.join(cwd, 'node_modules'))) return true;
  console.log(`install the dependencies of ${cwd}`);
  return false;
}

/**
 * The gating findings. Only `hunt` varies randomness, so that is the default command for such a flake.
 * @type {(flake: Flake, side: 'before' | 'after') => Finding[]}
 */
function gating(flake, side) {
  const job = flake.kind === 'random' ? 'hunt' : 'test';
  const ran = timed(FM, [job, '--seed', process.env.SEED ?? '1', '--json', '--cmd', flake.command], path.join(folderOf(flake, side), flake.folder ?? ''));
  /** @type {{ findings: Finding[], totalRuns: number }} */
  const { findings, totalRuns } = ran.stdout ? JSON.parse(ran.stdout) : { findings: [], totalRuns: 0 };
  console.log(`${flake.name} ${side}: ${job} exits ${ran.status}, ${totalRuns} runs, ${ran.seconds.toFixed(0)} s`);
  if (Number(ran.status) > 1) console.log(ran.stderr.trim().split('\n').slice(-3).join('\n'));
  for (const { verdict, cause, test, culprits } of findings) {
    console.log(`  ${verdict}, ${cause}: ${test.name} ${culprits.map(({ file, line, phase }) => `${file}:${line}${phase ? `@${phase}` : ''}`).join(' ')}`);
  }
  return findings.filter(({ verdict }) => GATING.includes(verdict));
}

if (flakes.flatMap((flake) => [isInstalled(flake, 'before'), isInstalled(flake, 'after')]).includes(false)) process.exit(2);
const results = flakes.map((flake) => {
  const isFixed = (/** @type {Finding} */ { test, polluter }) => flake.tests.some((title) => test.name.endsWith(title) || polluter?.name.endsWith(title));
  const [before, after] = [gating(flake, 'before'), gating(flake, 'after')];
  return { found: before.some(isFixed), stays: after.some(isFixed), gates: after.length > 0 };
});
const count = (/** @type {'found' | 'stays' | 'gates'} */ key) => results.filter((result) => result[key]).length;
console.log(`found ${count('found')} of ${flakes.length}; after the fix, ${count('stays')} of those tests and ${count('gates')} files still gate`);
