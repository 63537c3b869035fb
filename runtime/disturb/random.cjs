// Seeds `Math.random`.
'use strict';

const { draw, hashName } = require('../engine/draws.cjs');
const { log, plan } = require('../host/plan.cjs');
const rare = require('./rare-draw.cjs');
const seeding = require('./seeding.cjs');

const realRandom = Math.random;
let stream = { key: '', hash: 0, draws: 0 };

/** @returns {number} */
function random() {
  const key = seeding.keyFor(random);
  if (key !== undefined && key !== stream.key) stream = { key, hash: hashName(Math, plan.random ?? 0, key), draws: 0 };
  return rare.fraction(random, key === undefined ? realRandom() : draw(Math, stream.hash, ++stream.draws));
}

/** @param {typeof globalThis} global */
function enter(global) {
  global.Math.random = random;
  log({ e: 'random' });
}

module.exports = { enter };
