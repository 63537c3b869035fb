// tape. Its TAP lines are assertions, so the hook listens to the tests themselves.
'use strict';

const { fileURLToPath } = require('node:url');
const { inspect } = require('node:util');
const { plan } = require('../host/plan.cjs');
const { isInstalled } = require('../host/tools.cjs');
const { now } = require('../host/time.cjs');
const suite = require('../suite/index.cjs');

/** @type {WeakMap<object, { file: string, name: string }>} */
const identities = new WeakMap();
const watched = new WeakSet();

/** The nearest caller outside tape and us. */
function callingFile() {
  const frames = String(new Error().stack).split('\n').slice(1);
  const paths = frames.map((frame) => /(?:\(|at (?:async )?)((?:file:|\/|[A-Z]:\\).*):\d+:\d+\)?$/.exec(frame)?.[1]);
  const files = paths.map((one) => (one?.startsWith('file:') ? fileURLToPath(one) : one));
  return files.find((file) => file && !isInstalled(file)) ?? process.argv[1];
}

/**
 * @param {any} loaded
 * @param {string} request which of tape's modules it is
 */
function onLoad(loaded, request) {
  if (!suite.claim('tape')) return;
  if (request.endsWith('results')) patchQueue(loaded.prototype);
  else patchTest(loaded.prototype);
}

/** @param {any} prototype */
function patchQueue(prototype) {
  const { push, _watch: watch } = prototype;
  prototype._watch = function (/** @type {any} */ test) {
    if (!watched.has(this)) this.once('done', () => this.fail > 0 && suite.exitIfKeptAlive());
    watched.add(this);
    return watch.call(this, test);
  };
  prototype.push = function (/** @type {any} */ test) {
    const file = callingFile();
    identities.set(test, { file, name: test.name });
    const place = (/** @type {any} */ one) => suite.familyRank(identities.get(one)?.file ?? '', one.name);
    if (place(test) === Infinity) return undefined;
    const result = push.apply(this, arguments);
    if (plan.ordered) this.tests.sort((/** @type {any} */ a, /** @type {any} */ b) => place(a) - place(b));
    return result;
  };
}

/** @param {any} prototype */
function patchTest(prototype) {
  const { run, timeoutAfter } = prototype;
  /** @type {WeakMap<object, number>} */
  const limits = new WeakMap();
  prototype.timeoutAfter = function (/** @type {number} */ ms) {
    limits.set(this, ms);
    return timeoutAfter.apply(this, arguments);
  };
  /** @type {string | undefined} */
  let current;
  process.on('uncaughtExceptionMonitor', (error) => process.listenerCount('uncaughtException') || suite.fault(current, error));
  prototype.run = function () {
    const { file, name } = identities.get(this) ?? { file: '', name: this.name };
    current = file;
    const started = now();
    /** @type {string | undefined} */
    let error;
    /** @type {string | undefined} */
    let stack;
    /** @type {number | undefined} */
    let timeLimitMs;
    let ended = false;
    this.on('test', (/** @type {any} */ inner) => identities.set(inner, { file, name: `${name} > ${inner.name}` }));
    this.on('result', (/** @type {any} */ result) => {
      if (typeof result === 'string' || result.ok || result.todo || result.skip) return;
      const values = 'expected' in result ? `: expected ${inspect(result.expected)}, got ${inspect(result.actual)}` : '';
      const limit = limits.get(this);
      if (!error && result.name === `${this.name} timed out after ${limit}ms`) timeLimitMs = suite.ranOut(limit, now() - started);
      stack ??= result.error?.stack;
      error ??= `${result.name}${values}`;
      if (ended) suite.fault(file, error, timeLimitMs);
    });
    this.once('end', () => {
      ended = true;
      suite.end();
      suite.report({ file, name, status: error ? 'fail' : this._skip ? 'skip' : 'pass', ms: now() - started, error, stack, timeLimitMs });
    });
    if (!this._skip) suite.begin(file, name);
    return run.apply(this, arguments);
  };
}

module.exports = { onLoad };
