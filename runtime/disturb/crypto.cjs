// Seeds the random bytes, integers and UUIDs that the user's code takes from `crypto`.
// Each call is first made for real, so that its checks, errors and timing stay as they are.
'use strict';

const crypto = require('node:crypto');
const { syncBuiltinESMExports } = require('node:module');
const { callerOf } = require('../host/caller.cjs');
const { plan } = require('../host/plan.cjs');
const { intercept } = require('../host/intercept.cjs');
const rare = require('./rare-draw.cjs');
const seeding = require('./seeding.cjs');

const { createHash, randomFillSync } = crypto;
/** As many bytes as `Buffer` reads as one whole number, which cover the widest range of `randomInt`. */
const INTEGER_BYTES = 6;

let stream = { key: '', draws: 0 };

/** @type {(below: Function, outputLength: number) => Buffer} */
function next(below, outputLength) {
  const key = seeding.keyFor(below);
  if (key === undefined) return randomFillSync(Buffer.alloc(outputLength));
  if (key !== stream.key) stream = { key, draws: 0 };
  return createHash('shake128', { outputLength }).update(`${plan.random} ${key} ${stream.draws++}`).digest();
}

/**
 * @param {Function} below
 * @param {number} length
 */
function drawBytes(below, length) {
  const bytes = next(below, length);
  rare.oneByte(below, bytes);
  return bytes;
}

/** @type {(target: any) => Uint8Array} */
const bytesOf = (target) => (ArrayBuffer.isView(target) ? new Uint8Array(target.buffer, target.byteOffset, target.byteLength) : new Uint8Array(target));

/**
 * Draws for one call, and gives the function that puts the draw in place of the real result.
 * @typedef {(below: Function, args: any[]) => (result: any) => unknown} Replacement
 */

/** @type {Replacement} */
function newBytes(below, [size]) {
  const bytes = drawBytes(below, Math.trunc(size));
  return (result) => (result.set(bytes), result);
}

/** @type {Replacement} */
function filled(below, [target, offset = 0, size]) {
  const width = target.BYTES_PER_ELEMENT ?? 1;
  const part = bytesOf(target).subarray(offset * width, size === undefined ? undefined : (offset + size) * width);
  const bytes = drawBytes(below, part.length);
  return (result) => (part.set(bytes), result);
}

/** @type {Replacement} */
function integer(below, args) {
  const [min, max] = args[1] === undefined ? [0, args[0]] : args;
  const value = rare.integer(below, min + (next(below, INTEGER_BYTES).readUIntBE(0, INTEGER_BYTES) % (max - min)), min, max);
  return () => value;
}

/** @type {Replacement} */
function uuid(below) {
  const bytes = drawBytes(below, 16);
  // The version and the variant, as RFC 9562 has them.
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return () => bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/**
 * @param {Replacement} replacement
 * @returns {import('../host/intercept.cjs').Trap}
 */
function seeded(replacement) {
  return function trap(original, self, args) {
    if (!callerOf(trap)) return Reflect.apply(original, self, args);
    const callback = typeof args.at(-1) === 'function' && args.at(-1);
    const own = callback ? args.slice(0, -1) : args;
    const answer = (/** @type {unknown} */ error, /** @type {unknown} */ value) => callback(error, error ? value : replace(value));
    const result = Reflect.apply(original, self, callback ? [...own, answer] : own);
    const replace = replacement(trap, own);
    return callback ? result : replace(result);
  };
}

function install() {
  const calls = { randomBytes: newBytes, randomFill: filled, randomFillSync: filled, randomInt: integer, randomUUID: uuid };
  for (const [name, replacement] of Object.entries(calls)) intercept(crypto, name, seeded(replacement));
  const web = Object.getPrototypeOf(crypto.webcrypto);
  intercept(web, 'getRandomValues', seeded(filled));
  intercept(web, 'randomUUID', seeded(uuid));
  syncBuiltinESMExports();
}

module.exports = { install };
