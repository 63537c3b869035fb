// A new second or day begins between two reads of `Date`. The date is set at the first read, as if the program had
// been started at just that time, so no elapsed time is longer for it.
//
// A run of many tests sets it again for each, by up to two seconds, and its failures are leads. A run of chosen
// tests, and so every replay, sets it once.
'use strict';

const clock = require('../../host/clock.cjs');
const { plan } = require('../../host/plan.cjs');
const points = require('../points.cjs');
const { MOST_HELD_READS, isClose } = require('./closeness.cjs');

const SECOND_MS = 1000;
const RealDate = Date;

/** @type {points.Phase[]} */
const PHASES = ['new_day', 'new_second'];
const phase = PHASES.find((one) => points.anyPinned(one) || plan.machine?.clock === one);
/** How long before the boundary the first read comes. */
const headStart = (phase && points.anyPinned(phase)) || 1;

/** @type {{ at: number, first: clock.Reading, reads: number } | undefined} */
let boundary;
let mayMove = true;

/**
 * It is always a second or more ahead, so that a test which compares the date with another clock fails with any head
 * start, and is not taken for one that the boundary breaks.
 * @param {number} wall
 */
function nextBoundary(wall) {
  const earliest = wall + headStart + SECOND_MS;
  return phase === 'new_second' ? Math.ceil(earliest / SECOND_MS) * SECOND_MS : new RealDate(earliest).setHours(24, 0, 0, 0);
}

/** @type {(reading: clock.Reading, ms: number) => void} */
function moveDate(reading, ms) {
  clock.lead.wall += ms;
  reading.shown.wall = reading.due.wall += ms;
}

/** @type {(reading: clock.Reading, previous: clock.Reading | undefined, point: points.Point | undefined) => void} */
function adjust(reading, _previous, point) {
  const hasOwnPins = plan.pins && plan.ownPins.length > 0;
  if (!phase || !reading.isWall || hasOwnPins) return;
  if (point && mayMove) {
    mayMove = false;
    boundary = { at: nextBoundary(reading.due.wall), first: reading, reads: 1 };
    return moveDate(reading, boundary.at - headStart - reading.due.wall);
  }
  if (!boundary) return;
  const { at, first } = boundary;
  boundary.reads += Number(Boolean(point));
  const isChosen = point && (points.pinned(point, phase) || boundary.reads === plan.machine?.crossingRead);
  if (isChosen && reading.due.wall === at - 1) moveDate(reading, 1);
  if (!isChosen && isClose(first, reading) && boundary.reads <= MOST_HELD_READS) {
    reading.shown.wall = Math.min(reading.shown.wall, at - 1);
  } else if (point && reading.due.wall >= at) {
    points.record(point, phase, headStart);
    boundary = undefined;
  }
}

function begin() {
  mayMove ||= phase === 'new_second' && !plan.pins && !plan.tests;
}

/** A test file that has a global object of its own starts afresh, as a process does. */
const enter = () => void (mayMove = true);

module.exports = { adjust, begin, enter };
