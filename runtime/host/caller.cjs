// Finds the line of the user's code that started an operation. With none, it is the runner's or the
// module loader's, and is left alone.
'use strict';

const { SourceMap } = require('node:module');
const path = require('node:path');
const { fileURLToPath } = require('node:url');
const { plan } = require('./plan.cjs');
const { sandbox } = require('./sandbox.cjs');

/** @typedef {{ file: string, line: number, name: string, origin?: import('./origin.cjs').Origin }} Caller */
/** @typedef {{ frames: NodeJS.CallSite[], lines: () => Caller[] }} Callers the user's frames, innermost first */

const wanted = new Set(plan.userFiles);
const testFiles = new Set(plan.testFiles);
const OURS = path.dirname(__dirname);
/** The compilers that runners load. Like the runners, they do I/O of their own while a test runs. */
const COMPILERS = ['vite', 'esbuild', 'tsx', '@babel/.+'];
const RUNNERS = new RegExp(`(^|/)node_modules/(${[...plan.runnerPackages, ...COMPILERS].join('|')})/`);
const MAKES_MOCKS = /mock|fake|stub|spy|sinon|testdouble|jasmine|-mem\b|memory/i;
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
 * @param {number} depth
 * @returns {{ stack: any }} which is put into words only when it is first read
 */
function capture(errors, below, depth) {
  const { stackTraceLimit } = errors;
  errors.stackTraceLimit = 0;
  const holder = new errors();
  errors.stackTraceLimit = depth;
  errors.captureStackTrace(holder, below);
  errors.stackTraceLimit = stackTraceLimit;
  return holder;
}

/** @type {(below: Function, depth?: number) => NodeJS.CallSite[]} */
function framesBelow(below, depth = FRAMES) {
  const { prepareStackTrace } = Error;
  Error.prepareStackTrace = (_, frames) => frames;
  try {
    const { stack } = capture(Error, below, depth);
    return Array.isArray(stack) ? stack : [];
  } finally {
    Error.prepareStackTrace = prepareStackTrace;
  }
}

/** The stack whose text source maps will correct. @param {Function} below */
const mappedStack = (below) => capture(sandbox.global.Error, below, FRAMES);

/**
 * A job with no delays lists no files, and then all outside `node_modules` are the user's.
 * @param {string} name a script's path or URL
 */
function scriptOf(name) {
  let script = scripts.get(name);
  if (!script) {
    const absolute = name.startsWith('file:') ? fileURLToPath(name) : name;
    const file = path.relative(plan.root, absolute).replaceAll('\\', '/');
    const isListed = plan.injected ? wanted.has(file) : path.isAbsolute(absolute) && !/^\.\.\/|(^|\/)node_modules\//.test(file);
    scripts.set(name, (script = { absolute, file, owner: RUNNERS.test(file) ? 'runner' : isListed ? 'user' : 'library' }));
  }
  return script;
}

/** @param {string} file */
const packageOf = (file) => file.match(/.*node_modules\/((@[^/]+\/)?[^/]+)/)?.[1];

/** @param {string} name */
const isOurs = (name) => name.startsWith(OURS) || name === 'node:internal/util';

/**
 * The file of the code that called, if that is the user's or a library's, and neither the runner's nor Node's.
 * @param {Function} below our function that the caller called
 * @param {RegExp} [through] the modules of Node's that may stand between
 */
function programCalling(below, through) {
  const within = (/** @type {number} */ depth) => framesBelow(below, depth).map((frame) => frame.getFileName()).find((one) => one && !isOurs(one) && !through?.test(one));
  // Each frame costs time, and a direct call needs only one.
  const name = (!through && within(1)) || within(NEAREST_FRAMES);
  const script = name && !name.startsWith('node:') ? scriptOf(name) : undefined;
  return script?.owner === 'runner' ? undefined : script?.file;
}

/** @type {(below: Function, through?: RegExp) => boolean} */
const isProgramCalling = (below, through) => programCalling(below, through) !== undefined;

/**
 * @param {Function} below our function that the caller called
 * @param {string} module one of Node's
 */
const isCalledFrom = (below, module) => framesBelow(below, 1)[0]?.getFileName() === module;

/**
 * Whose code is nearest behind a call, whatever libraries stand between.
 * @param {Function} below our function that the caller called
 * @returns {'user' | 'runner' | undefined}
 */
function ownerBehind(below) {
  const names = framesBelow(below).map((frame) => frame.getFileName()).filter((name) => name && !name.startsWith('node:') && !isOurs(name));
  return names.map((name) => scriptOf(String(name)).owner).find((owner) => owner !== 'library');
}

/**
 * What kind of code made a call, if the user's is behind it. A test's function that the sources called is a mock.
 * @param {Function} below our function that the caller called
 * @param {RegExp} through the modules of Node's that may stand between
 * @returns {'test' | 'mock' | 'source' | undefined}
 */
function roleCalling(below, through) {
  const frames = framesBelow(below).filter((frame) => {
    const name = frame.getFileName();
    return name && !isOurs(name) && !through.test(name);
  });
  const scriptAt = (/** @type {NodeJS.CallSite} */ frame) => scriptOf(String(frame.getFileName()));
  const areTests = frames.filter(isUsers).map((frame) => testFiles.has(scriptAt(frame).file));
  if (areTests.length === 0 || frames[0].getFileName()?.startsWith('node:') || scriptAt(frames[0]).owner === 'runner') return undefined;
  if (!isUsers(frames[0])) return MAKES_MOCKS.test(packageOf(scriptAt(frames[0]).file) ?? '') ? 'mock' : 'source';
  return areTests.every(Boolean) ? 'test' : areTests[0] ? 'mock' : 'source';
}

/**
 * Whether the code that called is an installed package's, and neither a runner's nor a mock's.
 * @param {Function} below our function that the caller called
 */
function isLibraryCalling(below) {
  const name = framesBelow(below, 1)[0]?.getFileName();
  const script = name && !isOurs(name) ? scriptOf(name) : undefined;
  const library = script?.owner === 'library' && packageOf(script.file);
  return Boolean(library && !MAKES_MOCKS.test(library));
}

/**
 * @param {NodeJS.CallSite} frame
 * @param {NodeJS.CallSite[]} frames the stack that it is part of
 * @param {() => { stack: unknown }} mapped the same stack
 */
function sourceLine(frame, frames, mapped) {
  const [name, line] = [String(frame.getFileName()), frame.getLineNumber() ?? 1];
  const { absolute } = scriptOf(name);
  const map = sandbox.sourceMapOf(absolute);
  if (map && !sourceMaps.has(map)) sourceMaps.set(map, new SourceMap(map));
  const entry = map && sourceMaps.get(map)?.findEntry(line - 1, (frame.getColumnNumber() ?? 1) - 1);
  if (entry && 'originalLine' in entry) return entry.originalLine + 1;
  const nth = frames.filter((other) => other.getFileName() === name).indexOf(frame);
  return Number.parseInt(String(mapped().stack).split(`${absolute}:`)[nth + 1], 10) || line;
}

/** @type {(frame: NodeJS.CallSite, frames: NodeJS.CallSite[], mapped: () => { stack: unknown }) => Caller} */
function placeOf(frame, frames, mapped) {
  const { file } = scriptOf(String(frame.getFileName()));
  const key = `${file}:${frame.getLineNumber()}:${frame.getColumnNumber()}`;
  const place = known.get(key) ?? { file, line: sourceLine(frame, frames, mapped), name: frame.getFunctionName() ?? '<anonymous>' };
  known.set(key, place);
  return place;
}

/** @param {NodeJS.CallSite} frame */
function isUsers(frame) {
  const name = frame.getFileName();
  return Boolean(name && !name.startsWith('node:') && scriptOf(name).owner === 'user' && frame.getFunctionName() !== '__FlakeMonster__');
}

/**
 * Every frame of the user's. Reading a source map takes time, so their lines are found only when asked for.
 * @param {Function} below
 * @returns {Callers}
 */
function callersOf(below) {
  const [all, mapped] = [framesBelow(below), mappedStack(below)];
  const frames = all.filter(isUsers);
  return { frames, lines: () => frames.map((frame) => placeOf(frame, all, () => mapped)) };
}

/**
 * @param {Function} below our function that the caller called
 * @param {boolean | RegExp} [throughNode] whether Node's own modules may stand between, as they do for sockets, or which may
 * @param {number} [skip] how many of the user's frames to pass over
 * @param {RegExp} [barrier] the libraries whose calls are their own, whoever is behind them
 * @returns {Caller | undefined}
 */
function callerOf(below, throughNode = false, skip = 0, barrier = undefined) {
  const frames = framesBelow(below);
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
    if (scriptOf(name).owner === 'runner' || barrier?.test(scriptOf(name).file)) return undefined;
    if (isUsers(frame) && skip-- <= 0) return placeOf(frame, frames, () => mappedStack(below));
  }
  return context.inherited;
}

module.exports = { callerOf, callersOf, context, isCalledFrom, isLibraryCalling, isProgramCalling, ownerBehind, programCalling, roleCalling, scriptOf };
