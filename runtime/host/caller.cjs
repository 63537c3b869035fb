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
/** @type {Map<string, { absolute: string, file: string, owner: 'user' | 'runner' | 'library' }>} */
const scripts = new Map();
/** @type {WeakMap<object, SourceMap>} */
const sourceMaps = new WeakMap();
/** Deep enough to reach the user's line through a library or two. */
const FRAMES = 30;
/** Deep enough to get past our own traps and Node's timer modules. */
const NEAREST_FRAMES = 16;
const context = {
  /** @type {Caller | undefined} The caller of the operation whose callback is running. */
  inherited: undefined,
};

/**
 * @param {any} errors the `Error` of some realm
 * @param {Function} below the frames from this function up are dropped
 * @param {boolean} raw call sites, or else text as source maps have corrected it
 * @param {number} [depth]
 */
function stack(errors, below, raw, depth = FRAMES) {
  const { prepareStackTrace, stackTraceLimit } = errors;
  errors.stackTraceLimit = 0;
  const holder = new errors();
  errors.stackTraceLimit = depth;
  if (raw) errors.prepareStackTrace = (/** @type {Error} */ _, /** @type {unknown} */ frames) => frames;
  try {
    errors.captureStackTrace(holder, below);
    return holder.stack;
  } finally {
    Object.assign(errors, { prepareStackTrace, stackTraceLimit });
  }
}

/**
 * A job with no delays lists no files, and then all outside `node_modules` are the user's.
 * @param {string} name a script's path or URL
 */
function scriptOf(name) {
  let script = scripts.get(name);
  if (!script) {
    const absolute = name.startsWith('file:') ? fileURLToPath(name) : name;
    const file = path.relative(plan.root, absolute).replaceAll('\\', '/');
    const isUsers = plan.injected ? wanted.has(file) : path.isAbsolute(absolute) && !/^\.\.\/|(^|\/)node_modules\//.test(file);
    scripts.set(name, (script = { absolute, file, owner: RUNNERS.test(file) ? 'runner' : isUsers ? 'user' : 'library' }));
  }
  return script;
}

/** @param {string} name */
const isOurs = (name) => name.startsWith(OURS) || name === 'node:internal/util';

/**
 * Whether the code that called is the user's or a library's, and neither the runner's nor Node's.
 * @param {Function} below our function that the caller called
 * @param {RegExp} [through] the modules of Node's that may stand between
 */
function isProgramCalling(below, through) {
  /** @type {NodeJS.CallSite[]} */
  const frames = stack(Error, below, true, NEAREST_FRAMES);
  const name = Array.isArray(frames) && frames.map((frame) => frame.getFileName()).find((one) => one && !isOurs(one) && !through?.test(one));
  return Boolean(name && !name.startsWith('node:') && scriptOf(name).owner !== 'runner');
}

/**
 * @param {NodeJS.CallSite} frame
 * @param {string} absolute
 * @param {Function} below
 * @param {number} nth how many frames of the same file stand above this one
 */
function sourceLine(frame, absolute, below, nth) {
  const line = frame.getLineNumber() ?? 1;
  const map = sandbox.sourceMapOf(absolute);
  if (map && !sourceMaps.has(map)) sourceMaps.set(map, new SourceMap(map));
  const entry = map && sourceMaps.get(map)?.findEntry(line - 1, (frame.getColumnNumber() ?? 1) - 1);
  if (entry && 'originalLine' in entry) return entry.originalLine + 1;
  const text = String(stack(sandbox.global.Error, below, false));
  return Number.parseInt(text.split(`${absolute}:`)[nth + 1], 10) || line;
}

/**
 * @param {Function} below our function that the caller called
 * @param {boolean | RegExp} [throughNode] whether Node's own modules may stand between, as they do for sockets, or which may
 * @param {number} [skip] how many of the user's frames to pass over
 * @returns {Caller | undefined}
 */
function callerOf(below, throughNode = false, skip = 0) {
  /** @type {NodeJS.CallSite[]} */
  const frames = stack(Error, below, true);
  if (!Array.isArray(frames)) return undefined;
  let direct = throughNode !== true;
  for (const frame of frames) {
    const name = frame.getFileName();
    if (!name || isOurs(name) || (throughNode instanceof RegExp && throughNode.test(name))) continue;
    if (name.startsWith('node:')) {
      // One of Node's operations is made of others, and a module's loading is not the importer's I/O.
      if (direct || /^node:internal\/(modules|test_runner)/.test(name)) return undefined;
      continue;
    }
    direct = false;
    const { absolute, file, owner } = scriptOf(name);
    if (owner === 'runner') return undefined;
    if (owner !== 'user' || frame.getFunctionName() === '__FlakeMonster__' || skip-- > 0) continue;
    const key = `${file}:${frame.getLineNumber()}:${frame.getColumnNumber()}`;
    if (!known.has(key)) {
      const nth = frames.filter((other) => other.getFileName() === name).indexOf(frame);
      known.set(key, { file, line: sourceLine(frame, absolute, below, nth), name: frame.getFunctionName() ?? '<anonymous>' });
    }
    return known.get(key);
  }
  return context.inherited;
}

module.exports = { callerOf, context, isProgramCalling };
