// Names an operation as a person would: its request, its path or its program. No argument's own code is ever run.
'use strict';

const path = require('node:path');
const { types } = require('node:util');

/** @param {unknown} value */
const text = (value) => (typeof value === 'string' ? value : value instanceof URL ? value.href.replace(/^file:\/\//, '') : '');

/** A call whose first argument is a path or a host's name. @type {(name: string) => (args: unknown[]) => string} */
const withTarget = (name) => (args) => `${name} ${text(args[0])}`.trim();

/** A call whose arguments are data or keys, which must stay out of reports. @type {(name: string) => () => string} */
const byName = (name) => () => name;

/** @type {(object: unknown, name: string) => unknown} */
const field = (object, name) => (object && !types.isProxy(object) ? Object.getOwnPropertyDescriptor(object, name)?.value : undefined);

/**
 * "GET /api/orders". The host is left out, since a port changes from run to run, and a password may stand before it.
 * @param {any[]} args those of `fetch`
 */
function ofFetch([input, options]) {
  const request = Object.prototype.toString.call(input) === '[object Request]' ? input : undefined;
  const method = text(field(options, 'method') ?? request?.method) || 'GET';
  return ofRequest(method.toUpperCase(), text(request?.url ?? input));
}

/** @type {(method: string, address: string) => string} */
const ofRequest = (method, address) => `${method} ${address.replace(/^[a-z]+:\/\/[^/?#]*\/?/i, '/') || '/'}`;

/** @param {import('node:child_process').ChildProcess} child */
const ofChild = (child) => `the program ${path.basename(String(child.spawnfile))}`;

const ofSocket = () => 'a socket';

module.exports = { byName, ofChild, ofFetch, ofRequest, ofSocket, withTarget };
