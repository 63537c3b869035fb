// Keeps things back from a page or a test. A fixed length would miss narrow windows and cost its time in every sound
// test, so a hold ends at an event: mostly, that the test has come to wait for it.
'use strict';

const { log, plan } = require('../host/plan.cjs');
const { after } = require('../host/time.cjs');
const trace = require('../host/trace.cjs');
const { actsOnThePage, clockMs, pendingSteps, requestsUnderWay, test } = require('./execution.cjs');
const probe = require('./probe.cjs');
const { quietly } = require('./wire.cjs');

/**
 * @typedef {object} Pinned one pass through a point, with the pin on it
 * @property {import('../protocol').Phase} phase
 * @property {string} key
 * @property {number} call
 * @property {number} ms
 * @property {string} detail
 * @property {import('./execution.cjs').Line[]} calledFrom
 * @typedef {Pinned & { began: number, leftMs: number, isDue: () => boolean, release: () => void }} Hold
 */

const TICK_MS = 10;
/** A step that has made no headway for this long, and for some of the test's usual steps, is waiting. */
const PATIENCE = plan.warm ? { ms: 150, steps: 2 } : { ms: 300, steps: 4 };
/** A warm try gives up on a step that waits for this long, with nothing due in the page for `QUIET_MS`. */
const HOPELESS_MS = 600;
const QUIET_MS = 3000;
/** All the holds of a test take at most this share of its time limit. */
const SHARE_OF_LIMIT = 1 / 3;

/** @type {Hold[]} */
const held = [];
let isTicking = false;
let isProbing = false;

/** Our delays must stay well inside the limits of the test's own waits. @param {number} ms */
function hasRoomFor(ms) {
  const isTight = (/** @type {import('./execution.cjs').Step} */ step) => step.kind !== 'sleep' && step.limitMs > 0 && clockMs() - step.began + ms > step.limitMs / 2;
  return test.isOpen && !pendingSteps().some(isTight) && (test.limitMs === 0 || test.heldMs < test.limitMs * SHARE_OF_LIMIT);
}

/** Tells the campaign that a disturbance has begun. @param {Pinned} pinned */
function record({ key, call, ms, detail, calledFrom }) {
  test.hasHeld = true;
  log({ e: 'hold', key, call, ms, instant: false, detail, calledFrom, ...trace.during() });
  trace.moment({ what: 'held', key, call, detail });
}

/**
 * Ends when the test waits for it, when it is due, or when the pin's time is up.
 * @param {Pinned} pinned
 * @param {() => boolean} [isDue]
 * @returns {Promise<void>}
 */
function hold(pinned, isDue = () => false) {
  if (!hasRoomFor(patienceMs())) return Promise.resolve();
  record(pinned);
  return new Promise((resolve) => {
    const release = () => {
      held.splice(held.indexOf(one), 1);
      test.lastActivity = clockMs();
      trace.moment({ what: 'released', key: pinned.key, call: pinned.call, detail: pinned.detail });
      resolve();
    };
    const one = { ...pinned, began: clockMs(), leftMs: pinned.ms, isDue, release };
    held.push(one);
    keepTicking();
  });
}

function patienceMs() {
  const lengths = test.steps.filter((step) => step.kind === 'action' && step.ended).map((step) => Number(step.ended) - step.began);
  return Math.max(PATIENCE.ms, PATIENCE.steps * (lengths.length > 0 ? Math.min(...lengths) : 0));
}

/** A click does not wait for the request that it has caused, and on a busy machine it ends long after. @param {import('./execution.cjs').Step} step */
const mayBeBehindAHold = (step) => actsOnThePage(step) && held.length > 0 && held.every((one) => one.began > step.began);

/** For how long the test has waited with nothing else to wait for. */
function waitedMs() {
  const steps = pendingSteps();
  if (steps.length === 0 || steps.some((step) => step.kind === 'sleep' || mayBeBehindAHold(step)) || requestsUnderWay().length > 0) return 0;
  return clockMs() - Math.max(test.lastActivity, ...steps.map((step) => step.began + step.ownMs));
}

/** Which of them the test needs is not known. The latest goes first, and the parts of one script go together. */
function releaseLatest() {
  const latest = held.findLast((one) => one.phase !== 'late_step');
  for (const one of held.filter((other) => other === latest || (other.phase === 'late_asset' && latest?.phase === 'late_asset'))) one.release();
}

const releaseAll = () => [...held].forEach((one) => one.release());

/** @type {(requests: import('./execution.cjs').Request[], withinMs: number) => Promise<void>} */
async function untilAnswered(requests, withinMs) {
  for (const end = clockMs() + withinMs; requests.some((request) => !request.ended) && clockMs() < end; ) await probe.sleep(TICK_MS);
}

/** A step that comes round again is part of a poll, so the test is waiting. @param {import('./execution.cjs').Step} step */
function beforeStep(step) {
  const since = held[0]?.began ?? Infinity;
  const isAPoll = ['read', 'wait'].includes(step.kind) && test.steps.some((other) => other !== step && other.stack === step.stack && other.began > since);
  if (isAPoll) releaseAll();
}

/** A broken test mostly waits out a time limit. Closing its pages ends that wait at the same line. */
async function giveUpIfHopeless() {
  if (isProbing || held.length > 0 || waitedMs() < HOPELESS_MS) return;
  isProbing = true;
  if ((await probe.busyMs(QUIET_MS)) > 0) test.lastActivity = clockMs();
  isProbing = false;
  if (!test.isOpen || waitedMs() < HOPELESS_MS) return;
  test.gaveUp = true;
  for (const page of probe.pages()) quietly(page, () => page.close());
}

/** Time stands still while a person steps through the test. */
const isPaused = () => probe.pages().some((page) => page.context().debugger?.pausedDetails?.());

/** @param {number} elapsedMs */
function tick(elapsedMs) {
  if (isPaused()) return void pendingSteps().forEach((step) => (step.began = clockMs()));
  if (held.length > 0) test.heldMs += elapsedMs;
  for (const one of [...held]) if ((one.leftMs -= elapsedMs) <= 0 || one.isDue() || !hasRoomFor(patienceMs())) one.release();
  if (waitedMs() > patienceMs()) releaseLatest();
  if (plan.warm) giveUpIfHopeless();
}

function keepTicking() {
  if (isTicking || !test.isOpen || !test.hasHeld || (held.length === 0 && !plan.warm)) return;
  const began = clockMs();
  isTicking = true;
  after(() => ((isTicking = false), tick(clockMs() - began), keepTicking()), TICK_MS);
}

module.exports = { beforeStep, hasRoomFor, hold, keepTicking, record, releaseAll, untilAnswered, isHolding: () => held.length > 0 };
