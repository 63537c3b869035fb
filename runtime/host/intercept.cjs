// Ways to stand in front of one of Node's functions without the program noticing.
'use strict';

const { promisify } = require('node:util');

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
 * @param {string | symbol} name
 * @param {Function} value
 */
function override(object, name, value) {
  Object.defineProperty(object, name, { value, configurable: true, writable: true, enumerable: false });
}

module.exports = { intercept, override };
