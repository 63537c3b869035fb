// Which tests this run wants, and in what order.
'use strict';

const { plan } = require('../host/plan.cjs');

const files = plan.files && new Map(plan.files.map((file, rank) => [file, rank]));
const tests = plan.tests && new Map(plan.tests.map(([file, name], rank) => [`${file}\0${name}`, rank]));
/** Each wanted test and each block round one, with the first place that it holds. @type {Map<string, number>} */
const families = new Map();
plan.tests?.forEach(([file, name], rank) => {
  for (const titles = name.split(' > '); titles.length > 0; titles.pop()) {
    const key = `${file}\0${titles.join(' > ')}`;
    if (!families.has(key)) families.set(key, rank);
  }
});

/** A test can have pins of its own, or a trace, only while no other runs. */
const takesTurns = plan.warm || Boolean(plan.tests && plan.tries.length > 0);

/** @param {string} file */
const fileRank = (file) => (files ? (files.get(file) ?? Infinity) : 0);

/**
 * A test's place in the order; Infinity if it is not to run.
 * @param {string} file
 * @param {string} name
 */
const rank = (file, name) => (tests ? (tests.get(`${file}\0${name}`) ?? Infinity) : fileRank(file) === Infinity ? Infinity : 0);

/**
 * The place of the first wanted test at, below or above `name`, for runners whose tests nest as they run.
 * @param {string} file
 * @param {string} name
 */
function familyRank(file, name) {
  if (!plan.tests) return rank(file, name);
  return families.get(`${file}\0${name}`) ?? Infinity;
}

/**
 * The wanted files, in the wanted order.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string} fileOf
 */
function chooseFiles(items, fileOf) {
  const chosen = items.filter((item) => fileRank(fileOf(item)) < Infinity);
  return plan.ordered ? chosen.sort((a, b) => fileRank(fileOf(a)) - fileRank(fileOf(b))) : chosen;
}

/**
 * Drops and reorders the tests of one file's tree, in place.
 * @template Node
 * @param {Node} node
 * @param {{ file: string, children: (node: Node) => Node[] | undefined, title: (node: Node) => string, drop: (node: Node) => void }} tree
 * @param {string[]} titles
 * @returns {number} the place of the first wanted test below `node`
 */
function arrange(node, tree, titles = []) {
  const children = tree.children(node);
  const ranks = new Map(children?.map((child) => [child, arrange(child, tree, [...titles, tree.title(child)])]));
  const first = children ? [...ranks.values()].reduce((a, b) => Math.min(a, b), Infinity) : rank(tree.file, titles.join(' > '));
  if (first === Infinity && titles.length > 0) tree.drop(node);
  if (plan.ordered) children?.sort((a, b) => Math.sign(Number(ranks.get(a)) - Number(ranks.get(b))) || 0);
  return first;
}

module.exports = { arrange, chooseFiles, familyRank, fileRank, rank, takesTurns };
