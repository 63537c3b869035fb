// Seeds `Math.random`, afresh for each test, so that a test draws the same numbers whichever ran before it.
'use strict';

const { draw, hashName } = require('../engine/draws.cjs');
const { log, plan } = require('../host/plan.cjs');
const rare = require('./rare-draw.cjs');

let hash = 0;
let draws = 0;

/** @param {string} name */
function reseed(name) {
  hash = hashName(Math, plan.random ?? 0, name);
  draws = 0;
}

/** @returns {number} */
const random = () => rare.fraction(random, draw(Math, hash, ++draws));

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
