// Puts the engine together, and sends each injected call to the part that handles it.
'use strict';

const { watchSteps } = require('./iterables.cjs');
const { createPageHost } = require('./page.cjs');
const { createPauses } = require('./pauses.cjs');
const { createWatch } = require('./promises.cjs');
const { createSites } = require('./sites.cjs');
const { Kind, isLiteral, readTag } = require('./tags.cjs');
const { hasFakeTimers } = require('./timers.cjs');
const { createTurns } = require('./turns.cjs');

/** @type {(realm: import('./types').Realm, plan: import('./types').Plan, host: import('./types').Host) => import('./types').Engine} */
const createEngine = (realm, plan, host) => {
  const Native = realm.Promise;
  const context = { realm, plan, host, timersAreFake: () => hasFakeTimers(engine.realm) };
  const sites = createSites(context);
  const pauses = createPauses(context);
  const turns = createTurns(host);
  const watch = createWatch(context, { sites, pauses, turns });
  /** The forced delay that the next call with no argument awaits. @type {unknown} */
  let pending;

  /** @type {Map<unknown, import('./types').Tagged>} */
  const known = new realm.Map();

  /** @type {(text: unknown) => import('./types').Tagged} */
  const learn = (text) => {
    const tag = readTag(text);
    const planned = plan.delays && tag.key in plan.delays ? plan.delays[tag.key] : plan.min;
    const tagged = { kind: tag.kind, site: sites.get(tag.key, tag.ms === void 0 ? planned : tag.ms, isLiteral(tag.key) ? '' : tag.key) };
    known.set(text, tagged);
    return tagged;
  };

  /** @type {(site: import('./types').Site, pass: import('./types').Pass) => unknown} */
  const pause = (site, pass) => {
    let waits = false;
    pending = new Native((resolve) => (waits = pauses.start(site, pass, false, () => resolve(void 0))));
    return waits && pending;
  };

  /** @type {(site: import('./types').Site, iterable: unknown) => unknown} */
  const watchLoop = (site, iterable) => watchSteps(realm, iterable, (step) => watch(site, Kind.ForAwait, step));

  /** A promise if the site waits now, and otherwise false, so that a quiet site never yields. @type {(site: import('./types').Site) => unknown} */
  const force = (site) => {
    const pass = sites.pass(site, true);
    return !!pass && pass.ms > 0 && pause(site, pass);
  };

  /** @type {import('./types').Engine} */
  const engine = {
    realm,
    sites,
    pauses,
    turns,
    visit: (caller, first, rest) => {
      engine.realm = caller;
      const value = rest[0];
      if (typeof first !== 'string' && rest.length) return value;
      if (first === void 0) return pending;
      const tag = known.get(first) || learn(first);
      if (tag.kind === Kind.Forced) return force(tag.site);
      return tag.kind === Kind.ForAwait ? watchLoop(tag.site, value) : watch(tag.site, tag.kind, value);
    },
  };
  return engine;
};

/**
 * The preload's engine if it can be reached, as in a process that lost NODE_OPTIONS; otherwise one for a page.
 * @type {(realm: import('./types').Realm, plan: import('./types').Plan) => import('./types').Engine}
 */
const startEngine = (realm, plan) => {
  /** @type {import('./types').Engine | undefined} */
  let preloaded;
  try {
    if (plan.preload) preloaded = realm.process.getBuiltinModule('module').createRequire(plan.preload)(plan.preload).engine();
  } catch (_) {
    preloaded = void 0;
  }
  return preloaded || createEngine(realm, plan, createPageHost(realm, plan.report));
};

module.exports = { createEngine, startEngine };
