// Stands between a socket or a pipe and its stream. Only what the system delivers passes here: a chunk that the
// program pushes by hand is there at once, on any machine.
'use strict';

const { isCalledFrom } = require('../../host/caller.cjs');
const { override } = require('../../host/intercept.cjs');

/**
 * @typedef {Buffer | null} Chunk null for the end
 * @typedef {object} Stage
 * @property {(chunk: Chunk) => boolean} take false asks the system to stop reading
 * @property {() => void} flush hands on all that it holds
 */

const READS_FROM_THE_SYSTEM = 'node:internal/stream_base_commons';

/** The stages of each stream, the first to see a chunk first. @type {WeakMap<object, Stage[]>} */
const stagesOf = new WeakMap();
/** @type {WeakMap<object, (chunk: Chunk) => boolean>} */
const deliveries = new WeakMap();

/** @param {any} stream */
function takeOver(stream) {
  const { push, destroy } = stream;
  /** @type {Stage[]} */
  const stages = [];
  stagesOf.set(stream, stages);
  deliveries.set(stream, (chunk) => {
    if (stream.destroyed) return false;
    const wantsMore = push.call(stream, chunk);
    if (chunk === null) stream.read(0);
    return wantsMore;
  });
  override(stream, 'push', function pushed(/** @type {any[]} */ ...args) {
    return isCalledFrom(pushed, READS_FROM_THE_SYSTEM) ? stages[0].take(args[0]) : push.apply(stream, args);
  });
  override(stream, 'destroy', (/** @type {any[]} */ ...args) => {
    // What came before a reset is still read before it.
    if (args[0]?.syscall) for (const stage of stages) stage.flush();
    return destroy.apply(stream, args);
  });
  return stages;
}

/**
 * Puts a stage in front of those that `stream` has.
 * @param {object} stream
 * @param {(next: (chunk: Chunk) => boolean) => Stage} create
 */
function addStage(stream, create) {
  const stages = stagesOf.get(stream) ?? takeOver(stream);
  stages.unshift(create(stages[0]?.take ?? deliveries.get(stream)));
}

module.exports = { addStage };
