// Reads from a control's steps and requests where things could have gone another way.
'use strict';

const { actsOnThePage } = require('./execution.cjs');
const { isOutdatedBy } = require('./names.cjs');

/**
 * @typedef {import('./execution.cjs').Step} Step
 * @typedef {import('./execution.cjs').Request} Request
 * @typedef {{ phase: import('../protocol').Phase, ms: number, step: Step, request?: Request }} Offer
 */

/** A gap of this length between two steps is a sleep of the test's own. */
const LEAST_SLEEP_MS = 100;
/** How far past a sleep a stall of the page ends, to outlast the read after it. */
const STALL_SLACK_MS = 300;
/** Holding one part of a script holds the whole. */
const ASSETS_PER_STEP = 6;

/** The reads that a sleep comes just before, each with the step before that sleep. @param {Step[]} steps */
function readsAfterSleeps(steps) {
  const awake = steps.filter((step) => step.kind !== 'sleep');
  const hasSlept = (/** @type {Step} */ before, /** @type {Step} */ read) => steps.indexOf(read) > steps.indexOf(before) + 1 || read.began - Number(before.ended) >= LEAST_SLEEP_MS;
  return awake.slice(1).flatMap((read, at) => (read.kind === 'read' && hasSlept(awake[at], read) ? [{ before: awake[at], read }] : []));
}

/**
 * @param {{ steps: Step[], requests: Request[] }} control
 * @param {{ usualMs: number, widestMs: number }} reach a hold outlasts a sleep up to `widestMs`
 * @returns {Offer[]}
 */
function offersOf({ steps, requests }, { usualMs, widestMs }) {
  const sleeps = readsAfterSleeps(steps);
  /** A busy machine comes to the read later than the control did, so a hold goes well past it. @param {number} began */
  const lengthFrom = (began) => {
    const raced = sleeps.find(({ before, read }) => began < read.began && Number(before.ended) - began < usualMs);
    const untilTheRead = raced ? Math.round(raced.read.began - began) : 0;
    return untilTheRead < widestMs ? Math.min(untilTheRead + usualMs, widestMs) : usualMs;
  };

  /** @type {Offer[]} */
  const offers = [];
  for (const request of requests.filter((one) => one.kind !== 'other' && !one.isPartOfLoading)) {
    const { step, kind, began } = request;
    const isAsset = kind === 'script' || kind === 'asset';
    if (isAsset && offers.filter((one) => one.phase === 'late_asset' && one.step === step).length >= ASSETS_PER_STEP) continue;
    offers.push({ phase: isAsset ? 'late_asset' : 'late_request', ms: lengthFrom(began), step, request });
    const outdates = (/** @type {Request} */ later) => later.kind === 'data' && later.began > began && later.began - began < usualMs && isOutdatedBy(request, later);
    if (kind === 'data' && requests.some(outdates)) offers.push({ phase: 'late_answer', ms: usualMs, step, request });
  }
  steps.slice(0, -1).forEach((step, at) => {
    if (['navigation', 'input', 'action', 'wait'].includes(step.kind)) offers.push({ phase: 'late_step', ms: usualMs, step });
    const sleep = sleeps.find(({ before }) => before === step);
    if (actsOnThePage(step) && (sleep || steps[at + 1].kind === 'read')) offers.push({ phase: 'late_frame', ms: lengthFrom(Number(step.ended)), step });
    const pastTheSleep = sleep ? Math.round(sleep.read.began - Number(step.ended) + STALL_SLACK_MS) : Infinity;
    if (pastTheSleep <= widestMs) offers.push({ phase: 'page_stall', ms: pastTheSleep, step });
  });
  return offers;
}

module.exports = { offersOf };
