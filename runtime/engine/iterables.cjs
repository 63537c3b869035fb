// Makes each step of a `for await` loop a wait of its own.
'use strict';

/**
 * `value` with each result of `next` passed through `watch`. Anything but an async iterable is given back as it is.
 * @type {(realm: import('./types').Realm, value: unknown, watch: (step: unknown) => unknown) => unknown}
 */
const watchSteps = (realm, value, watch) => {
  const symbol = realm.Symbol.asyncIterator;
  const source = /** @type {Record<symbol, () => AsyncIterator<unknown>> | undefined} */ (value);
  if (!source || !source[symbol]) return value;
  /** @type {Record<symbol, () => object>} */
  const iterable = {};
  iterable[symbol] = () => {
    const iterator = source[symbol]();
    const close = iterator.return;
    return { next: () => watch(iterator.next()), return: close && (() => close.call(iterator)) };
  };
  return iterable;
};

module.exports = { watchSteps };
