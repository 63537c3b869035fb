// Follows the steps of a test, and disturbs those that are pinned: a step returns late, or the page's frames or its
// main thread stop after it.
'use strict';

const { scriptOf } = require('../host/caller.cjs');
const { MOST_CALLERS, keyOf } = require('../host/lines.cjs');
const { pinned } = require('../host/pins.cjs');
const trace = require('../host/trace.cjs');
const { SETTLING_MS, clockMs, requestsUnderWay, test } = require('./execution.cjs');
const holds = require('./holds.cjs');
const probe = require('./probe.cjs');

/** @typedef {import('./execution.cjs').Step} Step */

const OWNERS = ['Frame', 'Page', 'ElementHandle', 'BrowserContext', 'APIRequestContext'];
/** By the method on the wire. @type {[import('./execution.cjs').StepKind, RegExp][]} */
const KINDS = [
  ['sleep', /^waitForTimeout$/],
  ['navigation', /^(goto|reload|goBack|goForward|setContent)$/],
  ['input', /^(fill|type|check|uncheck|selectOption|setInputFiles|keyboard(Type|InsertText))$/],
  ['action', /^(click|dblclick|tap|hover|press|focus|blur|dispatchEvent|dragAndDrop|mouse|keyboard|touchscreen)/],
  ['read', /^(query|eval|textContent|inner|inputValue|getAttribute|is[A-Z]|title|content|boundingBox|screenshot|cookies|storageState|ariaSnapshot)/],
  ['wait', /^(expect|waitFor|__waitInfo__)/],
];
/** About what Playwright takes for one key. */
const KEY_MS = 30;
/** Less than this of a page's work is over before the next step anyway. */
const LEAST_BUSY_MS = 20;

/** The waits for an event, which tell their start and their end in two messages. @type {Map<string, Step>} */
const eventWaits = new Map();

/** @param {import('./wire.cjs').Message} message */
const linesOf = ({ frames }) => frames.filter(({ file }) => scriptOf(file).owner === 'user').map(({ file, line }) => ({ file: scriptOf(file).file, line }));

/** Some reads start with a wait for their element. @param {import('./wire.cjs').Message} message */
function kindOf({ method, name }) {
  if (method === 'waitForSelector' && !/wait/i.test(name)) return 'read';
  return KINDS.find(([, methods]) => methods.test(method))?.[0] ?? 'other';
}

/** @param {import('./wire.cjs').Message} message */
function start(message) {
  const { type, name, params, frames, limitMs } = message;
  const [place, ...callers] = OWNERS.includes(type) && !name.startsWith('route.') && test.isOpen ? linesOf(message) : [];
  const kind = kindOf(message);
  if (!place || (kind === 'other' && type !== 'APIRequestContext')) return undefined;
  const call = test.steps.filter(({ file, line }) => file === place.file && line === place.line).length + 1;
  const ownMs = (params?.text?.length ?? 0) * KEY_MS + (params?.text?.length ?? 1) * (params?.delay ?? 0);
  const [stack, detail] = [frames.map(({ line, column }) => `${line}:${column}`).join(), name.replace(/^Expect "(.*)"$/, 'expect.$1')];
  /** @type {Step} */
  const step = { ...place, call, calledFrom: callers.slice(0, MOST_CALLERS), stack, detail, kind, limitMs, ownMs, began: clockMs() };
  test.steps.push(step);
  test.lastActivity = step.began;
  trace.busy();
  holds.beforeStep(step);
  return step;
}

/** @param {Step} step */
function finish(step) {
  test.lastActivity = step.ended = clockMs();
  const key = keyOf(step.kind === 'input' ? 'answer_lands' : 'late_step', step);
  if (test.isTraced && test.isOpen) trace.moment({ what: step.kind === 'sleep' ? 'fired' : 'ended', key, call: step.call, detail: step.detail });
}

/** @type {(step: Step, phase: import('../protocol').Phase) => holds.Pinned | undefined} */
function pinOn(step, phase) {
  const ms = test.isOpen && test.isTraced && pinned(step, phase);
  return ms ? { phase, key: keyOf(phase, step), call: step.call, ms, detail: step.detail, calledFrom: step.calledFrom } : undefined;
}

/** The step returns only when the page has done all that it has under way. @param {holds.Pinned} pin */
async function letThePageGetAhead(pin) {
  const end = clockMs() + pin.ms;
  const busyMs = async () => Math.max(await probe.busyMs(end - clockMs() - SETTLING_MS), requestsUnderWay().length > 0 ? LEAST_BUSY_MS : 0);
  let [ms, isQuiet, isOver] = [await busyMs(), false, false];
  if (ms < LEAST_BUSY_MS) return;
  const held = holds.hold(pin, () => isQuiet).then(() => (isOver = true));
  for (; ms >= LEAST_BUSY_MS && !isOver; ms = await busyMs()) await Promise.race([held, probe.sleep(ms + SETTLING_MS)]);
  isQuiet = true;
  await held;
}

/** @param {holds.Pinned} pin */
async function letAnswersLand(pin) {
  if (!holds.isHolding()) return;
  const late = test.requests.filter((request) => request.isHeld && request.kind !== 'stream');
  holds.record(pin);
  holds.releaseAll();
  await holds.untilAnswered(late, pin.ms);
  await probe.sleep(SETTLING_MS);
}

/** @param {holds.Pinned} pin */
async function keepFramesBack(pin) {
  const isAnyWaiting = (await probe.ask('holdFrames')).includes(true);
  (isAnyWaiting ? holds.hold({ ...pin, detail: 'the next frame' }) : Promise.resolve()).then(() => probe.ask('openFrames'));
}

/** @param {holds.Pinned} pin */
function stallThePage(pin) {
  if (!holds.hasRoomFor(pin.ms)) return;
  holds.record(pin);
  test.lastActivity = clockMs() + pin.ms;
  probe.ask('stall', pin.ms);
}

/** @type {[import('../protocol').Phase, (pin: holds.Pinned) => unknown][]} */
const AFTER_A_STEP = [
  ['late_frame', keepFramesBack],
  ['answer_lands', letAnswersLand],
  ['late_step', letThePageGetAhead],
  ['page_stall', stallThePage],
];

/** @type {(step: Step, send: () => Promise<any>) => Promise<any>} */
async function make(step, send) {
  if (pinOn(step, 'late_frame')) await probe.ask('closeFrames');
  const result = await send().finally(() => finish(step));
  for (const [phase, disturb] of AFTER_A_STEP) {
    const pin = pinOn(step, phase);
    if (pin) await disturb(pin);
  }
  holds.keepTicking();
  return result;
}

/** @type {import('./wire.cjs').Around} */
function around(message, send) {
  const { waitId, phase } = message.params?.info ?? message.params ?? {};
  const step = waitId && phase !== 'before' ? undefined : start(message);
  if (!waitId) return step ? make(step, send) : send();
  const waited = phase === 'after' && eventWaits.get(waitId);
  if (step) eventWaits.set(waitId, step);
  if (waited && eventWaits.delete(waitId)) finish(waited);
  return send();
}

module.exports = { around };
