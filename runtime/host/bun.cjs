// Bun has no async hooks, and does not list what it waits for. Only the delays in the text run there.
'use strict';

const isBun = Boolean(process.versions.bun);

/**
 * Calls `onFire` just before the callback of each timer that the program sets.
 * @param {() => void} onFire
 */
function followTimers(onFire) {
  const realm = /** @type {any} */ (globalThis);
  for (const name of ['setTimeout', 'setInterval']) {
    const apply = (/** @type {Function} */ set, /** @type {unknown} */ self, /** @type {any[]} */ [callback, ...rest]) => {
      const marked = new Proxy(Object(callback), { apply: (...call) => (onFire(), Reflect.apply(...call)) });
      return Reflect.apply(set, self, [typeof callback === 'function' ? marked : callback, ...rest]);
    };
    realm[name] = new Proxy(realm[name], { apply });
  }
  const { sleep } = realm.Bun;
  realm.Bun.sleep = (/** @type {unknown} */ time) => sleep(time).then(onFire);
}

module.exports = { followTimers, isBun };
