// A real second begins between two requests to a server outside the run, or between one and a read of our own date.
// That server's clock cannot be moved. So the test starts a pin's milliseconds before a second does, and the pinned
// step waits out what is left.
'use strict';

const { Socket } = require('node:net');
const outside = require('../guard/outside.cjs');
const { callerOf } = require('../host/caller.cjs');
const chances = require('../host/chances.cjs');
const clock = require('../host/clock.cjs');
const { intercept } = require('../host/intercept.cjs');
const { lastLine, lastWait } = require('../host/origin.cjs');
const { plan } = require('../host/plan.cjs');
const { now, wallNow } = require('../host/time.cjs');
const { addStage } = require('./io/arrivals.cjs');
const points = require('./points.cjs');

const PHASE = 'real_second';
const SECOND_MS = 1000;
/** Each try waits for a real second, so a test gets only this many. */
const MOST_OFFERS = 3;
const LONGEST_HEAD_START_MS = 900;
/** A test that runs alone and cold comes to its step this much later. */
const SLACK_IN_DELAYS = 3;
const RealDate = Date;

/** @typedef {{ point: points.Point, isRequest: boolean, atMs: number }} Step */
const fresh = () => ({ began: now(), steps: /** @type {Step[]} */ ([]), tellsTheTime: false, boundary: 0, wait: lastWait() });
let test = fresh();
/** @type {WeakSet<object>} */
const overheard = new WeakSet();

/** Whether these bytes ask for the time or hold it, as a date or in seconds since 1970. @param {unknown} chunk */
function hasTheTime(chunk) {
  const [text, wall] = [Buffer.isBuffer(chunk) ? chunk.toString('latin1', 0, 4096) : String(chunk), wallNow()];
  return /\bnow\(|current_timestamp/i.test(text) || [new RealDate(wall).toISOString().slice(0, 10), String(wall).slice(0, 6)].some((part) => text.includes(part));
}

/** @type {(point: points.Point | undefined, isRequest: boolean) => void} */
function step(point, isRequest) {
  if (!point) return;
  if (chances.areWanted()) test.steps.push({ point, isRequest, atMs: now() - test.began });
  const ms = points.pinned(point, PHASE);
  const left = test.boundary - wallNow();
  if (!ms || left <= 0) return;
  points.record(point, PHASE, ms);
  // A whole second's head start asks for a like stall with no boundary, which shows whether the test minds that alone.
  clock.stall(ms < SECOND_MS ? left + 1 : SLACK_IN_DELAYS * plan.max);
}

/** @type {import('../host/intercept.cjs').Trap} */
function write(original, socket, args) {
  if (!outside.isReaching(socket)) return Reflect.apply(original, socket, args);
  if (chances.areWanted()) {
    test.tellsTheTime ||= hasTheTime(args[0]);
    if (!overheard.has(socket)) addStage(socket, (next) => ({ take: (chunk) => ((test.tellsTheTime ||= hasTheTime(chunk)), next(chunk)), flush() {} }));
    overheard.add(socket);
  }
  // The writes that a client gathers into one request are one step. So are those that it makes for one wait, since only
  // a pool's first request logs in.
  const [caller, wait] = [callerOf(write, true), lastWait()];
  if (socket.writableLength === 0 && (caller || wait !== test.wait)) step(points.pass('second', caller ?? lastLine()), true);
  test.wait = wait;
  return Reflect.apply(original, socket, args);
}

function begin() {
  const headStart = points.anyPinned(PHASE);
  if (headStart) clock.stall((2 * SECOND_MS - Math.min(headStart, SECOND_MS) - (wallNow() % SECOND_MS)) % SECOND_MS);
  test = { ...fresh(), boundary: headStart && Math.floor(wallNow() / SECOND_MS + 1) * SECOND_MS };
}

/** A second matters most between a request and a read of our date, and then between the last requests. */
function end() {
  const { steps, tellsTheTime } = test;
  const followers = steps.slice(1).map((one, before) => ({ ...one, changesSide: one.isRequest !== steps[before].isRequest }));
  const worthy = followers.filter((one) => one.changesSide || (one.isRequest && tellsTheTime)).reverse();
  for (const { point, atMs } of worthy.sort((one, other) => Number(other.changesSide) - Number(one.changesSide)).slice(0, MOST_OFFERS)) {
    points.offer(point, PHASE, Math.min(Math.round(1.5 * atMs) + SLACK_IN_DELAYS * plan.max, LONGEST_HEAD_START_MS));
  }
  test = fresh();
}

function install() {
  intercept(Socket.prototype, 'write', write);
  clock.listen({ before: (caller, isWall) => isWall && step(points.pass('second', caller), false) });
}

module.exports = { begin, end, install };
