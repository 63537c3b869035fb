// Ways to stand in front of one of Node's functions without the program noticing.
'use strict';

const { promisify } = require('node:util');
const { callerOf } = require('../host/caller.cjs');
const { ofOperation } = require('../host/origin.cjs');

/** @typedef {import('../host/caller.cjs').Caller} Caller */
/** @typedef {(original: Function, self: any, args: any[]) => any} Trap */

/**
 * Replaces a function with a proxy, which keeps its name, length and the marks that `promisify` reads.
 * @param {any} owner
 * @param {string} name
 * @param {Trap} apply
 */
function intercept(owner, name, apply) {
  if (typeof owner[name] !== 'function') return;
  const original = owner[name];
  // A function that is its own promised form must stay so.
  if (original[promisify.custom] === original) return;
  owner[name] = new Proxy(original, { apply });
}

/**
 * Defines a method that no assertion on the object will see.
 * @param {object} object
 * @param {string} name
 * @param {Function} value
 */
function override(object, name, value) {
  Object.defineProperty(object, name, { value, configurable: true, writable: true, enumerable: false });
}

/**
 * Calls `decorate` on the result of each call that the user's code is behind.
 * @param {any} owner
 * @param {string} name
 * @param {(made: any) => string} detailOf
 * @param {(made: any, caller: Caller) => void} decorate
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

module.exports = { afterEach, intercept, override };
