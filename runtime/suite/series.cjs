// The executions of one test in a warm run. It makes its tries in turn, up to the first that fails. A control follows
// that one, and then the try again. An opening that fails both times is not the end: the tries after it tell which of
// its pins did that. `src/search/lab/warm.rs` reads the outcomes.
'use strict';

const executions = require('../host/executions.cjs');
const { plan } = require('../host/plan.cjs');

const { Stage } = executions;

/**
 * @param {number} entry
 * @param {boolean} triesAgain
 */
function createSeries(entry, triesAgain) {
  const { pins, hasOpening } = plan.tries[entry];
  let [index, stage] = [0, Stage.First];
  const isOver = () => index >= pins.length;

  /** @param {boolean} failed */
  function step(failed) {
    const isControl = stage === Stage.Control || Object.keys(pins[index]).length === 0;
    if (stage === Stage.Again && failed && hasOpening && index === 0) [index, stage] = [1, Stage.First];
    else if (stage === Stage.Again || (failed && isControl) || (stage === Stage.Control && !triesAgain)) index = pins.length;
    else if (stage === Stage.Control || failed) stage++;
    else index++;
  }

  const hasTries = pins.some((table) => Object.keys(table).length > 0);
  return {
    /** How many executions it can come to. */
    length: pins.length + Stage.Again * (Number(hasTries) + Number(hasOpening)),
    isOver,
    hasBegun: () => index > 0 || stage !== Stage.First,
    execution: () => executions.of(entry, index, stage),
    step,
  };
}

/** @typedef {ReturnType<typeof createSeries>} Series */

/**
 * @param {string} file
 * @param {string} name
 * @param {boolean} [triesAgain] false where executions are dear, and a fresh run will tell anyway
 */
function seriesOf(file, name, triesAgain = true) {
  const entry = plan.warm ? executions.entryOf(file, name) : undefined;
  return entry === undefined ? undefined : createSeries(entry, triesAgain);
}

module.exports = { seriesOf };
