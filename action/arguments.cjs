// Turns the action's inputs into the arguments of `flake-monster test`, `hunt` or `why`.
'use strict';

const { input } = require('./runner.cjs');

const FLAGS = {
  'test-command': 'cmd',
  runner: 'runner',
  runs: 'runs',
  mode: 'mode',
  'min-delay': 'min-delay',
  'max-delay': 'max-delay',
  seed: 'seed',
  'fail-on': 'fail-on',
};
const QUOTED = /'([^']*)'|"((?:\\[^]|[^"\\])*)"|\\([^])/g;
const WORD = new RegExp(`(?:${QUOTED.source}|[^\\s'"\\\\])+`, 'g');

/**
 * Splits an input as a shell would, and expands nothing.
 * @param {string} name
 */
function words(name) {
  const text = input(name).replaceAll('\\\n', '');
  if (text.replace(WORD, '').trim()) {
    throw new Error(`the input ${name} has a quote that is never closed, or ends in a backslash\nhelp: correct it`);
  }
  return (text.match(WORD) ?? []).map((word) =>
    word.replace(QUOTED, (_, single, double, escaped) => single ?? escaped ?? double.replace(/\\(["\\$`])/g, '$1')),
  );
}

/**
 * A flag in `args` comes later than the same one from another input, and so wins.
 * @param {string[]} reports the files to write
 * @param {string} [base] the commit to compare with
 */
function testArguments(reports, base) {
  const failures = words('why');
  const job = input('command').toLowerCase() || 'test';
  if (job !== 'test' && job !== 'hunt') throw new Error(`command is ${job}\nhelp: give test or hunt`);
  const [command, operands] = failures.length > 0 ? ['why', failures] : [job, words('globs')];
  // `hunt` and `why` choose their own runs.
  const flags = Object.entries(FLAGS).flatMap(([name, flag]) => (input(name) && (name !== 'runs' || command === 'test') ? [`--${flag}=${input(name)}`] : []));
  if (base && command !== 'why') flags.push(`--changed=${base}`);
  const paths = operands.map((operand) => (operand.startsWith('-') ? `./${operand}` : operand));
  return [command, ...paths, ...flags, ...reports.map((file) => `--report=${file}`), ...words('args')];
}

module.exports = { testArguments };
