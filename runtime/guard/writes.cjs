// Sees each of Node's calls that changes a file, just before it is made.
'use strict';

const fs = require('node:fs');
const { syncBuiltinESMExports } = require('node:module');
const path = require('node:path');
const { fileURLToPath } = require('node:url');
const { intercept } = require('../host/intercept.cjs');
const { log, plan } = require('../host/plan.cjs');
const { detach, detachForCopy, isWithin } = require('./shared-files.cjs');

/** Each call, with the arguments whose files it writes and those whose names it adds or removes. */
const CALLS = {
  ...Object.fromEntries(['appendFile', 'chmod', 'chown', 'open', 'truncate', 'utimes', 'writeFile'].map((name) => [name, { files: [0], names: [] }])),
  ...Object.fromEntries(['mkdir', 'mkdtemp', 'rm', 'rmdir', 'unlink'].map((name) => [name, { files: [], names: [0] }])),
  copyFile: { files: [1], names: [] },
  cp: { files: [1], names: [] },
  link: { files: [0], names: [1] },
  rename: { files: [], names: [0, 1] },
  symlink: { files: [], names: [1] },
};
const WRITING = fs.constants.O_WRONLY | fs.constants.O_RDWR | fs.constants.O_CREAT | fs.constants.O_TRUNC;
const DEVICES = /^(\/dev\/|\/proc\/|\\\\\.\\)/;
const cwd = process.cwd.bind(process);

let isDetaching = false;

/** @param {unknown} flags */
const opensToWrite = (flags) => (typeof flags === 'number' ? (flags & WRITING) !== 0 : typeof flags === 'string' && /[wa+]/.test(flags));

/** Nothing for a descriptor. @param {any} argument */
function pathOf(argument) {
  const text = argument?.protocol === 'file:' ? fileURLToPath(argument.href) : ArrayBuffer.isView(argument) ? Buffer.from(/** @type {Uint8Array} */ (argument)).toString() : argument;
  return typeof text === 'string' && text ? (path.isAbsolute(text) ? path.resolve(text) : path.resolve(cwd(), text)) : undefined;
}

/**
 * Gives the places outside the copy that the call will change.
 * @param {string} name
 * @param {{ files: number[], names: number[] }} written
 * @param {unknown[]} args
 */
function prepare(name, { files, names }, args) {
  const landings = [...files, ...names].flatMap((at) => {
    const file = pathOf(args[at]);
    // Making a folder that is there already changes nothing.
    if (!file || (name === 'mkdir' && fs.existsSync(file))) return [];
    if (name === 'cp') detachForCopy(pathOf(args[0]) ?? '', file);
    return [detach(file, files.includes(at))];
  });
  return landings.filter((file) => !(plan.copy && isWithin(plan.copy.folder, file)) && !DEVICES.test(file));
}

/** @param {(what: string, below: Function) => void} onOutside hears of each write that the copy does not hold */
function install(onOutside) {
  for (const [name, written] of Object.entries(CALLS)) {
    /** @type {import('../host/intercept.cjs').Trap} */
    const trap = (original, self, args) => {
      if (isDetaching || (name === 'open' && !opensToWrite(args[1]))) return Reflect.apply(original, self, args);
      /** @type {string[]} */
      let outside = [];
      isDetaching = true;
      try {
        outside = prepare(name, written, args);
      } catch {
        // A bad path is for the call itself to refuse, and a write that gets through is named when the job ends.
      }
      isDetaching = false;
      for (const file of outside) {
        onOutside(`writes ${file}`, trap);
        if (plan.copy && isWithin(plan.copy.original, file)) log({ e: 'note', text: `a test wrote ${file} by its absolute path, which a copy cannot stop` });
      }
      return Reflect.apply(original, self, args);
    };
    intercept(fs, name, trap);
    intercept(fs, `${name}Sync`, trap);
    intercept(fs.promises, name, trap);
  }
  syncBuiltinESMExports();
}

module.exports = { install };
