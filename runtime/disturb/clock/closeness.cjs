// How far a clock may be held back. A faster machine can do some work in less time, but cannot shorten a sleep.
'use strict';

/** Work of this length on a busy machine fits in a millisecond on a fast and idle one. */
const CLOSE_MS = 10;
/** Code that never waited has no other process or device in its time, so a faster processor can save more of it. */
const CLOSE_WITHOUT_A_WAIT_MS = 50;
/** A loop that waits for the clock to move must see it move, so it is held for only this many reads. */
const MOST_HELD_READS = 20;

/** @typedef {Pick<import('../../host/clock.cjs').Reading, 'due' | 'sleeps' | 'turn' | 'delayed'>} Moment */

/**
 * Whether a faster machine could have gone from `earlier` to `later` in no time. A seed's delays do not count, or
 * they would hide what the same seed does to the clock.
 * @param {Moment} earlier
 * @param {Moment} later
 */
function isClose(earlier, later) {
  const work = later.due.steady - earlier.due.steady - (later.delayed - earlier.delayed);
  return later.sleeps === earlier.sleeps && work <= (later.turn === earlier.turn ? CLOSE_WITHOUT_A_WAIT_MS : CLOSE_MS);
}

module.exports = { MOST_HELD_READS, isClose };
