// Wraps one operation that ends in a callback or a promise.
'use strict';

const { draw } = require('../../engine/draws.cjs');
const { engine } = require('../../host/engine.cjs');
const { isIgnored, keyOf } = require('../../host/lines.cjs');
const { describe, ofOperation } = require('../../host/origin.cjs');
const { log, plan } = require('../../host/plan.cjs');
const trace = require('../../host/trace.cjs');
const { isHolding, state } = require('../../host/waits.cjs');
const { callerOf, context } = require('../../host/caller.cjs');

/** @typedef {'start' | 'finish'} Phase */
/** @typedef {{ usual: Phase, promised?: boolean, deferrable?: boolean, describe: (args: any[]) => string }} Style */

/**
 * Counts a pass through one phase of the caller's line. The result runs its argument, late or at once.
 * @param {import('../../host/caller.cjs').Caller} caller
 * @param {Phase} phase
 * @param {boolean} usual the other phase is slow a quarter as often
 * @param {'started' | 'ended'} [what] what happens now, by the trace
 * @returns {((then: () => void) => void) | undefined} nothing if this pass has no delay
 */
function delayFor(caller, phase, usual, what = 'started') {
  if (isIgnored(caller)) return undefined;
  const { sites, pauses } = engine();
  const key = keyOf(phase, caller);
  const site = sites.get(key, -1, `${caller.file} ${caller.name} ${phase}`);
  if (site.ms < 0) {
    if (usual && plan.pins) plan.pins[key] ??= plan.pins[keyOf('usual', caller)];
    const slow = draw(Math, site.hash, 0) * 100 < plan.share / (usual ? 1 : 4);
    const percent = plan.low + (plan.high - plan.low) * draw(Math, site.hash, 1);
    site.ms = slow ? Math.round(plan.min + ((plan.max - plan.min) * percent) / 100) : plan.min;
    site.isRealIo = plan.machine !== undefined;
    log({ e: 'function', key, name: caller.name });
  }
  const pass = sites.pass(site, false, caller.origin ?? {});
  if (pass && usual && trace.hasRoom()) {
    trace.moment({ what, key, call: pass.call, ...(isHolding() ? describe(caller.origin) : { detail: caller.origin?.detail }) });
  }
  return pass?.ms ? (then) => pauses.start(site, pass, false, then) : undefined;
}

/** @param {any} value */
const isOptions = (value) => Object.prototype.toString.call(value) === '[object Object]' && Object.getPrototypeOf(value)?.constructor?.name === 'Object';

/**
 * Whether a call can start later and mean the same: its target is plain, and it holds no signal that
 * would abort it sooner than it could have been. Bad arguments must throw at once, as they do today.
 * @param {any[]} args
 */
function canWait(args) {
  const [target] = args;
  const named = (typeof target === 'string' && target !== '' && !target.includes('\0')) || target instanceof URL;
  return named && args.every((arg) => arg !== undefined && arg !== null && !arg.signal);
}

/**
 * @param {Style} style
 * @returns {import('../../host/intercept.cjs').Trap}
 */
function late({ usual, promised, deferrable, describe: detailOf }) {
  return function trap(original, self, args) {
    const place = (promised || typeof args.at(-1) === 'function') && callerOf(trap);
    if (!place) return Reflect.apply(original, self, args);
    const caller = { ...place, origin: ofOperation(detailOf(args), trap) };
    const start = deferrable && canWait(args) ? delayFor(caller, 'start', usual === 'start') : undefined;
    const finish = delayFor(caller, 'finish', usual === 'finish');
    if (start) args = args.map((arg) => (isOptions(arg) ? { ...arg } : arg));

    /** @param {() => void} answer */
    const finished = (answer) => {
      state.operations--;
      if (!finish) return answer();
      let held = false;
      finish(() => {
        // Whoever awaits this operation has been kept waiting already.
        if (held) engine().turns.resumed();
        answer();
      });
      held = true;
    };
    const call = () => {
      const result = Reflect.apply(original, self, args);
      state.operations++;
      return result;
    };

    if (promised) {
      if (!start && !finish) return Reflect.apply(original, self, args);
      return new Promise((resolve, reject) => {
        const begin = () => {
          try {
            call().then(
              (/** @type {unknown} */ value) => finished(() => resolve(value)),
              (/** @type {unknown} */ error) => finished(() => reject(error)),
            );
          } catch (error) {
            reject(error);
          }
        };
        if (start) start(begin);
        else begin();
      });
    }

    const callback = args.at(-1);
    args[args.length - 1] = function (/** @type {unknown[]} */ ...results) {
      finished(() => {
        const outer = context.inherited;
        context.inherited = caller;
        try {
          callback.apply(this, results);
        } finally {
          context.inherited = outer;
        }
      });
    };
    if (!start) return call();
    let returned = false;
    start(() => {
      try {
        call();
      } catch (error) {
        if (!returned) throw error;
        log({ e: 'distorted' });
        callback(error);
      }
    });
    returned = true;
    return undefined;
  };
}

module.exports = { delayFor, late };
