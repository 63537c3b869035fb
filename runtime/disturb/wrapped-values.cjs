// Marks the promises in which a library wraps a value that it has at hand, as koa-compose does with the result of a
// synchronous middleware. Such a promise stands for no operation, so no machine makes it late. A mock's promise does.
'use strict';

const { isLibraryCalling } = require('../host/caller.cjs');
const { wrappedValues } = require('../host/origin.cjs');
const { intercept } = require('../host/intercept.cjs');

/** Finding a caller takes some microseconds, so a hot loop has the rest of its promises left unmarked. */
const LOOKS_PER_TEST = 1000;

/** @type {WeakSet<Function>} */
const watched = new WeakSet();
let looks = 0;

/** @type {import('../host/intercept.cjs').Trap} */
function resolve(original, self, args) {
  const promise = Reflect.apply(original, self, args);
  const mayBeThenable = Object(args[0]) === args[0] && 'then' in args[0];
  if (!mayBeThenable && looks++ < LOOKS_PER_TEST && isLibraryCalling(resolve)) wrappedValues.add(promise);
  return promise;
}

/** @param {typeof globalThis} global */
function enter({ Promise }) {
  if (!watched.has(Promise)) intercept(Promise, 'resolve', resolve);
  watched.add(Promise);
}

const begin = () => void (looks = 0);

module.exports = { begin, enter };
