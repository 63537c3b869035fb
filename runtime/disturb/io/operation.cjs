// Wraps one operation that ends in a callback or a promise.
'use strict';

const { draw } = require('../../engine/draws.cjs');
const { unlisted } = require('../../host/activity.cjs');
const chances = require('../../host/chances.cjs');
const { engine } = require('../../host/engine.cjs');
const { isIgnored, keyOf } = require('../../host/lines.cjs');
const { describe, ofOperation } = require('../../host/origin.cjs');
const { log, plan } = require('../../host/plan.cjs');
const trace = require('../../host/trace.cjs');
const { isHolding } = require('../../host/waits.cjs');
const { callerOf, context } = require('../../host/caller.cjs');

/** @typedef {'start' | 'finish'} Phase */
/**
 * @typedef {object} Style
 * @property {Phase} usual
 * @property {boolean} [promised]
 * @property {(args: any[]) => any[] | undefined} [keep] the arguments for a late start, if the call can have one
 * @property {(args: any[]) => boolean} [answersAtOnce] there is no operation behind this call
 * @property {(args: any[]) => AbortSignal | undefined} [signalOf] what makes it fail at once, until it has answered
 * @property {(args: any[]) => string} describe
 */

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
    if (usual && plan.pins?.[keyOf('usual', caller)]) plan.pins[key] ??= plan.pins[keyOf('usual', caller)];
    const slow = draw(Math, site.hash, 0) * 100 < plan.share / (usual ? 1 : 4);
    const percent = plan.low + (plan.high - plan.low) * draw(Math, site.hash, 1);
    site.ms = slow ? Math.round(plan.min + ((plan.max - plan.min) * percent) / 100) : plan.min;
    site.isRealIo = plan.machine !== undefined;
    log({ e: 'function', key, name: caller.name });
  }
  const pass = sites.pass(site, false, caller.origin ?? {});
  if (pass) chances.offer({ key, call: pass.call, unusual: !usual }, caller.origin);
  if (pass && usual && trace.hasRoom()) {
    trace.moment({ what, key, call: pass.call, ...(isHolding() ? describe(caller.origin) : { detail: caller.origin?.detail }) });
  }
  return pass?.ms ? (then) => pauses.start(site, pass, false, then) : undefined;
}

/**
 * @param {Style} style
 * @returns {import('../../host/intercept.cjs').Trap}
 */
function late({ usual, promised, keep, answersAtOnce, signalOf, describe: detailOf }) {
  return function trap(original, self, args) {
    const place = (promised || typeof args.at(-1) === 'function') && !answersAtOnce?.(args) && callerOf(trap);
    if (!place) return Reflect.apply(original, self, args);
    const caller = { ...place, origin: ofOperation(detailOf(args), trap) };
    const kept = keep?.(args);
    const start = kept && delayFor(caller, 'start', usual === 'start');
    const finish = delayFor(caller, 'finish', usual === 'finish');
    if (start) args = kept;

    /** @param {() => void} answer */
    const finished = (answer) => {
      unlisted.operations--;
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
      unlisted.operations++;
      return result;
    };

    if (promised) {
      if (!start && !finish) return Reflect.apply(original, self, args);
      return new Promise((resolve, reject) => {
        const signal = signalOf?.(args);
        const abort = () => reject(signal?.reason);
        /** @type {(settle: (result: unknown) => void) => (result: unknown) => void} */
        const answer = (settle) => (result) => {
          if (signal?.aborted) return void (unlisted.operations--, settle(result));
          signal?.addEventListener('abort', abort);
          return finished(() => (signal?.removeEventListener('abort', abort), settle(result)));
        };
        const begin = () => {
          try {
            call().then(answer(resolve), answer(reject));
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
