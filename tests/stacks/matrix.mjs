// Every stack that the manual claims. Each is a project of fixtures/suites with other packages, script and files.
// In `files`, a function edits a file and null removes it. `quick` rows are those that CI runs.

const json = JSON.stringify;
const EVERY_NODE = [20, 22, 24];
const VITEST = { vite: '7.3.8', vitest: '4.1.12' };
const vitestConfig = (test, head = '', plugins = '') => ({ 'vitest.config.js': `${head}\nexport default { plugins: [${plugins}], test: ${json(test)} };\n` });
const onlySearch = { 'test/debounce.test.js': null };
const prefixed = (head) => (text) => `${head}\n${text}`;

/** Its race is on line 5. */
const search = (type = '') => `async function lookup(query${type}) {
  return \`results for \${query}\`;
}
export async function search(view${type && ': any'}, query${type}) {
  const result = await lookup(query);
  view.result = result;
}
`;

const vitest = (label, row) => ({ group: 'Vitest', label, suite: 'vitest-ts', culprit: 'src/search.ts:7', ...row });
const jest = (label, row) => ({ group: 'Jest', label, suite: 'jest-cjs', ...row });
const mocha = (version, row) => ({ group: 'Mocha', label: version, suite: 'mocha-cjs', packages: { mocha: version, sinon: '22.1.0' }, ...row });
const jasmine = (version, row) => ({
  ...{ group: 'Jasmine', label: version, suite: 'jest-cjs', packages: { jasmine: version }, script: 'jasmine test/*.js', orders: true, ...row },
  files: { ...onlySearch, 'test/search.test.js': (text) => text.replaceAll('test(', 'it(') },
});
const tap = (version, row) => ({
  ...{ group: 'node-tap', label: version, suite: 'tape-cjs', packages: { tap: version }, ...row },
  files: { 'test/search.test.js': (text) => text.replace(/const test = require\('tape'\)/, "const { test } = require('tap')") },
});
const nx = (version, how, files) => jest(`Nx ${version} with ${how}`, {
  ...{ packages: { jest: '30.5.2', nx: version, '@nx/jest': version, typescript: '5.9.3' }, script: 'nx run app:check', nodes: [24] },
  files: { 'nx.json': '{}', 'jest.config.js': 'module.exports = {};', ...files },
});
const component = (label, name, text, packages, plugin, line) => vitest(label, {
  ...{ group: 'Sources', packages: { ...VITEST, ...packages }, culprit: `src/${name}:${line}`, quick: name.endsWith('.vue') },
  files: { [`src/${name}`]: text, 'src/search.ts': `export { search } from './${name}';\n`, ...vitestConfig({}, plugin, 'plugin()') },
});
const pnpm = (version, row) => ({
  ...{ group: 'Package managers', label: `pnpm ${version}`, suite: '../monorepo', culprit: 'packages/search/src/search.js:7', ...row },
  ...{ manager: `pnpm@${version}`, install: 'pnpm install --no-frozen-lockfile --ignore-scripts', command: 'pnpm -r test', packages: { mocha: '12.0.3' } },
  files: { 'pnpm-lock.yaml': null },
});
const yarn = (label, manager, row) => ({ group: 'Package managers', label, suite: 'jest-cjs', manager, install: 'yarn install', command: 'yarn test', ...row });

export const MATRIX = [
  { group: 'node:test', label: 'ES modules', suite: 'node-test-esm', nodes: EVERY_NODE, orders: true },
  {
    ...{ group: 'node:test', label: 'a folder named `[id]`', suite: 'node-test-esm', nodes: EVERY_NODE, orders: true },
    files: { 'test/[id]/page.test.js': "import { test } from 'node:test';\ntest('renders', () => {});\n" },
  },
  {
    ...{ group: 'node:test', label: 'type stripping', suite: 'node-test-esm', nodes: [22, 24], culprit: 'src/search.ts:5' },
    files: { 'src/search.js': "export * from './search.ts';\n", 'src/search.ts': search(': string') },
  },
  {
    ...{ group: 'Mocha', label: '`require` of an ES module', suite: 'mocha-cjs', nodes: EVERY_NODE, culprit: 'src/search.mjs:5' },
    files: { 'src/search.js': "module.exports = require('./search.mjs');\n", 'src/search.mjs': search() },
  },

  vitest('0.34.6', { packages: { vitest: '0.34.6' }, orders: true, quick: true }),
  vitest('1.6.1', { packages: { vitest: '1.6.1' }, orders: true }),
  vitest('2.1.9, with `--reporter`', { packages: { vitest: '2.1.9' }, script: 'vitest --reporter=dot' }),
  vitest('3.2.7', { packages: { vitest: '3.2.7' }, orders: true }),
  vitest('4.1.12', { nodes: EVERY_NODE }),
  vitest('5.1.2', { packages: { vitest: '5.1.2' }, nodes: [22, 24], orders: true }),
  vitest('`--watch false`', { script: 'vitest --watch false' }),
  vitest('`projects`', { files: vitestConfig({ projects: [{ test: { name: 'unit' } }] }) }),
  vitest('`isolate: false`', { files: vitestConfig({ isolate: false, fileParallelism: false }), orders: true }),
  ...['threads', 'vmThreads', 'vmForks'].map((pool) => vitest(`\`--pool=${pool}\``, { script: `vitest --pool=${pool}` })),
  vitest('in one package of a pnpm workspace', {
    ...{ folder: 'packages/app', manager: 'pnpm@10.34.10', install: 'pnpm install --ignore-scripts', command: 'pnpm --filter vitest-ts test' },
    ...{ culprit: 'packages/app/src/search.ts:7', around: { 'package.json': '{}', 'pnpm-workspace.yaml': 'packages: [packages/*]\n' } },
  }),

  jest('24.9.0', { packages: { jest: '24.9.0' }, quick: true }),
  ...['27.5.1', '29.7.0'].map((version) => jest(version, { packages: { jest: version }, orders: true })),
  // Its own fake timers fail on Node 20.
  jest('28.1.3', { packages: { jest: '28.1.3' }, files: onlySearch, orders: true }),
  jest('30.5.2', { nodes: EVERY_NODE }),
  jest('`injectGlobals: false`', {
    ...{ script: 'jest --injectGlobals=false', orders: true },
    files: { ...onlySearch, 'test/search.test.js': prefixed("const { expect, test } = require('@jest/globals');") },
  }),
  jest('`projects`', { files: { 'jest.config.json': json({ projects: ['search', 'debounce'].map((name) => ({ displayName: name, testRegex: `${name}.test.js` })) }) } }),
  jest('ES modules', {
    ...{ script: 'NODE_OPTIONS=--experimental-vm-modules jest', culprit: 'src/search.mjs:5' },
    files: {
      ...{ 'src/search.js': null, 'src/search.mjs': search(), 'test/search.test.js': null, 'jest.config.json': json({ transform: {}, testRegex: 'test.m?js$' }) },
      'test/search.test.mjs': `import { search } from '../src/search.mjs';
test('adds numbers', () => {});
test('keeps the newest result', async () => {
  const view = {};
  await Promise.all([search(view, 'old'), search(view, 'new')]);
  expect(view.result).toBe('results for new');
});`,
    },
  }),
  jest('@swc/jest 0.2.39', {
    ...{ suite: 'jest-ts', culprit: 'src/search.ts:7', script: `jest --config '${json({ transform: { ts$: '@swc/jest' } })}'` },
    packages: { jest: '30.5.2', '@swc/jest': '0.2.39', '@swc/core': '1.16.32' },
  }),
  nx('22.7.12', 'its executor', { 'project.json': json({ name: 'app', targets: { check: { executor: '@nx/jest:jest', cache: true, options: { jestConfig: 'jest.config.js' } } } }) }),
  nx('24.0.6', 'its plugin', { 'project.json': json({ name: 'app' }), 'nx.json': json({ plugins: [{ plugin: '@nx/jest/plugin', options: { targetName: 'check' } }] }) }),
  jest('react-scripts 5.0.1', { packages: { 'react-scripts': '5.0.1', react: '19.3.1' }, script: "react-scripts test --roots test --testMatch '**/*.test.js'" }),
  jest('`next/jest` of Next.js 16.5.3', {
    packages: { jest: '30.5.2', next: '16.5.3', react: '19.3.1', 'react-dom': '19.3.1' },
    files: { 'pages/index.js': 'export default () => null;\n', 'jest.config.js': "module.exports = require('next/jest')({ dir: './' })({});\n" },
  }),

  mocha('8.4.0', { orders: true }),
  ...['9.2.2', '10.8.2', '11.8.0'].map((version) => mocha(version)),
  mocha('12.0.3', { nodes: EVERY_NODE }),
  ...['8.4.0', '12.0.3'].map((version) => mocha(version, {
    ...{ label: `${version} with \`--parallel\` and root hooks`, script: 'mocha --parallel --jobs 2 --require hooks.js' },
    files: { 'hooks.js': "exports.mochaHooks = { beforeEach() { globalThis.assert = require('node:assert/strict'); } };\n", 'test/search.test.js': (text) => text.replace(/^const assert.*/, '') },
  })),

  jasmine('3.99.0'),
  jasmine('5.12.0', { quick: true }),
  jasmine('7.0.0', { nodes: [24] }),
  tap('14.11.0', { script: 'tap' }),
  tap('16.3.10', { script: 'tap', quick: true }),
  tap('21.8.0', { script: 'tap --allow-incomplete-coverage', nodes: [20, 24] }),
  vitest('1.5.0', {
    ...{ group: 'Bun', packages: { bun: '1.5.0' }, install: 'npm install', script: 'bun test', selects: false, quick: true },
    files: { 'test/debounce.test.ts': null, 'test/search.test.ts': (text) => text.replace("'vitest'", "'bun:test'") },
  }),

  pnpm('9.15.9'),
  pnpm('10.34.10'),
  pnpm('11.29.1', { nodes: [24] }),
  pnpm('12.30.1', { nodes: [24] }),
  yarn('Yarn 1.22.22', 'yarn@1.22.22', { install: 'yarn install --ignore-scripts --ignore-engines --registry "$YARN_NPM_REGISTRY_SERVER"' }),
  yarn("Yarn 4.19.0 with Plug'n'Play", '@yarnpkg/cli-dist@4.19.0', { files: { 'yarn.lock': '' } }),
  yarn("the same with Vitest", '@yarnpkg/cli-dist@4.19.0', { suite: 'vitest-ts', culprit: 'src/search.ts:7', files: { 'yarn.lock': '' } }),

  component('Vue 3.5.48', 'Search.vue', `<template><p /></template>\n<script setup lang="ts">\nconst load = async () => await search({}, '');\n</script>\n<script lang="ts">\n${search(': string')}</script>\n`,
    { vue: '3.5.48', '@vitejs/plugin-vue': '6.1.2' }, "import plugin from '@vitejs/plugin-vue';", 10),
  component('Svelte 5.63.0', 'Search.svelte', `<script module>\n${search()}</script>\n<script>\n  const load = async () => await search({}, '');\n</script>\n<button onclick={load}>it's here</button>\n`,
    { svelte: '5.63.0', '@sveltejs/vite-plugin-svelte': '6.2.1' }, "import { svelte as plugin } from '@sveltejs/vite-plugin-svelte';", 6),
  jest('Flow, with Babel 7', {
    ...{ group: 'Sources', packages: { jest: '29.7.0', '@babel/preset-flow': '7.29.17' }, culprit: 'src/search.js:6' },
    files: { '.babelrc': json({ presets: ['@babel/preset-flow'] }), 'src/search.js': `// @flow\n${search(': ?string').replace('export ', '')}module.exports = { search };\n` },
  }),
];
