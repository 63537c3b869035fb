// The thread stalls in a turn of a library's own, just after that has read the clock, until a timer is due. A scheduler
// such as React's then finds its slice used up and yields, and the timer runs before the work that used to come first.
'use strict';

const clock = require('../host/clock.cjs');
const { lastLine } = require('../host/origin.cjs');
const timers = require('../host/timers.cjs');
const points = require('./points.cjs');
const { stallAt } = require('./stall.cjs');

let lastTurn = 0;

/** @param {clock.Reading} reading */
function adjust({ turn, caller }) {
  if (turn === lastTurn) return;
  lastTurn = turn;
  const point = caller ? undefined : points.pass('turn', lastLine());
  if (point) stallAt(point, 'in_turn', timers.anyAhead());
}

module.exports = { install: () => clock.listen({ adjust }) };
