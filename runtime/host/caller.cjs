// Finds the line of the user's code that started an operation. With none, it is the runner's or the
// module loader's, and is left alone.
'use strict';

const { SourceMap } = require('node:module');
const path = require('node:path');
const { fileURLToPath } = require('node:url');
const { plan } = require('./plan.cjs');
const { sandbox } = require('./sandbox.cjs');

/** @typedef {{ file: string, line: number, name: string }} Caller */

const wanted = new Set(plan.userFiles);
const OURS = path.dirname(__dirname);
/** The compilers that runners load. Like the runners, they do I/O of their own while a test runs. */
const COMPILERS = ['vite', 'esbuild', 'tsx', '@babel/.+'];
const RUNNERS = new RegExp(`(^|/)node_modules/(${[...plan.runnerPackages, ...COMPILERS].join('|')})/`);
/** @type {Map<string, Caller>} */
const known = new Map();
const context = {
  /** @type {Caller | undefined} The caller of the operation whose callback is running. */
  inherited: undefined,
};

/**
 * @param {any} errors the `Error` of some realm
 * @param {Function} below the frames from this function up are dropped
 * @param {boolean} raw call sites, or else text as source maps have corrected it
 */
function stack(errors, below, raw) {
  const { prepareStackTrace, stackTraceLimit } = errors;
  const holder = new errors();
  errors.stackTraceLimit = 25;
  if (raw) errors.prepareStackTrace = (/** @type {Error} */ _, /** @type {unknown} */ frames) => frames;
  try {
    errors.captureStackTrace(holder, below);
    return holder.stack;
  } finally {
    Object.assign(errors, { prepareStackTrace, stackTraceLimit });
  }
}

/** @param {string} name */
const toPath = (name) => (name.startsWith('file:') ? fileURLToPath(name) : name);

/**
 * @param {NodeJS.CallSite} frame
 * @param {string} absolute
 * @param {Function} below
 * @param {number} nth how many frames of the same file stand above this one
 */
function sourceLine(frame, absolute, below, nth) {
  const line = frame.getLineNumber() ?? 1;
  const map = sandbox.sourceMapOf(absolute);
  const entry = map && new SourceMap(map).findEntry(line - 1, (frame.getColumnNumber() ?? 1) - 1);
  if (entry && 'originalLine' in entry) return entry.originalLine + 1;
  const text = String(stack(sandbox.global.Error, below, false));
  return Number.parseInt(text.split(`${absolute}:`)[nth + 1], 10) || line;
}

/**
 * @param {Function} below our function that the caller called
 * @param {boolean} [throughNode] whether Node's own modules may stand between, as they do for sockets
 * @param {number} [skip] how many of the user's frames to pass over
 * @returns {Caller | undefined}
 */
function callerOf(below, throughNode = false, skip = 0) {
  /** @type {NodeJS.CallSite[]} */
  const frames = stack(Error, below, true);
  if (!Array.isArray(frames)) return undefined;
  let direct = !throughNode;
  for (const frame of frames) {
    const name = frame.getFileName();
    if (!name || name.startsWith(OURS) || name === 'node:internal/util') continue;
    if (name.startsWith('node:')) {
      // One of Node's operations is made of others, and a module's loading is not the importer's I/O.
      if (direct || /^node:internal\/(modules|test_runner)/.test(name)) return undefined;
      continue;
    }
    direct = false;
    const absolute = toPath(name);
    const file = path.relative(plan.root, absolute).replaceAll('\\', '/');
    if (RUNNERS.test(file)) return undefined;
    if (!wanted.has(file) || frame.getFunctionName() === '__FlakeMonster__' || skip-- > 0) continue;
    const key = `${file}:${frame.getLineNumber()}:${frame.getColumnNumber()}`;
    if (!known.has(key)) {
      const nth = frames.filter((other) => other.getFileName() === name).indexOf(frame);
      known.set(key, { file, line: sourceLine(frame, absolute, below, nth), name: frame.getFunctionName() ?? '<anonymous>' });
    }
    return known.get(key);
  }
  return context.inherited;
}

module.exports = { callerOf, context };
