// A worker is torn down late, so a timer that its tests left behind fires when their environment has gone.
'use strict';

const { isMainThread, MessagePort } = require('node:worker_threads');
const { intercept } = require('../host/intercept.cjs');
const { plan } = require('../host/plan.cjs');
const timers = require('../host/timers.cjs');
const points = require('./points.cjs');

/** @type {{ point: points.Point, ms: number } | undefined} */
let pinned;

/** The message after which Vitest, or the pool that it had before version 4, ends a worker. @param {any} message */
const isLastWord = (message) => message?.type === 'stopped' || (message?.taskId !== undefined && 'result' in message);

/** @type {import('../host/intercept.cjs').Trap} */
function send(original, self, args) {
  if (!pinned || !isLastWord(args[0])) return Reflect.apply(original, self, args);
  points.hold(pinned.point, 'teardown', pinned.ms, () => Reflect.apply(original, self, args));
  pinned = undefined;
  return true;
}

function leave() {
  const widest = plan.worstMachine * plan.max;
  for (const { caller, timeout } of timers.pending()) {
    const point = timeout._idleTimeout < widest ? points.pass('teardown', caller) : undefined;
    if (!point) continue;
    point.origin = { detail: `a timer of ${Math.trunc(timeout._idleTimeout)} ms` };
    points.offer(point, 'teardown', Math.min(Math.trunc(timeout._idleTimeout) + plan.max, widest));
    const ms = points.pinned(point, 'teardown');
    if (ms > (pinned?.ms ?? 0)) pinned = { point, ms };
  }
}

function install() {
  if (!points.anyPinned('teardown')) return;
  if (isMainThread) intercept(process, 'send', send);
  else intercept(MessagePort.prototype, 'postMessage', send);
}

module.exports = { install, leave };
