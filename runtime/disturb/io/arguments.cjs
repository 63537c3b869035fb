// A call that starts late must see its arguments as they were. Each function here gives such a copy, or nothing if
// the call cannot wait: its target is not plain, or it holds something that could change or abort it meanwhile.
'use strict';

const { types } = require('node:util');

const DISPATCHER = Symbol.for('undici.globalDispatcher.1');

/** @param {unknown} value */
const kindOf = (value) => Object.prototype.toString.call(value).slice('[object '.length, -1);

/** @param {any} value */
const isPlain = (value) => kindOf(value) === 'Object' && !types.isProxy(value) && [undefined, 'Object'].includes(Object.getPrototypeOf(value)?.constructor?.name);

/** @type {(value: any) => unknown} `undefined` for what cannot be copied */
function copyOf(value) {
  if (Object(value) !== value || typeof value === 'function' || kindOf(value) === 'Blob') return value;
  if (['URL', 'URLSearchParams', 'Headers', 'Date'].includes(kindOf(value))) return new value.constructor(value);
  if (types.isUint8Array(value)) return Uint8Array.prototype.slice.call(value);
  if (!Array.isArray(value) && !isPlain(value)) return undefined;
  const fields = Object.entries(value).map(([name, inner]) => [name, copyOf(inner), inner]);
  if (fields.some(([, copy, inner]) => copy === undefined && inner !== undefined)) return undefined;
  return Array.isArray(value) ? fields.map(([, copy]) => copy) : Object.fromEntries(fields);
}

/** @param {any[]} args */
function copyOfAll(args) {
  try {
    return /** @type {any[] | undefined} */ (copyOf(args));
  } catch {
    // An object that holds itself, or whose getter throws, is for the call to refuse.
    return undefined;
  }
}

/** Bad arguments must throw at once, as they do today. @param {any[]} args */
function ofFileCall(args) {
  const [target] = args;
  const isNamed = (typeof target === 'string' && target !== '' && !target.includes('\0')) || target instanceof URL;
  return isNamed && args.every((arg) => arg !== undefined && arg !== null) ? copyOfAll(args) : undefined;
}

/** A `blob:` address can be revoked, and a mock agent takes a request at the call. @param {any[]} args */
function ofFetchCall(args) {
  const copy = /** @type {any} */ (globalThis)[DISPATCHER]?.isMockActive ? undefined : copyOfAll(args);
  return /^https?:/i.test(copy?.[0]) ? copy : undefined;
}

module.exports = { ofFetchCall, ofFileCall };
