// What every runner's hook needs: which tests to run and in what order, and where to report them.
'use strict';

const { stripVTControlCharacters } = require('node:util');
const { eachDisturbance } = require('../disturb/index.cjs');
const outside = require('../guard/outside.cjs');
const chances = require('../host/chances.cjs');
const { KEY, current } = require('../host/engine.cjs');
const executions = require('../host/executions.cjs');
const { tellOfSandbox } = require('../host/loaded.cjs');
const origin = require('../host/origin.cjs');
const overtaking = require('../host/overtaking.cjs');
const { plan, log } = require('../host/plan.cjs');
const { sandbox } = require('../host/sandbox.cjs');
const { after, microseconds } = require('../host/time.cjs');
const timers = require('../host/timers.cjs');
const trace = require('../host/trace.cjs');
const waits = require('../host/waits.cjs');
const { arrange, chooseFiles, familyRank, fileRank, rank, takesTurns } = require('./selection.cjs');
const { seriesOf } = require('./series.cjs');
const settling = require('./settling.cjs');

/** @typedef {import('./series.cjs').Series} Series */

let hurry = plan.warm ? require('../host/hurry.cjs') : undefined;
/** @type {Set<string>} */
const announced = new Set();
let hasClaimed = false;
/** @type {{ name: string, stop: () => void }[]} */
const lookouts = [];
/** The test with pins of its own that has yet to end, and how many of its subtests are running. @type {{ name: string, subtests: number } | undefined} */
let disturbed;
let needsSettling = false;
/** The tests that have begun and not ended. @type {string[]} */
const running = [];

/**
 * Takes over the global object that tests will see.
 * @param {any} global
 * @param {string} [file] the test file that is about to load
 */
function enter(global, file) {
  sandbox.global = global;
  const engine = current();
  if (engine) {
    engine.realm = global;
    if (!global[KEY]) Object.defineProperty(global, KEY, { value: engine, configurable: true });
  }
  if (file) resetDelays(file);
  eachDisturbance((disturbance) => disturbance.enter?.(global, file));
}

/**
 * @param {string} file
 * @param {string} [test]
 * @param {import('../host/executions.cjs').Execution} [execution]
 */
function resetDelays(file, test, execution) {
  current()?.sites.reset();
  current()?.pauses.reset();
  waits.state.spentInTest = 0;
  origin.reset();
  overtaking.reset();
  timers.countAfresh();
  enterStretch(file, test, execution);
  outside.begin();
}

/** @type {typeof resetDelays} */
function enterStretch(file, test, execution) {
  chances.reset();
  executions.follow(execution);
  trace.enter(file, test, execution?.id);
  hurry?.stop();
}

/**
 * A test is starting. Call counts and randomness start afresh, so that it gets the same delays and
 * numbers whichever tests ran before it.
 * @param {string} file
 * @param {string} name
 * @param {Series} [series] in a warm run, from a runner that can repeat a test
 */
function begin(file, name, series) {
  if (running.length > 0 && !name.startsWith(`${running.at(-1)} > `)) note('overlap');
  running.push(name);
  if (disturbed && name.startsWith(`${disturbed.name} > `)) {
    disturbed.subtests++;
    return log({ e: 'began', file, name, at: microseconds() });
  }
  const entry = plan.warm ? undefined : executions.entryOf(file, name);
  const execution = entry === undefined ? series?.execution() : executions.of(entry, 0, executions.Stage.First);
  resetDelays(file, name, execution);
  eachDisturbance((disturbance) => disturbance.begin?.(file, name));
  disturbed = execution && !executions.isControl() ? { name, subtests: 0 } : undefined;
  needsSettling = plan.settles && Boolean(disturbed);
  if (needsSettling) settling.begin();
  if (series) hurry?.start();
  log({ e: 'began', file, name, at: microseconds(), execution: series?.execution().id });
}

/**
 * A test is starting while others run. Nothing can be told to be its own, but it gets its share of disturbances.
 * @param {string} file
 * @param {string} name
 */
function beginAlongside(file, name) {
  note('overlap');
  eachDisturbance((disturbance) => disturbance.begin?.(file, name));
}

/**
 * Hooks that belong to no one test are about to run.
 * @param {string} file
 */
const enterBlock = (file) => enterStretch(file);

/**
 * A file's last hook has run, in a worker that is torn down next.
 * @param {string} file
 */
function leave(file) {
  enterStretch(file);
  eachDisturbance((disturbance) => disturbance.leave?.());
}

/** The running test's own code has ended, well or not. Its clean-up may follow. */
function end() {
  running.pop();
  if (disturbed && disturbed.subtests-- > 0) return;
  disturbed = undefined;
  eachDisturbance((disturbance) => disturbance.end?.());
  chances.close();
  if (plan.injected) trace.moment({ what: 'test_ended' });
}

/** The test's clean-up has ended too. A runner that can wait here does, so that the next test starts undisturbed. */
function settle() {
  if (!needsSettling || disturbed) return undefined;
  needsSettling = false;
  return settling.settle();
}

/**
 * One execution of a warm run has its outcome.
 * @param {Series} series
 * @param {Result} result
 */
function conclude(series, result) {
  if (series.isOver()) return;
  hurry?.stop();
  log({ e: 'tried', ...ended(result), execution: series.execution().id });
  series.step(result.status !== 'pass');
}

/**
 * Announces a runner, unless it is itself the subject of a test.
 * @param {string} name
 */
function claim(name) {
  if (process.env.FLAKE_MONSTER_RUNNER && !announced.has(name)) return false;
  process.env.FLAKE_MONSTER_RUNNER = name;
  if (!hasClaimed) watchEnding();
  hasClaimed = true;
  for (const lookout of lookouts.splice(0)) if (lookout.name !== name) lookout.stop();
  announced.add(name);
  log({ e: 'runner', name, directory: process.cwd() });
  return true;
}

/**
 * A hook that looks out for a runner ends when the process turns out to be another's.
 * @param {string} name
 * @param {import('node:async_hooks').AsyncHook} hook
 */
function lookOutFor(name, hook) {
  lookouts.push({ name, stop: () => hook.disable() });
  return hook;
}

/** Tells how this process ends, since the command's exit code may not. The listeners change nothing. */
function watchEnding() {
  process.on('uncaughtExceptionMonitor', (error) => log({ e: 'uncaught', message: describe(error) }));
  process.on('exit', (code) => log({ e: 'exit', ok: !(process.exitCode ?? code) }));
}

/**
 * Logs an event with no data, once.
 * @param {'retries' | 'browser' | 'workers' | 'overlap'} e
 */
function note(e) {
  if (!announced.has(e)) log({ e });
  announced.add(e);
}

/** @param {any} error */
function describe(error) {
  const text = typeof error === 'string' ? error : String(error?.message || error?.stack || error);
  return stripVTControlCharacters(text.slice(0, 4000));
}

/** The lines of a stack that name a place. @param {unknown} stack */
function framesIn(stack) {
  const lines = typeof stack === 'string' ? stripVTControlCharacters(stack).split('\n') : [];
  return lines.filter((line) => /^\s*at .*:\d+/.test(line)).slice(0, 50).join('\n');
}

/**
 * @typedef {object} Result
 * @property {string} file
 * @property {string} name
 * @property {import('../protocol').Status} status
 * @property {number | null} [ms]
 * @property {unknown} [error]
 * @property {string} [stack] where the error has none of its own
 * @property {string} [project]
 * @property {string} [recording] the file of the runner's own trace
 * @property {number} [timeLimitMs] the runner's own time limit, if that is what failed the test
 */

/** @param {Result} result */
function ended({ error, ms, stack, ...result }) {
  const failure = result.status === 'fail' ? { message: describe(error), stack: framesIn(stack ?? /** @type {any} */ (error)?.stack) } : { message: '' };
  return { ...result, ms: ms || 0, ...failure };
}

/** What the runner makes of a test's many executions in a warm run means nothing. @param {Result} result */
const report = (result) => void (plan.warm || log({ e: 'test', ...ended(result) }));

/**
 * A failure outside any test.
 * @param {string | undefined} file
 * @param {unknown} error
 * @param {number} [timeLimitMs] the runner's own time limit, if that is the failure
 */
function fault(file, error, timeLimitMs) {
  log({ e: 'fault', file: file ?? '', message: describe(error), timeLimitMs });
}

/** A timer can fire a millisecond early by the wall clock, and runners round their durations. */
const CLOCK_SLACK_MS = 2;

/**
 * For runners that mark a time-out only by a message of their own: the limit, if the clock bears it out.
 * @param {string | number | undefined} limitMs
 * @param {number | null | undefined} elapsedMs nothing if the runner did not time it
 */
function ranOut(limitMs, elapsedMs) {
  return limitMs !== undefined && (elapsedMs ?? Infinity) + CLOCK_SLACK_MS >= Number(limitMs) ? Number(limitMs) : undefined;
}

/** Long enough for a runner to print its summary and close what it opened. */
const LINGER_MS = 1500;

/**
 * A test that fails skips its own clean-up, and a server that it leaves open would keep the process until our time limit.
 * @returns {NodeJS.Timeout} to be closed if more tests start after all
 */
const exitIfKeptAlive = () => after(() => process.exit(1), LINGER_MS).unref();

/** The worker count that this run asks for; an order needs one. */
function workers() {
  if (plan.workers) note('workers');
  return plan.ordered ? 1 : plan.workers;
}

module.exports = {
  arrange,
  begin,
  beginAlongside,
  chooseFiles,
  claim,
  conclude,
  end,
  enter,
  enterBlock,
  exitIfKeptAlive,
  familyRank,
  fault,
  fileRank,
  /** For a runner whose tests wait for another process, in which time cannot be skipped. */
  keepRealTime: () => void (hurry = undefined),
  leave,
  lookOutFor,
  note,
  plan,
  rank,
  ranOut,
  report,
  seriesOf,
  settle,
  takesTurns,
  tellOfSandbox,
  workers,
  useSourceMaps: (/** @type {typeof sandbox.sourceMapOf} */ lookUp) => void (sandbox.sourceMapOf = lookUp),
};
// Setup files inside a runner's sandbox cannot load this module, but can reach the real `process`.
Object.defineProperty(process, Symbol.for('flake-monster.suite'), { value: module.exports, configurable: true });
