// Natural delays. A slow pass swaps the promise for a gate that opens late. A quiet pass gives the promise
// back as it is, so that it adds no tick.
'use strict';

const { echoIfUnheard, onFirstListener } = require('./listeners.cjs');
const { Kind } = require('./tags.cjs');

/** A promise of any realm, but of no subclass and with no `then` of its own. @type {(value: unknown) => value is Promise<unknown>} */
const isPlainPromise = (value) => {
  const promise = /** @type {Promise<unknown>} */ (value);
  const maker = {}.toString.call(value) === '[object Promise]' && promise.constructor;
  return !!maker && maker.name === 'Promise' && promise.then === maker.prototype.then;
};

/** @type {(Maker: PromiseConstructor) => import('./types').Gate} */
const createGate = (Maker) => {
  const gate = /** @type {import('./types').Gate} */ ({});
  gate.promise = new Maker((resolve, reject) => {
    gate.resolve = resolve;
    gate.reject = reject;
  });
  return gate;
};

/** @type {(context: import('./types').Context, parts: import('./types').Parts) => import('./types').Watch} */
const createWatch = (context, parts) => {
  const realm = context.realm;
  const Native = realm.Promise;
  const settled = Native.resolve();
  const turns = parts.turns;
  const host = context.host;
  /** What to wait for in place of each watched promise, so that all who wait wake together, in order. @type {WeakMap<object, unknown>} */
  const standIns = new realm.WeakMap();

  /**
   * Calls `wake` when `promise` has settled and the pass has had its delay.
   * @type {(promise: Promise<unknown>, wait: import('./types').Wait, wake: (fulfilled: boolean, result: unknown) => void) => void}
   */
  const follow = (promise, wait, wake) => {
    const called = turns.now();
    let alreadySettled = true;
    /** @type {(fulfilled: boolean) => (result: unknown) => void} */
    const settle = (fulfilled) => (result) => {
      const resume = () => {
        turns.resumed();
        wake(fulfilled, result);
      };
      // Only an operation can be slow. A promise that was settled long ago is none, and one that
      // the user's code has just settled follows it by microtasks, however slow the machine.
      let isOperation = alreadySettled ? wait.kind !== Kind.AwaitStored && wait.kind !== Kind.ThenStored : !turns.justResumed(called);
      const instant = turns.isSameTurn(called);
      if (host.ended) isOperation = host.ended(wait, promise, isOperation, instant);
      if (isOperation || context.plan.pins) parts.pauses.start(wait.site, wait.pass, instant || !!wait.pass.isMocked, resume);
      else resume();
    };
    promise.then(settle(true), settle(false));
    settled.then(() => (alreadySettled = false));
  };

  /** A hand-off has no delay. It is watched so that what it wakes is not taken for an operation. @type {(promise: Promise<unknown>, site: import('./types').Site) => void} */
  const watchHandOff = (promise, site) => {
    standIns.set(promise, promise);
    follow(promise, { site, kind: Kind.HandOff, pass: { call: 0, ms: 0 } }, (fulfilled, result) => fulfilled || rejected(result));
    const rejected = echoIfUnheard(realm, promise);
  };

  /** @type {(site: import('./types').Site, kind: string, value: unknown, pass: import('./types').Pass) => unknown} */
  const watchPass = (site, kind, value, pass) => {
    const promise = isPlainPromise(value) && value;
    if (!value || typeof (/** @type {PromiseLike<unknown>} */ (value).then) !== 'function') pass.unreal = 'plain_value';
    // Only `await` takes any stand-in; elsewhere it must be a promise with nothing of its own.
    const isAwaited = kind === Kind.Await || kind === Kind.AwaitStored || kind === Kind.ForAwait;
    if (isAwaited ? !promise && !pass.ms : !promise || realm.Object.keys(promise).length) return value;

    if (pass.unreal && context.plan.realistic) return value;
    const gate = pass.ms ? createGate(promise ? /** @type {PromiseConstructor} */ (promise.constructor) : Native) : void 0;
    const standIn = /** @type {Promise<unknown>} */ (gate ? gate.promise : value);
    if (promise) standIns.set(promise, standIn);
    const start = () =>
      follow(promise || Native.resolve(value), { site, kind, pass }, (fulfilled, result) => {
        if (promise) standIns.set(promise, promise);
        if (gate) (fulfilled ? gate.resolve : gate.reject)(result);
      });
    // Whether its maker has handled a shared promise cannot be seen, so it is left untouched until someone waits.
    if (kind === Kind.Shared && realm.Object.isExtensible(standIn)) onFirstListener(realm, standIn, start);
    else start();
    return standIn;
  };

  return (site, kind, value) => {
    // This comes first, since looking at a promise that we watch would count as listening to it.
    const known = standIns.get(/** @type {object} */ (value));
    if (known) return known;
    if (kind === Kind.HandOff && isPlainPromise(value)) watchHandOff(value, site);
    const pass = kind !== Kind.HandOff && parts.sites.pass(site);
    return pass ? watchPass(site, kind, value, pass) : value;
  };
};

module.exports = { createWatch };
