// Edits a runner's command line before the runner reads it.
'use strict';

/**
 * Removes these flags, and gives the last one's value.
 * @param {string[]} names
 * @param {boolean} [valued] whether the next word is the flag's value, as `true` or `false` always is
 * @param {string[]} argv
 */
function take(names, valued = false, argv = process.argv) {
  let value;
  for (let at = 0; at < argv.length && argv[at] !== '--'; at++) {
    const [name, ...rest] = argv[at].split('=');
    if (!names.includes(name)) continue;
    const separate = rest.length === 0 && (valued || /^(true|false)$/.test(argv[at + 1]));
    value = separate ? argv[at + 1] : rest.join('=');
    argv.splice(at--, separate ? 2 : 1);
  }
  return value;
}

/**
 * Adds words before any `--`.
 * @param {...string} words
 */
function add(...words) {
  const end = process.argv.indexOf('--');
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...words);
}

/** @param {string} text */
const escapeRegExp = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');

module.exports = { add, escapeRegExp, take };
