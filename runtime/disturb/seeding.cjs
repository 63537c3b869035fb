// Names the stream of seeded draws that the running code gets, afresh for each test, so that a test draws the same
// whichever ran before it.
//
// Draws make ids. So no two tests, processes or threads of a run share a stream, and a file that reaches outside the
// copy keeps its real draws, since an id that it left there would come up again in the next run.
'use strict';

const { createHash } = require('node:crypto');
const { closeSync, existsSync, openSync } = require('node:fs');
const path = require('node:path');
const { isProgramCalling } = require('../host/caller.cjs');
const { log, plan } = require('../host/plan.cjs');
const trace = require('../host/trace.cjs');

/**
 * @typedef {object} Stream
 * @property {string} name
 * @property {boolean} isSeeded
 * @property {string} [key] the name, made unique at the first draw
 */

/** @type {Stream} */
let stream = { name: '', isSeeded: false };
let hasTold = false;

/** @param {string} file */
const relative = (file) => file.replace(plan.root, '');

/** @type {(file: string | undefined, name: string) => void} */
function start(file, name) {
  stream = { name, isSeeded: Boolean(plan.outsideFiles?.every((other) => file && other && other !== file)) };
}

/** The first to create a file has the name, whichever process it is in. @param {string} name */
function claim(name) {
  const start = path.join(plan.events ?? '', `draws-${createHash('sha256').update(name).digest('hex').slice(0, 24)}`);
  for (let use = 0; plan.events && existsSync(plan.events); use++) {
    try {
      closeSync(openSync(`${start}-${use}`, 'wx'));
      return use ? `${name} #${use}` : name;
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'EEXIST') break;
    }
  }
  return `${name} ${process.pid}`;
}

/**
 * The key of the stream for this draw, or nothing if it is to be a real one.
 * @param {Function} below our function that the program called
 */
function keyFor(below) {
  if (stream.isSeeded) return (stream.key ??= claim(stream.name));
  if (!hasTold && (hasTold = isProgramCalling(below))) log({ e: 'unseeded' });
  return undefined;
}

/** @type {(global: unknown, file?: string) => void} */
const enter = (_global, file) => start(file ?? trace.inheritedFile, file ? relative(file) : process.argv.slice(1).map(relative).join(' '));

/** @type {(file: string, name: string) => void} */
const begin = (file, name) => start(file, `${relative(file)} ${name}`);

module.exports = { begin, enter, keyFor };
