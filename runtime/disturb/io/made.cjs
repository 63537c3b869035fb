// Finds the sockets, servers, streams and children that the user's code makes.
'use strict';

const { callerOf } = require('../../host/caller.cjs');
const { intercept } = require('../../host/intercept.cjs');
const { ofOperation } = require('../../host/origin.cjs');

/**
 * Calls `decorate` on the result of each call that the user's code is behind.
 * @param {any} owner
 * @param {string} name
 * @param {(made: any) => string} detailOf
 * @param {(made: any, caller: import('../../host/caller.cjs').Caller) => void} decorate
 */
function afterEach(owner, name, detailOf, decorate) {
  intercept(owner, name, function trap(original, self, args) {
    const result = Reflect.apply(original, self, args);
    const caller = callerOf(trap, true);
    const made = typeof result === 'object' ? result : self;
    if (caller) decorate(made, { ...caller, origin: ofOperation(detailOf(made), trap) });
    return result;
  });
}

module.exports = { afterEach };
