// Talks to the Actions runner: inputs, outputs and workflow commands.
'use strict';

const { randomUUID } = require('node:crypto');
const fs = require('node:fs');
const os = require('node:os');

/** The job's own temporary folder. */
const TEMP = process.env.RUNNER_TEMP || os.tmpdir();

/** @param {string} name as action.yml spells it */
function input(name) {
  return (process.env[`INPUT_${name.toUpperCase().replaceAll('-', '_')}`] ?? '').trim();
}

/** @param {string} name of a variable that the runner or action.yml sets */
function variable(name) {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set; this script runs as a step of action.yml`);
  return value;
}

/** What has started the workflow. */
const event = () => JSON.parse(fs.readFileSync(variable('GITHUB_EVENT_PATH'), 'utf8'));

/** @param {Record<string, string | number | boolean>} outputs */
function setOutputs(outputs) {
  for (const [name, value] of Object.entries(outputs)) {
    const end = randomUUID();
    const entry = /[\r\n]/.test(String(value)) ? `${name}<<${end}\n${value}\n${end}` : `${name}=${value}`;
    fs.appendFileSync(variable('GITHUB_OUTPUT'), `${entry}\n`);
  }
}

/**
 * @param {'error' | 'warning'} level
 * @param {string} message
 * @param {Record<string, string | number>} [properties]
 */
function annotate(level, message, properties = {}) {
  const pairs = Object.entries(properties).map(
    ([name, value]) => `${name}=${String(value).replace(/[%\r\n:,]/g, encodeURIComponent)}`,
  );
  console.log(`::${`${level} ${pairs.join(',')}`.trim()}::${message.replace(/[%\r\n]/g, encodeURIComponent)}`);
}

/**
 * Nothing that `work` prints, such as a test's title, is taken for a workflow command.
 * @template T
 * @param {() => Promise<T>} work
 */
async function withoutCommands(work) {
  const token = randomUUID();
  fs.writeSync(process.stdout.fd, `::stop-commands::${token}\n`);
  try {
    return await work();
  } finally {
    console.log(`\n::${token}::`);
  }
}

/**
 * Runs a step's script. An error fails the step with its message.
 * @param {() => unknown} script
 */
async function step(script) {
  try {
    await script();
  } catch (error) {
    annotate('error', /** @type {Error} */ (error).message);
    process.exitCode = 1;
  }
}

module.exports = { TEMP, annotate, event, input, setOutputs, step, variable, withoutCommands };
