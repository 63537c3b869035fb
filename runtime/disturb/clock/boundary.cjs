// A new second or day begins between two reads of `Date`. The date is set at the first read, as if the program had
// been started at just that time, so no elapsed time is longer for it. The day is the last one to have begun, since a
// date far ahead could do harm.
//
// A seeded run of many tests sets it again for each, by up to a second, and so does a run in which each test has its own
// pins. Their failures are leads. Any other run, and so every replay, sets it once.
'use strict';

const clock = require('../../host/clock.cjs');
const { log, plan } = require('../../host/plan.cjs');
const trace = require('../../host/trace.cjs');
const points = require('../points.cjs');
const { MOST_HELD_READS, isClose } = require('./closeness.cjs');

const SECOND_MS = 1000;
const RealDate = Date;

/** @type {points.Phase[]} */
const PHASES = ['new_day', 'new_second'];

function choose() {
  const phase = PHASES.find((one) => points.anyPinned(one) || plan.machine?.clock === one);
  return { phase, headStart: (phase && points.anyPinned(phase)) || 1 };
}

/** `headStart` is how long before the boundary the first read comes. */
let { phase, headStart } = choose();
/** @type {{ at: number, first: clock.Reading, reads: number } | undefined} */
let boundary;
let mayMove = true;
let hasReadTheDate = false;

/**
 * How far to move the date for the first read. A whole second's head start asks for no boundary: it moves the date as
 * far as any other can, which shows whether the test minds that alone.
 * @param {number} wall
 */
function shiftFrom(wall) {
  if (phase === 'new_day') return new RealDate(wall).setHours(0, 0, 0, 0) - headStart - wall;
  if (headStart >= SECOND_MS) return SECOND_MS;
  const ahead = Math.ceil((wall + headStart) / SECOND_MS) * SECOND_MS - headStart - wall;
  return clock.mayAdvance(ahead) ? ahead : ahead - SECOND_MS;
}

/** @type {(reading: clock.Reading, previous: clock.Reading | undefined, point: points.Point | undefined) => void} */
function adjust(reading, _previous, point) {
  if (!reading.isWall) return;
  if (point && hasReadTheDate) PHASES.forEach((one) => points.offer(point, one));
  hasReadTheDate ||= Boolean(point);
  if (!phase) return;
  if (point && mayMove) {
    mayMove = false;
    clock.moveDate(reading, shiftFrom(reading.due.wall));
    log({ e: 'moved_date', file: trace.during().file });
    boundary = { at: reading.due.wall + headStart, first: reading, reads: 1 };
    return;
  }
  if (!boundary) return;
  const { at, first } = boundary;
  boundary.reads += Number(Boolean(point));
  const isChosen = point && (points.pinned(point, phase) || boundary.reads === plan.machine?.crossingRead);
  if (isChosen && reading.due.wall === at - 1) clock.moveDate(reading, 1);
  if (!isChosen && isClose(first, reading) && boundary.reads <= MOST_HELD_READS) {
    reading.shown.wall = Math.min(reading.shown.wall, at - 1);
  } else if (point && reading.due.wall >= at) {
    points.record(point, phase, headStart);
    boundary = undefined;
  }
}

function begin() {
  hasReadTheDate = false;
  mayMove ||= plan.tries.length > 0 || (phase === 'new_second' && !plan.pins && !plan.tests);
  if (plan.tries.length === 0) return;
  ({ phase, headStart } = choose());
  boundary = undefined;
}

/** A test file that has a global object of its own starts afresh, as a process does. */
const enter = () => void (mayMove = true);

module.exports = { adjust, begin, enter };
