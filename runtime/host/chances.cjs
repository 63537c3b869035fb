// Tells the campaign, during a control, of each pass through a point that could have gone another way.
//
// Passes of one point from the same callers are alike, so the first few and the last stand for them all.
'use strict';

const { isControl } = require('./executions.cjs');
const { log, plan } = require('./plan.cjs');
const { microseconds } = require('./time.cjs');
const timers = require('./timers.cjs');
const trace = require('./trace.cjs');

/** @typedef {Omit<import('../protocol').Offered, 'at' | 'timersMs'> & { at?: number }} Chance */

const FIRST_ALIKE = 3;
/** Finding a pass's callers takes some microseconds, so a hot loop has only this many looked at. */
const LOOKS_PER_TEST = 3000;
/** A test with more than this is not explored in full. */
const CHANCES_PER_TEST = 400;

const fresh = () => ({
  isOpen: Boolean(plan.events) && isControl(),
  looks: 0,
  told: 0,
  /** @type {Map<string, number>} */
  counts: new Map(),
  /** @type {Map<string, import('../protocol').Offered>} */
  lasts: new Map(),
});

/** @type {ReturnType<typeof fresh> | undefined} */
let state;

const current = () => (state ??= fresh());

const areWanted = () => current().isOpen && current().looks < LOOKS_PER_TEST;

/** @param {import('../protocol').Offered} chance */
function tell(chance) {
  const { told } = current();
  if (told < CHANCES_PER_TEST) log({ e: 'chance', ...chance });
  else if (told === CHANCES_PER_TEST) log({ e: 'more_chances', ...trace.during() });
  current().told++;
}

/**
 * @param {Chance} chance
 * @param {import('./origin.cjs').Origin} [origin]
 */
function offer(chance, origin) {
  if (!areWanted()) return;
  const { counts, lasts } = current();
  current().looks++;
  const context = `${chance.key} ${chance.unreal} ${origin?.callers?.frames.map((frame) => frame.getLineNumber())}`;
  const count = counts.get(context) ?? 0;
  counts.set(context, count + 1);
  const placed = { ...trace.during(), at: microseconds(), ...chance, timersMs: timers.ahead() };
  if (count < FIRST_ALIKE) tell(placed);
  else lasts.set(context, placed);
}

/** The test, or the stretch between tests, is over. */
function close() {
  current().lasts.forEach(tell);
  current().lasts.clear();
  current().isOpen = false;
}

function reset() {
  close();
  state = undefined;
}

module.exports = { areWanted, close, offer, reset };
