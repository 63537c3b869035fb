// The ways in which a clock of whole milliseconds falls differently from one run to the next.
'use strict';

const clock = require('../host/clock.cjs');
const boundary = require('./clock/boundary.cjs');
const early = require('./clock/early.cjs');
const milliseconds = require('./clock/milliseconds.cjs');
const points = require('./points.cjs');

/** Each hears of every read, and may hold back the time that it shows. */
const TRICKS = [milliseconds, early, boundary];

function install() {
  early.install();
  clock.listen({
    adjust(reading, previous) {
      const point = points.pass('read', reading.caller);
      for (const trick of TRICKS) trick.adjust(reading, previous, point);
    },
  });
}

const begin = () => TRICKS.forEach((trick) => trick.begin());

module.exports = { begin, enter: boundary.enter, install };
