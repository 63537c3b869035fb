#!/usr/bin/env node
// Tries each flaky test of real-flakes.json, with three minutes for each step. Names on the command line narrow the list,
// and STEPS names some of: search (`test`, then `hunt`), why, reruns (plain ones under load, for as long as the search
// took, or RERUN_SECONDS), and fixed (`test` at the fix). A browser test is rerun by Playwright's `--repeat-each`.
// SUBJECTS is a folder that holds `<name>/before` and `<name>/after`. A missing one is fetched; install its
// dependencies as that project says, and run this again.
import fs from 'node:fs';
import path from 'node:path';
import { FM, REPOSITORY, checkout, timed, underLoad } from './lib.mjs';

/**
 * @typedef {{ name: string, repository: string, before: string, fix: string, kind: string, tests: string[], file: string, command: string, folder?: string }} Flake
 * @typedef {{ verdict: string, cause: string, test: { name: string }, polluter?: { name: string }, culprits: { file: string, line: number, phase?: string }[] }} Finding
 */

const GATING = ['flaky', 'latent', 'unexplained'];
const LIMIT_SECONDS = 180;
const steps = (process.env.STEPS ?? 'search,why,reruns,fixed').split(',');
const names = process.argv.slice(2);
/** @type {Flake[]} */
const all = JSON.parse(fs.readFileSync(path.join(REPOSITORY, 'benches/real-flakes.json'), 'utf8'));
const flakes = all.filter(({ name }) => names.length === 0 || names.includes(name));

/** @type {(flake: Flake, side: 'before' | 'after') => string} */
const folderOf = (flake, side) => checkout(`${flake.name}/${side}`, flake.repository, side === 'before' ? flake.before : flake.fix);

/** @type {(flake: Flake, side: 'before' | 'after') => boolean} */
function isInstalled(flake, side) {
  const cwd = folderOf(flake, side);
  if (fs.existsSync(path.join(cwd, 'node_modules')) || fs.existsSync(path.join(cwd, flake.folder ?? '', 'node_modules'))) return true;
  console.log(`install the dependencies of ${cwd}`);
  return false;
}

/** @type {(flake: Flake, side: 'before' | 'after') => string} */
const placeOf = (flake, side) => path.join(folderOf(flake, side), flake.folder ?? '');

/**
 * Prints a job's findings, and gives those that accuse a test of the fix. Whether one has the true cause is for the reader.
 * @type {(flake: Flake, side: 'before' | 'after', words: string[], limitSeconds?: number) => { accused: Finding[], seconds: number }}
 */
function job(flake, side, words, limitSeconds = LIMIT_SECONDS) {
  const ran = timed('timeout', ['--preserve-status', String(limitSeconds), FM, ...words, '--seed', process.env.SEED ?? '1', '--json', '--cmd', flake.command], placeOf(flake, side));
  /** @type {{ findings: Finding[], totalRuns: number }} */
  const { findings, totalRuns } = ran.stdout ? JSON.parse(ran.stdout) : { findings: [], totalRuns: 0 };
  console.log(`${flake.name} ${side}: ${words[0]} exits ${ran.status}, ${totalRuns} runs, ${ran.seconds.toFixed(0)} s`);
  if (Number(ran.status) > 1) console.log(ran.stderr.trim().split('\n').slice(-3).join('\n'));
  for (const { verdict, cause, test, culprits } of findings) {
    console.log(`  ${verdict}, ${cause}: ${test.name} ${culprits.map(({ file, line, phase }) => `${file}:${line}${phase ? `@${phase}` : ''}`).join(' ')}`);
  }
  const isOfTheFix = (/** @type {Finding} */ { test, polluter }) => flake.tests.some((title) => test.name.includes(title) || polluter?.name.includes(title));
  const accuses = (/** @type {Finding} */ { verdict, cause }) => (side === 'before' ? cause !== 'unknown' && [...GATING, 'fragile'].includes(verdict) : GATING.includes(verdict));
  return { accused: findings.filter(isOfTheFix).filter(accuses), seconds: ran.seconds };
}

/** @param {Flake} flake */
function search(flake) {
  const first = job(flake, 'before', ['test']);
  if (first.accused.length > 0 || first.seconds >= LIMIT_SECONDS) return first;
  const second = job(flake, 'before', ['hunt'], LIMIT_SECONDS - first.seconds);
  return { ...second, seconds: first.seconds + second.seconds };
}

/** @type {(flake: Flake, seconds: number) => boolean} */
function failsUnderLoad(flake, seconds) {
  for (let runs = 1, spent = 0; ; runs++) {
    const ran = timed('sh', ['-c', flake.command], placeOf(flake, 'before'));
    spent += ran.seconds;
    if (ran.status === 0 && spent < seconds) continue;
    console.log(`${flake.name} before: ${ran.status === 0 ? `${runs} reruns pass` : `rerun ${runs} fails`} under load`);
    for (const line of `${ran.stdout}${ran.stderr}`.match(/^\s*(●|FAIL|not ok) .*/gm)?.slice(0, 4) ?? []) console.log(`  ${line.trim()}`);
    return ran.status !== 0;
  }
}

/** @type {(flake: Flake, seconds: number) => boolean} */
function failsWhenRepeated(flake, seconds) {
  const repeated = `${flake.command} --repeat-each=1000 --retries=0 --reporter=list -x --global-timeout=${Math.round(seconds * 1000)}`;
  const ran = timed('sh', ['-c', repeated], placeOf(flake, 'before'));
  const countOf = (/** @type {string} */ word) => Number(new RegExp(`(\\d+) ${word}`).exec(ran.stdout)?.[1] ?? 0);
  console.log(`${flake.name} before: of its repeats, ${countOf('passed')} pass and ${countOf('failed')} fail`);
  return countOf('failed') > 0;
}

/** @type {(flake: Flake, seconds: number) => boolean} */
const failsWhenRerun = (flake, seconds) => (flake.kind === 'page' ? failsWhenRepeated(flake, seconds) : underLoad(() => failsUnderLoad(flake, seconds)));

if (flakes.flatMap((flake) => [isInstalled(flake, 'before'), isInstalled(flake, 'after')]).includes(false)) process.exit(2);
const results = flakes.map((flake) => {
  const searched = steps.includes('search') ? search(flake) : undefined;
  return {
    search: Boolean(searched?.accused.length),
    why: steps.includes('why') && job(flake, 'before', ['why', `${flake.file.split(' ')[0]}::${flake.tests[0]}`]).accused.length > 0,
    reruns: steps.includes('reruns') && failsWhenRerun(flake, searched?.seconds ?? Number(process.env.RERUN_SECONDS ?? LIMIT_SECONDS)),
    fixed: steps.includes('fixed') && job(flake, 'after', ['test']).accused.length > 0,
  };
});
for (const step of /** @type {(keyof typeof results[0])[]} */ (steps)) {
  console.log(`${step}: ${results.filter((result) => result[step]).length} of ${flakes.length} are accused`);
}
