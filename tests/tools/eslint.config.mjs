import js from '@eslint/js';
import globals from 'globals';

/** Syntax that a compiler needs a helper for, or that cannot take a type annotation once pasted. */
const needHelpers = ['ForOfStatement', 'SpreadElement', 'ArrayPattern', 'ClassBody', ':function ObjectPattern'];

export default [
  // Fixtures stand for users' code.
  { ignores: ['fixtures/', 'target/', 'tests/tools/.venv/'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: 'error', 'prefer-const': 'error' } },
  { files: ['runtime/report/*.js'], languageOptions: { globals: globals.browser } },
  {
    // It is pasted into other people's files, so it may name no global but `globalThis`.
    files: ['runtime/engine/*.cjs'],
    languageOptions: {
      ecmaVersion: 2015,
      sourceType: 'commonjs',
      globals: { ...Object.fromEntries(Object.keys({ ...globals.node, ...globals.es2015 }).map((name) => [name, 'off'])), require: 'readonly', module: 'readonly', globalThis: 'readonly', __FlakeMonsterPlan__: 'readonly' },
    },
    rules: { 'no-unused-vars': ['error', { caughtErrors: 'none' }], 'no-restricted-syntax': ['error', ...needHelpers] },
  },
];
