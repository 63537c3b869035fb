#!/usr/bin/env node
// What a whole `test` costs on real suites, in plain runs of the same suite. Each argument is `folder=command`, with
// dependencies installed. With LOAD set, each accused test is then run that many times, undisturbed, under load.
import { FM, median, timed, underLoad } from './lib.mjs';

/** @typedef {{ verdict: string, marginMs?: number, test: { file: string, name: string }, culprits: { file: string, line: number, phase?: string }[] }} Finding */

/** @type {(cwd: string, command: string, accused: Finding[]) => void} */
function countOwnFailures(cwd, command, accused) {
  const only = accused.flatMap(({ test }) => ['--only', `${test.file}::${test.name}`]);
  const ran = underLoad(() => timed(FM, ['tally', '--runs', String(process.env.LOAD), '--json', '--cmd', command, ...only], cwd));
  const { findings } = JSON.parse(ran.stdout);
  console.log(`  under load, ${findings.length} of ${accused.length} fail by themselves`);
  for (const { test, trigger } of findings) console.log(`    ${trigger.failures}/${trigger.runs}: ${test.name}`);
}

const costs = process.argv.slice(2).map((subject) => {
  const [cwd, command] = subject.split(/=(.*)/);
  const plainRun = () => timed('sh', ['-c', command], cwd).seconds;
  const before = [plainRun(), plainRun()];
  const whole = timed(FM, ['test', '--seed', process.env.SEED ?? '1', '--json', '--cmd', command], cwd);
  const plain = median([...before, plainRun()]);
  if (!whole.stdout) throw new Error(whole.stderr);
  /** @type {{ totalRuns: number, analysis: { totalTests: number }, findings: Finding[] }} */
  const { totalRuns, analysis, findings } = JSON.parse(whole.stdout);
  const cost = whole.seconds / plain;
  console.log(`${cwd}: ${analysis.totalTests} tests, plain ${plain.toFixed(1)} s, the whole test ${cost.toFixed(1)}x, in ${totalRuns} runs`);
  for (const { verdict, test, culprits, marginMs } of findings) {
    console.log(`  ${verdict}${marginMs ? ` at ${marginMs} ms` : ''}: ${test.name} ${culprits.map(({ file, line, phase }) => `${file}:${line}${phase ? `@${phase}` : ''}`).join(' ')}`);
  }
  const accused = findings.filter(({ verdict }) => ['flaky', 'latent'].includes(verdict));
  if (process.env.LOAD && accused.length > 0) countOwnFailures(cwd, command, accused);
  return cost;
});
console.log(`median ${median(costs).toFixed(1)}x, worst ${Math.max(...costs).toFixed(1)}x`);
