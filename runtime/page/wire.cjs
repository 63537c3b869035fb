// Stands between Playwright's client and its server. Every call of a test, and every answer to a route, passes here with
// its stack already taken, so nothing of ours shows in an error or a trace. These are the private parts that we use.
'use strict';

/**
 * @typedef {object} Message
 * @property {any} object the page, frame, route or the like that sends it
 * @property {string} type that object's class
 * @property {string} method
 * @property {any} params
 * @property {string} name the call as the test spells it, such as `locator.click`
 * @property {{ file: string, line: number, column: number }[]} frames none for a call that Playwright makes of itself
 * @property {number} limitMs 0 for no limit
 */

/** @typedef {(message: Message, send: () => Promise<any>) => Promise<any>} Around */

/**
 * @param {any} playwright the `playwright-core` module
 * @param {{ around: Around, onContext: (context: any) => Promise<void> }} listeners
 */
function tap(playwright, { around, onContext }) {
  const { _connection: connection, _instrumentation: instrumentation } = playwright;
  const send = connection?.sendMessageToServer;
  if (!send || !instrumentation?.addListener) throw new Error('it has no connection that we know');
  // Each version calls one of the two.
  instrumentation.addListener({ runAfterCreateBrowserContext: onContext, onDidCreateBrowserContext: onContext });
  connection.sendMessageToServer = (/** @type {any} */ object, /** @type {string} */ method, /** @type {any} */ params, /** @type {any[]} */ ...rest) => {
    const call = rest[0] && typeof rest[0] === 'object' ? rest[0] : { apiName: rest[0], frames: rest[1] };
    const [name, frames] = [call.apiName || call.title || method, call.internal ? [] : (call.frames ?? [])];
    const message = { object, type: object._type, method, params, name, frames, limitMs: call.timeout ?? params?.timeout ?? 0 };
    return around(message, () => send.call(connection, object, method, params, ...rest));
  };
}

/** @type {WeakSet<object>} */
const tapped = new WeakSet();

/**
 * Gives `before` each request that any route is about to handle. The handler waits for the promise that it gives, if any.
 * @param {any} context one that has a route
 * @param {(request: object) => Promise<void> | undefined} before
 */
function tapRoutes(context, before) {
  const handlers = Object.getPrototypeOf(context._routes?.[0] ?? {});
  const { handle } = handlers;
  if (!handle) throw new Error('it has no route handlers that we know');
  if (tapped.has(handlers)) return;
  tapped.add(handlers);
  handlers.handle = function (/** @type {any} */ route) {
    return before(route.request())?.then(() => handle.call(this, route)) ?? handle.call(this, route);
  };
}

/**
 * Makes a call that no reporter lists. A page may close or navigate at any time, so a failure gives nothing.
 * @template T
 * @param {any} object
 * @param {() => Promise<T>} call
 * @returns {Promise<T | undefined>}
 */
const quietly = (object, call) => object._wrapApiCall(call, { internal: true }).catch(() => undefined);

module.exports = { quietly, tap, tapRoutes };
