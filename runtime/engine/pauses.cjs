// Starts delays, within the schedule's limit on how many may run at once.
'use strict';

const { isLiteral } = require('./tags.cjs');

/** A delay that ends early is still charged this much, the shortest timer there is. */
const LEAST_CHARGE_MS = 1;

/** @type {(context: import('./types').Context) => import('./types').Pauses} */
const createPauses = (context) => {
  const plan = context.plan;
  const math = context.realm.Math;
  // Replaced for each test, so that a delay left over from an earlier one does not use up its limit.
  let running = { count: 0 };

  return {
    start: (site, pass, instant, done) => {
      const ms = pass.forced || !plan.limit || running.count < plan.limit ? pass.ms : plan.min;
      const exact = !!plan.pins || isLiteral(site.key);
      if (!ms || (plan.realistic && pass.unreal) || (context.timersAreFake() && !site.isRealIo) || !(exact || context.host.allows())) {
        done();
        return false;
      }
      const own = running;
      own.count++;
      context.host.wait({ e: 'hold', key: pass.key || site.key, call: pass.call, ms, instant, exact, forced: pass.forced, unreal: pass.unreal, origin: pass.origin }, (waited) => {
        own.count--;
        site.spent += math.max(waited, LEAST_CHARGE_MS);
        done();
      });
      return true;
    },
    reset: () => {
      running = { count: 0 };
    },
  };
};

module.exports = { createPauses };
