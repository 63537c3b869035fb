// Counts the passes through each site, and decides how long each one waits.
'use strict';

const { draw, hashName } = require('./draws.cjs');
const { isLiteral } = require('./tags.cjs');

/** A site may spend this many of the longest delays freely, which covers a short loop in full. */
const FREE_DELAYS = 10;
/** The longest delay counts as at least this, so that `--max-delay 0` does not silence a site at once. */
const LEAST_DELAY_MS = 10;
/** After that a site gets one part in this many of the time, so a hot loop slows the suite only a little. */
const TIME_PARTS = 10;
/** What a pass is charged even if it does not wait, since watching a promise takes time too. */
const PASS_COST_MS = 0.1;
/** Reading the time costs more than a pass, so after this many a site looks at only one in this many. */
const HOT_CALLS = 16384;
const HOT_STRIDE = 256;
/** In a site's pins, the call number that stands for every call. */
const EVERY_CALL = 0;

/**
 * Each call has two draws of its own: whether it is slow, and by how much it falls short.
 * @type {(math: Math, plan: import('./types').Plan, site: import('./types').Site, forced?: boolean) => number}
 */
const delayOfCall = (math, plan, site, forced) => {
  const pins = plan.pins && (plan.pins[site.key] || {});
  if (pins && !isLiteral(site.key)) return pins[site.calls] || pins[EVERY_CALL] || 0;
  if (forced || site.ms <= plan.min) return site.ms;
  if (draw(math, site.hash, 2 * site.calls) * 100 >= plan.chance) return plan.min;
  return math.round(site.ms - ((site.ms - plan.min) * draw(math, site.hash, 2 * site.calls + 1) * plan.spread) / 100);
};

/** @type {(context: import('./types').Context) => import('./types').Sites} */
const createSites = (context) => {
  const plan = context.plan;
  const host = context.host;
  const math = context.realm.Math;
  /** @type {Map<string, import('./types').Site>} */
  const sites = new context.realm.Map();
  const started = host.now();

  /** @type {(site: import('./types').Site) => boolean} */
  const isSpent = (site) => {
    const allowance = FREE_DELAYS * math.max(plan.max, site.ms, LEAST_DELAY_MS);
    return site.spent > allowance && site.spent > allowance + (host.now() - started) / TIME_PARTS;
  };

  return {
    get: (key, ms, name) => {
      let site = sites.get(key);
      if (!site) {
        sites.set(key, (site = { key, hash: hashName(math, plan.seed, name), ms, calls: 0, spent: 0 }));
        if (name) host.log({ e: 'reach', key });
      }
      return site;
    },
    pass: (site, forced, origin) => {
      const call = ++site.calls;
      if ((call > HOT_CALLS && call % HOT_STRIDE > 0) || isSpent(site) || (context.timersAreFake() && !site.isRealIo)) return void 0;
      site.spent += PASS_COST_MS;
      const pass = { call, ms: delayOfCall(math, plan, site, forced), forced, origin };
      if (host.passed) host.passed(site, pass);
      return pass;
    },
    reset: () => sites.forEach((site) => (site.calls = site.spent = 0)),
  };
};

module.exports = { createSites };
