#!/usr/bin/env node
// The whole `test` on a generated suite of FILES files with 200 tests each: its cost in plain runs, and our own memory.
// It reads the memory from /proc, so it needs Linux.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { FM, folder, timed } from './lib.mjs';

const command = process.argv[2] ?? 'node --test';
const project = folder();
const head = "const it = globalThis.it ?? require('node:test'), assert = require('node:assert'), { add, size } = require('../src/a.js');\n";
/** One test in ten reads a file, and the rest await a function that needs no I/O. @param {unknown} _ @param {number} n */
const test = (_, n) => `it('case ${n}', async () => assert.ok(await ${n % 10 ? `add(${n}, 1)` : 'size()'}));\n`;
const source = "exports.add = async (a, b) => a + b;\nexports.size = async () => (await require('node:fs/promises').stat(__filename)).size;\n";
for (const name of ['src', 'test']) fs.mkdirSync(path.join(project, name));
fs.writeFileSync(path.join(project, 'package.json'), '{}');
fs.writeFileSync(path.join(project, 'src/a.js'), source);
for (let file = 0; file < Number(process.env.FILES ?? 100); file++) {
  fs.writeFileSync(path.join(project, `test/${file}.test.js`), head + Array.from({ length: 200 }, test).join(''));
}

const plain = timed('sh', ['-c', command], project).seconds;
const [report, began] = [path.join(folder(), 'report.json'), performance.now()];
const job = spawn(FM, ['test', '--seed', '1', '--cmd', command, '--report', report], { cwd: project, stdio: ['ignore', 'ignore', 'inherit'] });
let peak = 0;
const watch = setInterval(() => (peak = Number(fs.readFileSync(`/proc/${job.pid}/status`, 'utf8').match(/VmHWM:\s*(\d+)/)?.[1] ?? peak)), 50);
await once(job, 'exit');
clearInterval(watch);
const { explored, totalRuns } = JSON.parse(fs.readFileSync(report, 'utf8'));
const cost = (performance.now() - began) / 1000 / plain;
console.log(`${explored.inFull} of ${explored.tests} tests in full, plain ${plain.toFixed(1)} s, the whole test ${cost.toFixed(1)}x, in ${totalRuns} runs and ${(peak / 1024).toFixed(0)} MB`);
