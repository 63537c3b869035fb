#!/usr/bin/env node
// Runs the matrix of stacks: all of it, the part for CI with --quick, or the rows whose names hold any word given.
// Each version of Node but the running one comes from conda-forge, through micromamba. FM names the binary.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { MATRIX } from './matrix.mjs';

const REPOSITORY = fileURLToPath(new URL('../..', import.meta.url));
const FM = path.resolve(process.env.FM ?? path.join(REPOSITORY, 'target/debug/flake-monster'));
/** Installed packages stay here between runs. */
const HOME = path.join(os.tmpdir(), 'flake-monster-stacks');
const RACE = 'keeps the newest result';
const RUNNING_NODE = Number.parseInt(process.versions.node, 10);
/** Yarn does not read npm's choice of registry. */
const YARN_SETTINGS = {
  YARN_NPM_REGISTRY_SERVER: spawnSync('npm', ['config', 'get', 'registry'], { encoding: 'utf8' }).stdout.trim(),
  YARN_ENABLE_IMMUTABLE_INSTALLS: 'false',
  YARN_ENABLE_TELEMETRY: '0',
};

const nameOf = (row) => `${row.group} ${row.label}`;
const nodesOf = (row) => row.nodes ?? [20];

function shell(line, cwd, folders = []) {
  const env = { ...process.env, ...YARN_SETTINGS, PATH: [...folders, process.env.PATH].join(path.delimiter), NO_COLOR: '1', FM };
  const ran = spawnSync('sh', ['-c', line], { cwd, env, encoding: 'utf8', timeout: 600_000, maxBuffer: 1 << 28 });
  const exits = (code) => (assert.equal(ran.status, code, `\`${line}\` exited ${ran.status}:\n${(ran.stdout + ran.stderr).slice(-1500)}`), ran);
  return { exits };
}

function installed(name, line) {
  const folder = path.join(HOME, name.replace(/\W+/g, '-'));
  if (!fs.existsSync(path.join(folder, 'bin'))) shell(line(folder), os.tmpdir()).exits(0);
  return path.join(folder, 'bin');
}

function toolsFor(row, node) {
  const folders = node === RUNNING_NODE ? [] : [installed(`node ${node}`, (to) => `micromamba create -y -q -p '${to}' -c conda-forge nodejs=${node}`)];
  return row.manager ? [installed(row.manager, (to) => `npm install --global --prefix '${to}' ${row.manager}`), ...folders] : folders;
}

function write(folder, files = {}) {
  for (const [name, text] of Object.entries(files)) {
    const file = path.join(folder, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    if (text === null) fs.rmSync(file);
    else fs.writeFileSync(file, typeof text === 'function' ? text(fs.readFileSync(file, 'utf8')) : text);
  }
}

function create(row) {
  const root = path.join(HOME, nameOf(row).replace(/\W+/g, '-'));
  const folder = path.join(root, row.folder ?? '');
  fs.cpSync(path.join(REPOSITORY, 'fixtures/suites', row.suite), folder, { recursive: true });
  const manifest = (text) => {
    const own = JSON.parse(text);
    return JSON.stringify({ ...own, packageManager: undefined, devDependencies: row.packages ?? own.devDependencies, scripts: { test: row.script ?? own.scripts.test } }, null, 2);
  };
  write(folder, { 'package.json': manifest, ...row.files });
  write(root, row.around);
  return root;
}

function check(row, node) {
  const [root, tools] = [create(row), toolsFor(row, node)];
  // Node parses these certificates at every start, which can take longer than a whole fixture's tests.
  const sh = (line) => shell(`unset NODE_EXTRA_CA_CERTS; ${line}`, root, tools);
  const job = (words, code) => JSON.parse(sh(`"$FM" ${words} --seed 1 --json --cmd '${row.command ?? 'npm test'}'`).exits(code).stdout);
  shell(row.install ?? 'npm install --ignore-scripts --no-audit --no-fund', root, tools).exits(0);
  const culprit = row.culprit ?? 'src/search.js:7';
  const source = () => fs.readFileSync(path.join(root, culprit.split(':')[0]), 'utf8');
  const before = source();

  const { findings, analysis, notes, undisturbedFiles } = job('test --runs 2', 1);
  const gating = findings.filter(({ verdict }) => !['artefact', 'suspect'].includes(verdict));
  assert.deepEqual(gating.map(({ test, culprits }) => [test.name, ...culprits.map(({ file, line }) => `${file}:${line}`)]), [[RACE, culprit]]);
  assert.ok(analysis.stableTests.length > 0, 'no results by test');
  assert.deepEqual([notes.filter((note) => /our fault|does not fit|our text/.test(note)), undisturbedFiles], [[], undefined]);
  const replay = sh(gating[0].replay).exits(1);
  if (row.selects !== false) assert.match(replay.stdout + replay.stderr, /Baseline: 1 passed/);
  if (row.orders) assert.deepEqual(job('hunt --dimensions order --max-runs 3', 0).notes, []);
  assert.equal(source(), before);
}

/** The manual's table, a row for each group. */
function table() {
  const groups = [...new Set(MATRIX.map(({ group }) => group))];
  const cell = (row) => `${row.label}${row.nodes ? ` (Node ${row.nodes.join(', ')})` : ''}`;
  return groups.map((group) => `| ${group} | ${MATRIX.filter((row) => row.group === group).map(cell).join('; ')} |`).join('\n');
}

const words = process.argv.slice(2);
const isQuick = words.includes('--quick');
const rows = MATRIX.filter((row) => (isQuick ? row.quick : words.length === 0 || words.some((word) => nameOf(row).includes(word))));
let failures = rows.length === 0 ? 1 : 0;
if (!fs.readFileSync(path.join(REPOSITORY, 'docs/runners.md'), 'utf8').includes(table())) {
  console.log(`FAIL docs/runners.md must hold these rows:\n${table()}`);
  failures++;
}
for (const row of rows) {
  for (const node of isQuick ? nodesOf(row).slice(0, 1) : nodesOf(row)) {
    const started = Date.now();
    try {
      check(row, node);
      console.log(`ok   ${nameOf(row)}, on Node ${node}, in ${Math.round((Date.now() - started) / 1000)} s`);
    } catch (error) {
      console.log(`FAIL ${nameOf(row)}, on Node ${node}: ${error.message}`);
      failures++;
    }
  }
}
process.exit(failures === 0 ? 0 : 1);
