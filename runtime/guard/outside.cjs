// Tells the campaign which tests reach beyond the copy and their own processes, as one with a database does. What they
// leave there outlives the job, so they get no date far ahead and no repeated random draws.
'use strict';

const childProcess = require('node:child_process');
const { existsSync, openSync, closeSync } = require('node:fs');
const { syncBuiltinESMExports } = require('node:module');
const net = require('node:net');
const path = require('node:path');
const { ownerBehind } = require('../host/caller.cjs');
const { intercept } = require('../host/intercept.cjs');
const { log, plan } = require('../host/plan.cjs');
const trace = require('../host/trace.cjs');

const LOOPBACK = /^(localhost|127\.[\d.]+|0\.0\.0\.0|\[?::1?\]?|::ffff:127\.[\d.]+|)$/i;
/** The native parts of compilers and bundlers, which touch nothing but their input. */
const BUILD_TOOLS = /node_modules[\\/]@?(rollup|rolldown|swc|oxc|unrs|lightningcss|tailwindcss|fsevents|parcel|rspack|next|nx)\b/;
const NODE_ALONE = /^"?([^\s"]*[\\/])?node(\.exe)?"?( [^;&|`$\n]*)?$/;

/** What stays open from one test to the next, such as a pool's connection. @type {Map<{ destroyed?: boolean }, string>} */
const open = new Map();
/** @type {Set<string>} */
const told = new Set();
/** What lies beyond this machine. @type {Set<string>} */
const remote = new Set();
/** A tool that starts the runner does work of its own, and no test asks for that. */
let isTool = false;

/** @param {string} what */
function tell(what) {
  const { file = trace.inheritedFile, test } = trace.during();
  const isRemote = remote.has(what);
  if (!told.has(`${isRemote} ${file} ${test}`)) log({ e: 'outside', what, isRemote, file, test });
  told.add(`${isRemote} ${file} ${test}`);
}

/**
 * A moved date can lead a test where it never went before, so there the call is refused.
 * @param {string} what
 */
function reach(what) {
  tell(what);
  if (plan.refusesOutside) throw new Error(`flake-monster has moved the date, and so refuses code that ${what}`);
}

/** @type {(what: string, below: Function) => void} */
function reachIfTests(what, below) {
  const owner = ownerBehind(below);
  if (owner === 'user' || (!owner && (!isTool || trace.during().file))) reach(what);
}

/** A server of the run leaves a file of this name, so that every process knows it. @param {unknown} address */
const markOf = (address) => path.join(plan.events ?? '', `listens-${String(address).replace(/\W/g, '-').slice(-200)}`);

/** @type {import('../host/intercept.cjs').Trap} */
function listen(original, server, args) {
  const result = Reflect.apply(original, server, args);
  const address = server._handle && server.address();
  if (address && plan.events && existsSync(plan.events)) closeSync(openSync(markOf(address.port ?? address), 'a'));
  return result;
}

/** @type {import('../host/intercept.cjs').Trap} */
function connect(original, socket, args) {
  const [first, second] = Array.isArray(args[0]) ? args[0] : args;
  const { path: pipe, port = first, host } = typeof first === 'object' && first ? first : { path: undefined, host: second };
  const name = typeof host === 'string' ? host : '';
  const isOwn = pipe ? existsSync(markOf(pipe)) : LOOPBACK.test(name) && existsSync(markOf(port));
  if (!isOwn && ownerBehind(connect) !== 'runner') {
    const what = `connects to ${pipe || `${name || 'localhost'}:${port}`}`;
    if (!pipe && !LOOPBACK.test(name)) remote.add(what);
    reach(what);
    open.set(socket, what);
  }
  return Reflect.apply(original, socket, args);
}

/**
 * Only in a Node process that loads the preload can we see what is reached.
 * @param {(args: any[]) => { program: unknown, words?: unknown, keepsPreload: boolean }} describe
 * @returns {import('../host/intercept.cjs').Trap}
 */
function starting(describe) {
  return function trap(original, self, args) {
    const { program, words, keepsPreload } = describe(args);
    const isShell = Array.isArray(words) && words.at(-2) === '-c';
    const command = String(isShell ? words.at(-1) : program);
    if (!keepsPreload || !(command === process.execPath || NODE_ALONE.test(command))) {
      reachIfTests(`runs ${path.basename(command.split(' ').find((word) => !word.includes('=')) ?? '')}`, trap);
    }
    return Reflect.apply(original, self, args);
  };
}

/** @type {import('../host/intercept.cjs').Trap} */
function loadAddon(original, self, args) {
  const what = `loads the addon ${path.basename(String(args[1]))}`;
  if (!BUILD_TOOLS.test(args[1]) && (trace.during().file || ownerBehind(loadAddon) === 'user')) {
    reach(what);
    open.set({}, what);
  }
  return Reflect.apply(original, self, args);
}

/** @param {URL} url */
const isOwnServer = ({ hostname, port, protocol }) => LOOPBACK.test(hostname) && existsSync(markOf(port || (/s:$/.test(protocol) ? 443 : 80)));

/** A page has asked for more than a file. @param {URL} url */
function tellOfPage(url) {
  if (isOwnServer(url)) return;
  const what = `has its page ask ${url.host}`;
  if (!LOOPBACK.test(url.hostname)) remote.add(what);
  tell(what);
}

/** @param {boolean} inTool */
function install(inTool) {
  isTool = inTool;
  intercept(net.Server.prototype, '_listen2', listen);
  intercept(net.Socket.prototype, 'connect', connect);
  intercept(process, 'dlopen', loadAddon);
  const hasPreload = (/** @type {unknown} */ text) => String(text).includes('preload.cjs');
  const spawn = starting(([options]) => ({ program: options?.file, words: options?.args, keepsPreload: !options?.envPairs || hasPreload(options.envPairs) }));
  intercept(/** @type {any} */ (childProcess).ChildProcess.prototype, 'spawn', spawn);
  const spawnSync = starting(([program, ...rest]) => ({ program, words: rest[0], keepsPreload: rest.every((one) => !one?.env || hasPreload(one.env.NODE_OPTIONS)) }));
  for (const name of ['execFileSync', 'execSync', 'spawnSync']) intercept(childProcess, name, spawnSync);
  syncBuiltinESMExports();
}

/** A test or a file is starting, and can use whatever is still open. */
function begin() {
  for (const [handle, what] of open) {
    if (handle.destroyed) open.delete(handle);
    else tell(what);
  }
}

/** @param {object} socket */
const isReaching = (socket) => open.has(socket);

module.exports = { begin, install, isOwnServer, isReaching, reachIfTests, tellOfPage };
