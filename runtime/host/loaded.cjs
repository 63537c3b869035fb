// Tells the campaign which of the project's files have been loaded, so that it can name those that get no delays.
'use strict';

const path = require('node:path');
const { fileURLToPath } = require('node:url');
const { log, plan } = require('./plan.cjs');
const { isUsersOwn } = require('./tools.cjs');

/** @type {Set<string>} */
const told = new Set();
let hasSandbox = false;

/** @param {string[]} names paths or URLs */
function tell(names) {
  const paths = names.map((name) => path.normalize(name.startsWith('file:///') ? fileURLToPath(name) : name.split('?')[0]));
  const files = paths.filter((file) => isUsersOwn(file) && !told.has(file) && told.add(file));
  if (files.length > 0) log({ e: 'loaded', files });
}

/**
 * For a runner that keeps its own list of modules.
 * @param {() => string[]} list
 */
function tellOfSandbox(list) {
  const names = plan.isFirstRun ? list() : [];
  // Old versions of Jest show an empty list.
  hasSandbox ||= names.length > 0;
  tell(names);
}

/** Only the debugger knows of ES modules too. It names every script as it is switched on. */
function tellOfProcess() {
  if (hasSandbox || !process.features.inspector) return;
  const session = new (require('node:inspector').Session)();
  /** @type {string[]} */
  const names = [];
  session.connect();
  session.on('Debugger.scriptParsed', ({ params }) => names.push(params.url));
  session.post('Debugger.enable');
  session.disconnect();
  tell(names);
}

module.exports = { tellOfProcess, tellOfSandbox };
