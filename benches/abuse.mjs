#!/usr/bin/env node
// Hard cases that must lose nothing (`tree`, `saves`, `kills`, `flood`), and what that costs (`speed`).
// Arguments narrow the list.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { BASELINE, FM, REPOSITORY, digest, folder, median, published, timed, weighed } from './lib.mjs';

/** Injects into every dependency of the test tools, and restores by text alone. */
function tree() {
  const cwd = folder(path.join(REPOSITORY, 'tests/tools/node_modules'));
  fs.writeFileSync(path.join(cwd, 'package.json'), '{}');
  const before = digest(cwd);
  for (const journal of [true, false]) {
    const injected = weighed(FM, ['inject', '--mode', 'hardcore', '**/*', '**/dist/**', '**/build/**', ...(journal ? ['**/node_modules/**'] : [])], cwd);
    assert.equal(injected.status, 0, injected.stderr);
    if (!journal) fs.rmSync(path.join(cwd, '.flake-monster'), { recursive: true });
    assert.equal(timed(FM, ['restore'], cwd).status, 0);
    const skipped = injected.stderr.split('\n').filter((line) => line.startsWith('skipped'));
    console.log(`tree, ${journal ? 'with' : 'without'} the journal: ${injected.stdout.split('\n')[0]}, ${injected.seconds.toFixed(0)} s, ${skipped.length} skipped`);
    skipped.slice(0, 10).forEach((line) => console.log(`  ${line}`));
    assert.equal(digest(cwd), before);
  }
}

/** Saves a numbered line into one file after another, each time in the next of the ways that editors have. */
class Editor {
  saves = 0;

  /** @param {number} files */
  constructor(files) {
    this.cwd = folder();
    // With a browser driver among the dependencies, `test` rewrites every file for every run.
    fs.writeFileSync(path.join(this.cwd, 'package.json'), '{"devDependencies":{"playwright":"*"}}');
    /** What each file must hold once the delays are out. */
    this.texts = Array.from({ length: files }, (_, n) => `async function f() {\n  await g(${n});\n}\n`);
    this.texts.forEach((text, n) => fs.writeFileSync(path.join(this.cwd, `${n}.js`), text));
  }

  async save() {
    const n = Math.floor(Math.random() * this.texts.length);
    const [file, line] = [path.join(this.cwd, `${n}.js`), `// save ${this.saves}\n`];
    this.texts[n] += line;
    const way = this.saves++ % 6;
    if (way === 0) {
      fs.appendFileSync(file, line);
    } else if (way === 2) {
      fs.writeFileSync(file, fs.readFileSync(file, 'utf8') + line);
    } else if (way === 4) {
      const opened = fs.openSync(file, 'a');
      await sleep(2);
      fs.writeSync(opened, line);
      fs.closeSync(opened);
    } else {
      fs.writeFileSync(`${file}~`, fs.readFileSync(file, 'utf8') + line);
      fs.renameSync(`${file}~`, file);
    }
  }

  /**
   * Saves for as long as a command runs.
   * @param {string[]} args
   * @param {number} pause milliseconds between saves
   * @param {number} [killAfter] milliseconds
   * @returns {Promise<boolean>} whether a kill ended the command
   */
  async saveDuring(args, pause, killAfter) {
    const child = spawn(FM, args, { cwd: this.cwd, stdio: 'ignore' });
    const timer = killAfter === undefined ? undefined : setTimeout(() => child.kill('SIGKILL'), killAfter);
    while (child.exitCode === null && child.signalCode === null) {
      await this.save();
      await sleep(pause);
    }
    clearTimeout(timer);
    return child.signalCode !== null;
  }

  /** Restores, and demands every save in its file, in order, with nothing else in the file or beside it. */
  check() {
    const restored = timed(FM, ['restore'], this.cwd);
    assert.equal(restored.status, 0, restored.stderr);
    this.texts.forEach((text, n) => assert.equal(fs.readFileSync(path.join(this.cwd, `${n}.js`), 'utf8'), text));
    assert.deepEqual(fs.readdirSync(this.cwd).filter((name) => !/^(\d+\.js|package\.json|\.flake-monster)$/.test(name)), []);
    assert(!fs.existsSync(path.join(this.cwd, '.flake-monster/kept')));
  }
}

const COMMANDS = [['inject'], ['restore'], ['test', '--in-place', '--runs', '2', '--cmd', 'true']];

/** 10,000 saves into 400 files while `inject`, `restore` and `test` run. Half are in place, and half by rename. */
async function saves() {
  const editor = new Editor(400);
  let rounds = 0;
  for (; editor.saves < 10_000; rounds++) {
    for (const args of COMMANDS) await editor.saveDuring(args, 1);
    editor.check();
  }
  console.log(`saves: ${editor.saves}, during ${rounds} rounds of inject, restore and test; nothing was lost`);
}

/** SIGKILL at a random moment of `inject`, `restore`, `test` or the repair after one, while 40 files are being saved. */
async function kills() {
  const editor = new Editor(40);
  const lengths = COMMANDS.map((args) => timed(FM, args, editor.cwd).seconds * 1000);
  let [killed, journals, midSwap] = [0, 0, 0];
  while (killed < 1000) {
    const which = Math.floor(Math.random() * COMMANDS.length);
    if (COMMANDS[which][0] === 'restore') timed(FM, ['inject'], editor.cwd);
    if (!(await editor.saveDuring(COMMANDS[which], 4, Math.random() * lengths[which]))) continue;
    killed++;
    journals += Number(fs.existsSync(path.join(editor.cwd, '.flake-monster/journal')));
    midSwap += Number(fs.readdirSync(editor.cwd).some((name) => name.startsWith('.flake-monster-')));
    if (killed % 3 === 0) editor.check();
  }
  editor.check();
  console.log(`kills: ${killed}, among ${editor.saves} saves; ${journals} left a journal, and ${midSwap} a swap half done; nothing was lost`);
}

/** The times of `inject` and `restore`, taking turns with the build that BASELINE names. */
function speed() {
  if (!BASELINE) return console.log('speed: skipped, since BASELINE is not set');
  const cwd = published('three@0.180.0');
  const before = digest(cwd);
  const steps = [['inject', 'src/**/*.js', 'examples/jsm/**/*.js', '--seed', '1'], ['restore']];
  const [ours, theirs] = [FM, BASELINE].map((program) => ({ program, seconds: steps.map(() => /** @type {number[]} */ ([])) }));
  for (let round = 0; round < 15; round++) {
    for (const { program, seconds } of round % 2 ? [ours, theirs] : [theirs, ours]) {
      steps.forEach((args, step) => {
        const result = timed(program, args, cwd);
        assert.equal(result.status, 0, result.stderr);
        seconds[step].push(result.seconds);
      });
    }
  }
  assert.equal(digest(cwd), before);
  const ratios = steps.map(([name], step) => {
    const [now, then] = [ours, theirs].map(({ seconds }) => median(seconds[step]));
    console.log(`speed: ${name} ${now.toFixed(3)} s, baseline ${then.toFixed(3)} s, ratio ${(now / then).toFixed(2)}`);
    return now / then;
  });
  assert(Math.max(...ratios) <= 1.1, 'more than a tenth slower than the baseline');
}

/** A suite that prints 2 GB in lines and 2 GB in none. */
function flood() {
  const command = 'yes "some output" | head -c 2G; head -c 2G /dev/zero';
  const result = weighed(FM, ['tally', '--runs', '1', '--cmd', command], folder());
  assert.equal(result.status, 0, result.stderr);
  console.log(`flood: 4 GB in ${result.seconds.toFixed(0)} s, at most ${result.megabytes.toFixed(0)} MB of memory`);
}

for (const job of [tree, saves, kills, speed, flood]) {
  if (process.argv.length === 2 || process.argv.includes(job.name)) await job();
}
