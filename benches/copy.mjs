#!/usr/bin/env node
// What the private copy costs on a project with 100,000 files in node_modules, beside `cp -al`.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { FM, folder, median, timed } from './lib.mjs';

const [PACKAGES, FOLDERS, FILES, ROUNDS, RUNS] = [2000, 5, 10, 5, 11];

const project = folder();
fs.writeFileSync(path.join(project, 'package.json'), '{}');
for (let n = 0; n < PACKAGES * FOLDERS; n++) {
  const inner = path.join(project, `node_modules/p${n % PACKAGES}/d${n}`);
  fs.mkdirSync(inner, { recursive: true });
  for (let file = 0; file < FILES; file++) fs.writeFileSync(path.join(inner, `${file}.js`), 'x'.repeat(4000));
}

/** Each run of the command notes when it started. */
function job() {
  const starts = path.join(folder(), 'starts');
  const began = Date.now() / 1000;
  const { status, stderr } = timed(FM, ['tally', '--runs', `${RUNS}`, '--cmd', `date +%s.%N >> ${starts}`], project);
  assert.equal(status, 0, stderr);
  const times = fs.readFileSync(starts, 'utf8').trim().split('\n').map(Number);
  const rewind = median(times.slice(2).map((time, index) => time - times[index + 1]));
  return { copy: times[0] - began, checkpoint: times[1] - times[0] - rewind, rewind, removal: Date.now() / 1000 - times[RUNS - 1] };
}

function link() {
  const to = path.join(folder(), 'copy');
  const { seconds } = timed('cp', ['-al', project, to], project);
  timed('rm', ['-rf', to], project);
  return seconds;
}

const rounds = Array.from({ length: ROUNDS }, () => ({ link: link(), ...job() }));
const middle = (/** @type {keyof (typeof rounds)[number]} */ step) => median(rounds.map((round) => round[step]));
for (const step of /** @type {const} */ (['link', 'copy', 'checkpoint', 'rewind', 'removal'])) {
  console.log(`${step === 'link' ? 'cp -al' : step}: ${middle(step).toFixed(2)} s`);
}
console.log(`copy against cp -al: ${(middle('copy') / middle('link')).toFixed(2)}`);
