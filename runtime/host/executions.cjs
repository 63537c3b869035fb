// One execution of one test. A run can give each test pins of its own, and a warm run gives it several sets in turn.
'use strict';

const { plan } = require('./plan.cjs');
const trace = require('./trace.cjs');

/**
 * @typedef {object} Execution
 * @property {number} entry its test's place in the plan's `tries`
 * @property {number} id what its events carry
 */

/** A try is made once. If it fails, a control follows, and then the try again. */
const Stage = { First: 0, Control: 1, Again: 2 };
const STAGES = Object.keys(Stage).length;
/** Names the execution to the processes and threads that it starts. */
const VARIABLE = 'FLAKE_MONSTER_EXECUTION';

const { env } = process;
const pinsOfTheRun = plan.pins;
const entries = new Map(plan.tries.map(({ file, name }, entry) => [`${file}\0${name}`, entry]));

/** @type {(file: string, name: string) => number | undefined} */
const entryOf = (file, name) => entries.get(`${file}\0${name}`);

/** @type {(entry: number, index: number, stage: number) => Execution} */
const of = (entry, index, stage) => ({ entry, id: index * STAGES + stage });

/** @param {Execution} execution */
const pinsOf = ({ entry, id }) => (id % STAGES === Stage.Control ? {} : plan.tries[entry].pins[Math.floor(id / STAGES)]);

/**
 * Gives the code that runs from now on the pins of `execution`, or with none those of the whole run.
 * @param {Execution} [execution]
 */
function follow(execution) {
  if (plan.tries.length === 0) return;
  plan.pins = execution ? pinsOf(execution) : pinsOfTheRun;
  if (execution) env[VARIABLE] = `${execution.entry} ${execution.id}`;
  else delete env[VARIABLE];
}

/** A process or thread that a test has started is part of that test's execution. */
function inherit() {
  const [entry, id] = (env[VARIABLE] ?? '').split(' ').map(Number);
  const test = id === undefined ? undefined : plan.tries[entry];
  if (!test) return;
  follow({ entry, id });
  trace.enter(test.file, test.name, id);
}

/** Whether this is a control with our text in, whose trace the search explores. */
const isControl = () => plan.pins !== undefined && Object.keys(plan.pins).length === 0;

module.exports = { Stage, entryOf, follow, inherit, isControl, of };
