#!/usr/bin/env node
// pytest under `hunt`: the runs that it takes to name one polluter among 500 tests, and what the plugin adds to a run.
// With `dataset [names]`, it hunts in the packages of pytest-packages.json instead, whose labels are from the International
// Dataset of Flaky Tests (University of Illinois). PYTHON names an interpreter with pytest.
import fs from 'node:fs';
import path from 'node:path';
import { FM, REPOSITORY, checkout, folder, median, timed } from './lib.mjs';

/** @typedef {{ verdict: string, cause: string, test: { file: string, name: string }, polluter?: { name: string }, needs?: { name: string } }} Finding */

const PYTHON = process.env.PYTHON ?? path.join(REPOSITORY, 'tests/tools/.venv/bin/python');
const COMMAND = `${PYTHON} -m pytest -p no:randomly`;
delete process.env.PYTHONDONTWRITEBYTECODE;

/** @type {(words: string[], cwd: string) => { findings: Finding[], totalRuns: number, runs: { durationMs: number }[] }} */
function job(words, cwd) {
  const ran = timed(FM, [...words, '--seed', '1', '--json', '--cmd', COMMAND], cwd);
  if (!ran.stdout) throw new Error(ran.stderr);
  return JSON.parse(ran.stdout);
}

/** @type {(polluter: number, victim: number) => string} */
function suiteOf500(polluter, victim) {
  const cwd = folder();
  const body = (/** @type {number} */ n) => (n === polluter ? 'state.seen.append(1)' : n === victim ? 'assert not state.seen' : `assert ${n} + 1`);
  fs.writeFileSync(path.join(cwd, 'state.py'), 'seen = []\n');
  for (let file = 0; file < 25; file++) {
    const tests = Array.from({ length: 20 }, (_, at) => 20 * file + at).map((n) => `def test_${n}():\n    ${body(n)}\n`);
    fs.writeFileSync(path.join(cwd, `test_${String(file).padStart(2, '0')}.py`), `import state\n${tests.join('')}`);
  }
  return cwd;
}

function generated() {
  for (const [polluter, victim] of [[337, 0], [161, 499]]) {
    const { findings, totalRuns } = job(['hunt', '--dimensions', 'order'], suiteOf500(polluter, victim));
    console.log(`polluter ${polluter} of test ${victim}: ${findings[0]?.polluter?.name} is named, in ${totalRuns} runs`);
  }
  const cwd = suiteOf500(-1, -1);
  const rounds = Array.from({ length: 5 }, () => {
    const plain = median(Array.from({ length: 5 }, () => timed('sh', ['-c', COMMAND], cwd).seconds));
    return median(job(['tally', '--runs', '6'], cwd).runs.slice(1).map(({ durationMs }) => durationMs / 1000)) / plain;
  });
  console.log(`a run under the plugin takes ${median(rounds).toFixed(2)} plain ones (rounds: ${rounds.map((ratio) => ratio.toFixed(2))})`);
}

function dataset() {
  /** @type {{ repository: string, commit: string, tests: string[] }[]} */
  const packages = JSON.parse(fs.readFileSync(path.join(REPOSITORY, 'benches/pytest-packages.json'), 'utf8'));
  const names = process.argv.slice(3);
  for (const { repository, commit, tests } of packages.filter((one) => names.length === 0 || names.includes(path.basename(one.repository)))) {
    const cwd = checkout(path.basename(repository), repository, commit);
    const { findings, totalRuns } = job(['hunt', '--thorough', '--dimensions', 'order'], cwd);
    console.log(`${repository}: ${totalRuns} runs, ${findings.filter(({ cause }) => cause === 'order').length} tests depend on order`);
    for (const title of tests) {
      const found = findings.find(({ test }) => `${test.file}::${test.name}` === title);
      console.log(`  ${title}: ${found ? `${found.verdict}, ${found.cause}, ${(found.polluter ?? found.needs)?.name ?? 'no other test named'}` : 'missed'}`);
    }
  }
}

if (process.argv[2] === 'dataset') dataset();
else generated();
