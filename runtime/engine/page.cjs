// The host of a page or worker, which has only timers and a WebSocket. Node's preload brings one that knows more.
'use strict';

/** A page cannot tell when its microtasks are done. This many outlast the promise chain of any usual mock. */
const DRAIN_TICKS = 100;
/** `WebSocket.OPEN`. */
const SOCKET_OPEN = 1;

/** @type {(realm: import('./types').Realm, address: string | undefined) => import('./types').Host['log']} */
const createSocketLog = (realm, address) => {
  /** @type {import('./types').Socket} */
  let socket;
  /** @type {string[]} */
  const unsent = [];
  const flush = () => socket.readyState === SOCKET_OPEN && socket.send(unsent.splice(0).join('\n'));

  return (event) => {
    if (!address || !realm.WebSocket) return;
    try {
      socket = socket || realm.Object.assign(new realm.WebSocket(address), { onopen: flush });
      unsent.push(realm.JSON.stringify(event));
      flush();
    } catch (_) {
      address = '';
    }
  };
};

/** @type {(realm: import('./types').Realm, address: string | undefined) => import('./types').Host} */
const createPageHost = (realm, address) => {
  const Native = realm.Promise;
  const log = createSocketLog(realm, address);
  return {
    now: () => (realm.performance || realm.Date).now(),
    allows: () => true,
    log,
    drain: (done) => {
      let ticks = DRAIN_TICKS;
      /** @type {() => void} */
      const spin = () => (ticks-- ? void Native.resolve().then(spin) : done());
      spin();
    },
    wait: (hold, done) => {
      log(hold);
      realm.setTimeout(() => done(hold.ms), hold.ms);
    },
  };
};

module.exports = { createPageHost };
