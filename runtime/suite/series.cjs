// The executions of one test in a warm run. It makes its tries in turn, up to the first that fails. A control follows
// that one, and then the try again. `src/search/lab/warm.rs` reads the outcomes.
'use strict';

const executions = require('../host/executions.cjs');
const { plan } = require('../host/plan.cjs');

const { Stage } = executions;

/** @param {number} entry */
function createSeries(entry) {
  const { pins } = plan.tries[entry];
  let [index, stage] = [0, Stage.First];
  const isOver = () => index >= pins.length;

  /** @param {boolean} failed */
  function step(failed) {
    const isControl = stage === Stage.Control || Object.keys(pins[index]).length === 0;
    if (stage === Stage.Again || (failed && isControl)) index = pins.length;
    else if (stage === Stage.Control || failed) stage++;
    else index++;
  }

  const hasTries = pins.some((table) => Object.keys(table).length > 0);
  return {
    /** How many executions it can come to. */
    length: pins.length + (hasTries ? Stage.Again : 0),
    isOver,
    hasBegun: () => index > 0 || stage !== Stage.First,
    execution: () => executions.of(entry, index, stage),
    step,
  };
}

/** @typedef {ReturnType<typeof createSeries>} Series */

/** @type {(file: string, name: string) => Series | undefined} */
function seriesOf(file, name) {
  const entry = plan.warm ? executions.entryOf(file, name) : undefined;
  return entry === undefined ? undefined : createSeries(entry);
}

module.exports = { seriesOf };
