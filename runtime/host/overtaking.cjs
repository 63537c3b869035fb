// A wait ends just after the next call of its line has had its answer. No fixed delay hits so narrow a window each time.
'use strict';

const { callerOf } = require('./caller.cjs');
const chances = require('./chances.cjs');
const { keyOf } = require('./lines.cjs');
const { anyPinned, pinned } = require('./pins.cjs');
const { plan } = require('./plan.cjs');
const { microseconds } = require('./time.cjs');
const { drain } = require('./timers.cjs');
const waits = require('./waits.cjs');

/** @typedef {import('../engine/types').Pass} Pass */

const PHASE = 'overtaken';

/** By site, the operation that ended last. @type {Map<string, { pass: Pass, instant: boolean, at: number }>} */
const lastEnded = new Map();
/** By site, the key of its pin. @type {Map<string, string>} */
const pinKeys = new Map();
/** The passes that began as another wait ended, and so may follow from it. @type {WeakSet<Pass>} */
const sequels = new WeakSet();
let hasJustEnded = false;

/** @type {(site: string, pass: Pass) => void} */
function passed(site, pass) {
  if (hasJustEnded) sequels.add(pass);
  const caller = anyPinned(PHASE) > 0 && callerOf(passed);
  const ms = caller && pinned({ ...caller, call: pass.call }, PHASE);
  if (!ms) return;
  const key = keyOf(PHASE, caller);
  Object.assign(pass, { ms, key });
  pinKeys.set(site, key);
}

/** @type {(site: string, pass: Pass, instant: boolean) => void} */
function ended(site, pass, instant) {
  const key = pinKeys.get(site);
  if (key) drain(() => waits.releaseEarlier(key, pass.call));
  if (!chances.areWanted() || pass.unreal) return;
  if (!hasJustEnded) drain(() => (hasJustEnded = false));
  hasJustEnded = true;
  const [last, at] = [lastEnded.get(site), microseconds()];
  lastEnded.set(site, { pass, instant, at });
  if (!last || last.pass.call >= pass.call || sequels.has(pass) || at - last.at > 1000 * plan.max) return;
  const [line] = last.pass.origin?.callers?.lines() ?? [];
  if (line) chances.offer({ key: keyOf(PHASE, line), call: last.pass.call, instant: last.instant, began: last.pass.began }, last.pass.origin);
}

module.exports = { ended, passed, reset: () => (lastEnded.clear(), pinKeys.clear()) };
