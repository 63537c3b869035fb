// What the benchmarks share. FM names the binary, BASELINE an earlier build of it,
// and PEER the executable of FlakeMonster 0.4.6.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const REPOSITORY = fileURLToPath(new URL('..', import.meta.url));
export const FM = path.resolve(process.env.FM ?? path.join(REPOSITORY, 'target/release/flake-monster'));
export const BASELINE = process.env.BASELINE && path.resolve(process.env.BASELINE);
export const PEER = process.env.PEER;

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'flake-monster-bench-'));
process.on('exit', () => fs.rmSync(scratch, { recursive: true, force: true }));

/**
 * A new folder, perhaps a copy of `source`.
 * @param {string} [source]
 */
export function folder(source) {
  const made = fs.mkdtempSync(path.join(scratch, 'p-'));
  if (source) execFileSync('cp', ['-a', `${source}/.`, made]);
  return made;
}

/**
 * A commit of a project on GitHub, in the folder that SUBJECTS names. It is fetched if it is not there.
 * @type {(name: string, repository: string, commit: string) => string}
 */
export function checkout(name, repository, commit) {
  const cwd = path.resolve(process.env.SUBJECTS ?? path.join(os.tmpdir(), 'flake-monster-subjects'), name);
  if (!fs.existsSync(cwd)) {
    fs.mkdirSync(cwd, { recursive: true });
    const fetch = ['fetch', '-q', '--depth=1', `https://github.com/${repository}`, commit];
    for (const args of [['init', '-q'], fetch, ['checkout', '-q', 'FETCH_HEAD']]) execFileSync('git', args, { cwd });
  }
  return cwd;
}

/**
 * The files of a published package.
 * @param {string} spec
 */
export function published(spec) {
  const made = folder();
  const tarball = execFileSync('npm', ['pack', '--silent', spec], { cwd: made, encoding: 'utf8' }).trim();
  execFileSync('tar', ['xzf', tarball, '--strip-components=1'], { cwd: made });
  fs.rmSync(path.join(made, tarball));
  return made;
}

/**
 * @param {string} program
 * @param {string[]} args
 * @param {string} cwd
 */
export function timed(program, args, cwd) {
  const start = performance.now();
  const result = spawnSync(program, args, { cwd, encoding: 'utf8', maxBuffer: 1 << 30 });
  return { ...result, seconds: (performance.now() - start) / 1000 };
}

/**
 * As `timed`, with the peak memory that GNU time reports.
 * @param {string} program
 * @param {string[]} args
 * @param {string} cwd
 */
export function weighed(program, args, cwd) {
  const result = timed('/usr/bin/time', ['-f', '%M', program, ...args], cwd);
  return { ...result, megabytes: Number(result.stderr.trim().split('\n').at(-1)) / 1024 };
}

/**
 * Does the work while twice as many loops as there are cores keep the machine busy.
 * @template T
 * @param {() => T} work
 */
export function underLoad(work) {
  const loops = Array.from({ length: 2 * os.availableParallelism() }, () => spawn(process.execPath, ['-e', 'for (;;);']));
  try {
    return work();
  } finally {
    for (const loop of loops) loop.kill();
  }
}

/** @param {number[]} values */
export function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/**
 * One digest of every file's path, mode and bytes, apart from flake-monster's own folder.
 * @param {string} cwd
 */
export function digest(cwd) {
  const files = 'find . -name .flake-monster -prune -o';
  return execFileSync('sh', ['-c', `(${files} -printf '%p %m %y %l\\n'; ${files} -type f -exec sha256sum {} +) | sort | sha256sum`], { cwd, encoding: 'utf8' });
}
