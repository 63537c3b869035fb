// Two close reads of `Date` fall in the same millisecond, or in different ones.
'use strict';

const clock = require('../../host/clock.cjs');
const { plan } = require('../../host/plan.cjs');
const points = require('../points.cjs');
const { MOST_HELD_READS, isClose } = require('./closeness.cjs');

let held = 0;

/**
 * No seed asks for different milliseconds, since a stall does that too. A pin does, once a stall has shown the way.
 * @type {(reading: clock.Reading, previous: clock.Reading | undefined, point: points.Point | undefined) => void}
 */
function adjust(reading, previous, point) {
  if (!point) return;
  if (points.pinned(point, 'next_ms')) {
    points.record(point, 'next_ms', 1);
    clock.stall(1);
    reading.due = clock.current();
    reading.shown = { ...reading.due };
  }
  if (!reading.isWall || !previous || !isClose({ ...previous, due: previous.shown }, reading) || held >= MOST_HELD_READS) return;
  points.offer(point, 'same_ms');
  if (!points.pinned(point, 'same_ms') && plan.machine?.clock !== 'same_ms') return;
  held++;
  points.record(point, 'same_ms', 1);
  reading.shown = { ...previous.shown };
}

module.exports = { adjust, begin: () => void (held = 0) };
