// Seeds `Math.random`, afresh for each test, so that a test draws the same numbers whichever ran before it.
'use strict';

const { log, plan } = require('../host/plan.cjs');

let state = 0;

/** @param {string} text */
function reseed(text) {
  state = plan.random ?? 0;
  for (let at = 0; at < text.length; at++) state = Math.imul(state ^ text.charCodeAt(at), 16777619);
}

function random() {
  let bits = (state = (state + 2654435769) | 0);
  bits = Math.imul(bits ^ (bits >>> 16), 2246822507);
  bits = Math.imul(bits ^ (bits >>> 13), 3266489909);
  return ((bits ^ (bits >>> 16)) >>> 0) / 4294967296;
}

/** @param {string} file */
const relative = (file) => file.replace(plan.root, '');

/**
 * @param {typeof globalThis} global
 * @param {string} [file]
 */
function enter(global, file) {
  // Processes that run side by side must not draw the same temporary names.
  reseed(file ? relative(file) : process.argv.slice(1).map(relative).join(' ') + (process.env.FLAKE_MONSTER_RUNNER ? process.pid : ''));
  global.Math.random = random;
  log({ e: 'random' });
}

/**
 * @param {string} file
 * @param {string} name
 */
const begin = (file, name) => reseed(`${relative(file)} ${name}`);

module.exports = { begin, enter };
