// Today is another day. The date is moved by the same amount in every process, and time runs on from there.
'use strict';

const clock = require('../host/clock.cjs');
const { log, plan } = require('../host/plan.cjs');
const points = require('./points.cjs');

/** A finding shows the first few lines that asked for the date. */
const LINES_PER_TEST = 3;

let recorded = 0;

function install() {
  clock.lead.wall += plan.dateShiftMs ?? 0;
  log({ e: 'calendar' });
  clock.listen({
    adjust(reading) {
      const point = reading.isWall && points.pass('date', reading.caller);
      if (point && point.call === 1 && recorded++ < LINES_PER_TEST) points.record(point, 'date', 0);
    },
  });
}

module.exports = { begin: () => void (recorded = 0), install };
