// Keeps a rejection that nobody listens to unhandled. Watching a promise marks it as handled, which would hide one.
'use strict';

/**
 * Calls `notice` just before anything first waits for `promise`: `await`, `then` and `Promise.all` all read its
 * `constructor` first. The accessor is not enumerable, and is gone after that read.
 * @type {(realm: import('./types').Realm, promise: Promise<unknown>, notice: () => void) => void}
 */
const onFirstListener = (realm, promise, notice) => {
  const Maker = promise.constructor;
  let noticed = false;
  const get = () => {
    // The accessor stays if the program has frozen the promise.
    realm.Reflect.deleteProperty(promise, 'constructor');
    const isFirst = !noticed;
    noticed = true;
    if (isFirst) notice();
    return Maker;
  };
  realm.Object.defineProperty(promise, 'constructor', { get, configurable: true });
};

/**
 * For a new promise that we already watch. Call the result when it rejects: if the program is not listening,
 * another promise rejects in its place, and counts as handled once the program does listen.
 * @type {(realm: import('./types').Realm, promise: Promise<unknown>) => (reason: unknown) => void}
 */
const echoIfUnheard = (realm, promise) => {
  const Maker = /** @type {PromiseConstructor} */ (promise.constructor);
  let heard = false;
  /** @type {Promise<unknown> | undefined} */
  let echo;
  onFirstListener(realm, promise, () => {
    heard = true;
    if (echo) echo.catch(() => {});
  });
  return (reason) => {
    if (!heard) echo = Maker.reject(reason);
  };
};

module.exports = { echoIfUnheard, onFirstListener };
