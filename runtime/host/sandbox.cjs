// Where the code under test runs. Jest and Vitest give it a global object and source maps of their own.
'use strict';

const sandbox = {
  global: globalThis,
  /** @type {(file: string) => import('node:module').SourceMapPayload | undefined} */
  sourceMapOf: () => undefined,
};

module.exports = { sandbox };
