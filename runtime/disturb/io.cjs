// Makes Node's own asynchronous operations start or finish late. Operations on the thread pool have
// no order among themselves, so any of them may be the slow one.
'use strict';

const { syncBuiltinESMExports } = require('node:module');
const { isIP } = require('node:net');
const { isPromise } = require('node:util').types;
const { ofOperation, requests } = require('../host/origin.cjs');
const { sandbox } = require('../host/sandbox.cjs');
const { ofFetchCall, ofFileCall } = require('./io/arguments.cjs');
const { byName, ofFetch, withTarget } = require('./io/details.cjs');
const { late } = require('./io/operation.cjs');
const { intercept } = require('../host/intercept.cjs');

/** What changes the world usually starts late; what reads it usually finishes late. */
const FS_WRITES = 'appendFile chmod chown copyFile cp link mkdir rename rm rmdir symlink truncate unlink utimes writeFile';
const FS_READS = 'access lstat mkdtemp open opendir readdir readFile readlink realpath stat';
/** These use a descriptor's position or the caller's buffer, so they are only ever slow to answer. */
const FS_HANDLES = 'close fdatasync fstat fsync ftruncate read write';
const DNS = 'lookup resolve resolve4 resolve6 resolveCname resolveMx resolveNs resolveSrv resolveTxt';
const REVERSE_DNS = 'lookupService reverse';
const ZLIB = 'brotliCompress brotliDecompress deflate deflateRaw gunzip gzip inflate inflateRaw unzip';
/** `randomInt` is not among them: it answers from a store of bytes, in the order of its calls. */
const CRYPTO = 'generateKey generateKeyPair generatePrime hkdf pbkdf2 randomBytes randomFill scrypt sign verify';
const SUBTLE = 'decrypt deriveBits deriveKey digest encrypt exportKey generateKey importKey sign verify';

/**
 * @param {any} owner
 * @param {string} names
 * @param {Omit<import('./io/operation.cjs').Style, 'describe'>} style
 * @param {typeof withTarget} [describer]
 */
function delayAll(owner, names, style, describer = byName) {
  for (const name of names.split(' ')) intercept(owner, name, late({ ...style, describe: describer(name) }));
}

/** A name that is an address already needs no look-up. @type {(args: any[]) => boolean} */
const isAddress = ([name]) => typeof name === 'string' && isIP(name) !== 0;

/** @type {(args: any[]) => AbortSignal | undefined} */
const signalOf = ([input, options]) => options?.signal ?? input?.signal;

/** The functions that stand for `fetch` and tell of their requests. @type {WeakSet<Function>} */
const fetches = new WeakSet();

/** A mock server puts its own `fetch` in front of ours. Its requests are no I/O, but each is an operation, and a finding names it. */
function begin() {
  const { global } = sandbox;
  const found = Object.getOwnPropertyDescriptor(global, 'fetch')?.value;
  // A test may compare its spy with what it finds there.
  if (typeof found !== 'function' || fetches.has(found) || found.mock || found.isSinonProxy) return;
  const value = new Proxy(found, {
    apply: function trap(original, self, args) {
      ofOperation(ofFetch(args), trap);
      const answer = Reflect.apply(original, self, args);
      if (isPromise(answer)) requests.add(answer);
      return answer;
    },
  });
  fetches.add(value);
  Reflect.defineProperty(global, 'fetch', { value });
}

function install() {
  const fs = require('node:fs');
  for (const [owner, promised] of /** @type {[any, boolean][]} */ ([[fs, false], [fs.promises, true]])) {
    delayAll(owner, FS_WRITES, { promised, usual: 'start', keep: ofFileCall }, withTarget);
    delayAll(owner, FS_READS, { promised, usual: 'finish', keep: ofFileCall }, withTarget);
  }
  delayAll(fs, FS_HANDLES, { usual: 'finish' });
  const dns = require('node:dns');
  delayAll(dns, DNS, { usual: 'finish', answersAtOnce: isAddress }, withTarget);
  delayAll(dns.promises, DNS, { promised: true, usual: 'finish', answersAtOnce: isAddress }, withTarget);
  delayAll(dns, REVERSE_DNS, { usual: 'finish' }, withTarget);
  delayAll(dns.promises, REVERSE_DNS, { promised: true, usual: 'finish' }, withTarget);
  delayAll(require('node:zlib'), ZLIB, { usual: 'finish' });
  const crypto = require('node:crypto');
  delayAll(crypto, CRYPTO, { usual: 'finish' });
  delayAll(Object.getPrototypeOf(crypto.webcrypto.subtle), SUBTLE, { promised: true, usual: 'finish' });
  intercept(globalThis, 'fetch', late({ promised: true, usual: 'start', keep: ofFetchCall, signalOf, describe: ofFetch }));
  if (globalThis.fetch) fetches.add(globalThis.fetch);
  require('./io/streams.cjs').install();
  syncBuiltinESMExports();
}

module.exports = { begin, install };
