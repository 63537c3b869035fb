// Builds the delay engine for Node, with a host that can log and see the event loop.
'use strict';

const { createEngine } = require('../engine/create.cjs');
const { Kind } = require('../engine/tags.cjs');
const chances = require('./chances.cjs');
const { describe, ofWait, requests, wrappedValues } = require('./origin.cjs');
const overtaking = require('./overtaking.cjs');
const { plan, log } = require('./plan.cjs');
const { microseconds, now } = require('./time.cjs');
const timers = require('./timers.cjs');
const trace = require('./trace.cjs');
const waits = require('./waits.cjs');

const KEY = 'flake-monster[jt92-se2j!]';

const unawaitedSites = new Set(plan.unawaitedSites);

/** @type {import('../engine/types').Engine | undefined} */
let built;

/** @type {NonNullable<import('../engine/types').Host['passed']>} */
function passed({ key }, pass) {
  trace.busy();
  if (pass.forced) return void (unawaitedSites.has(key) && chances.offer({ key, call: pass.call }));
  if (plan.pins) overtaking.passed(key, pass);
  if (!pass.ms && !trace.hasRoom() && !chances.areWanted()) return;
  pass.origin ??= ofWait(pass.call);
  pass.began = microseconds();
  pass.stretch = trace.during();
}

/** @type {NonNullable<import('../engine/types').Host['ended']>} */
function ended({ site, kind, pass }, promise, seemsAnOperation, instant) {
  if (!instant && timers.isWokenBy('timer')) pass.unreal = 'late_timer';
  pass.isMocked = timers.isWokenBy('mock');
  // An iterator that has its next item at hand gives a value, and the promise round it is only the protocol's.
  if (instant && kind === Kind.ForAwait) pass.unreal = 'plain_value';
  const isWrappedValue = wrappedValues.has(promise);
  if (isWrappedValue) pass.unreal = 'plain_value';
  const { call, origin, unreal } = pass;
  // Two requests to a mock server can end in one turn, and neither follows from the other.
  const isOperation = (seemsAnOperation && !isWrappedValue) || requests.has(promise);
  if (call && isOperation && trace.hasRoom()) {
    trace.moment({ what: 'ended', key: site.key, call, unreal, ...(waits.isHolding() ? describe(origin) : { detail: origin?.detail }) });
  }
  if (call && isOperation && unreal !== 'plain_value' && chances.areWanted()) {
    // A wait that began before this test is not passed when the test runs alone.
    const whose = pass.stretch === trace.during() ? {} : { test: undefined, execution: undefined };
    chances.offer({ key: site.key, call, unreal, instant: instant || pass.isMocked, began: pass.began, ...whose }, origin);
  }
  if (call && isOperation && plan.pins) overtaking.ended(site.key, pass, instant || Boolean(pass.isMocked));
  return isOperation;
}

/** @returns {import('../engine/types').Engine} */
function engine() {
  if (built) return built;
  /** @type {import('../engine/types').Host} */
  const host = { now, allows: waits.allows, wait: waits.wait, log, passed, ended, drain: timers.drain };
  built = /** @type {import('../engine/types').Realm} */ (globalThis)[KEY] ?? createEngine(globalThis, plan, host);
  Object.defineProperty(globalThis, KEY, { value: built, configurable: true });
  timers.start();
  return built;
}

module.exports = { KEY, engine, current: () => built };
