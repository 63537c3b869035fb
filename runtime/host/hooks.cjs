// Listens to Node's asynchronous resources without slowing every promise.
'use strict';

const { createHook } = require('node:async_hooks');
const { promiseHooks } = require('node:v8');

/** Node marks each promise while anyone follows them. */
const arePromisesFollowed = () => Object.getOwnPropertySymbols(Promise.resolve()).length > 0;

/**
 * A Node with no `trackPromises` starts to follow promises whenever a hook is enabled, so it is kept from that. The next
 * hook that the program enables, as `AsyncLocalStorage` does, gets its promises as usual.
 * @param {import('node:async_hooks').HookCallbacks} callbacks
 */
function enableHook(callbacks) {
  const hook = createHook(/** @type {any} */ ({ ...callbacks, trackPromises: false }));
  if (arePromisesFollowed()) return hook.enable();
  const original = promiseHooks.createHook;
  promiseHooks.createHook = () => () => {};
  try {
    return hook.enable();
  } finally {
    promiseHooks.createHook = original;
  }
}

module.exports = { enableHook };
