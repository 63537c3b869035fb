// A socket or a pipe carries bytes and not messages. Two chunks come as one, one comes as two, and a child's exit
// comes before its output.
'use strict';

const { callerOf } = require('../host/caller.cjs');
const { plan } = require('../host/plan.cjs');
const { block } = require('../host/time.cjs');
const { delay } = require('../host/timers.cjs');
const trace = require('../host/trace.cjs');
const { addStage } = require('./io/arrivals.cjs');
const { sendNextLate } = require('./io/departures.cjs');
const { ofChild, ofSocket } = require('./io/details.cjs');
const { intercept, override } = require('../host/intercept.cjs');
const { afterEach } = require('./io/made.cjs');
const points = require('./points.cjs');

/** The most that Node takes from a socket or a pipe in one read. */
const LARGEST_READ = 65_536;
/** More than this does not fit in one packet of a network, or in one write to a pipe that is sure to stay whole. */
const WHOLE_BYTES = { socket: 1460, pipe: 4096 };
/** Long enough for a reader to take the first part by itself. */
const GAP_MS = 10;
/** A stream that runs for long shows a fault in its first chunks as well as in any. */
const PER_TEST = 3;

/** Who each stream is read for; a kept-alive socket changes hands. @type {WeakMap<object, import('../host/caller.cjs').Caller>} */
const readers = new WeakMap();
let disturbed = 0;

/**
 * The milliseconds that the seed or a pin gives this point, or 0. A point that gets any is recorded.
 * @param {points.Point | undefined} point
 * @param {points.Phase} phase
 * @param {number} ms
 */
function take(point, phase, ms) {
  if (point) points.offer(point, phase);
  const given = point && (points.pinned(point, phase) || (plan.machine?.chunks === phase && disturbed++ < PER_TEST ? ms : 0));
  if (given) points.record(point, phase, given);
  return given || 0;
}

/**
 * Inside a character, if the chunk has one of several bytes in its second half.
 * @param {Buffer} chunk
 */
function cutOf(chunk) {
  const half = (chunk.length >> 1) | 1;
  const isContinuation = (/** @type {number} */ byte) => byte >> 6 === 0b10;
  return half + Math.max(chunk.subarray(half).findIndex(isContinuation), 0);
}

/**
 * @param {any} stream
 * @param {import('../host/caller.cjs').Caller} caller
 * @param {import('node:child_process').ChildProcess} [child] the process whose output it is
 */
function rechunk(stream, caller, child) {
  const known = readers.has(stream);
  readers.set(stream, caller);
  // TLS hands over whole records, however they travelled.
  if (!known && !stream.encrypted) addStage(stream, (next) => createStage(stream, next, child));
}

/**
 * @param {object} stream
 * @param {(chunk: Buffer | null) => boolean} next
 * @param {import('node:child_process').ChildProcess} [child]
 * @returns {import('./io/arrivals.cjs').Stage}
 */
function createStage(stream, next, child) {
  /** @type {{ chunks: (Buffer | null)[], phase: points.Phase, timer: NodeJS.Timeout } | undefined} */
  let held;

  const release = () => {
    const { chunks = [], timer } = held ?? {};
    held = undefined;
    timer?.close();
    chunks.forEach((chunk) => next(chunk));
  };
  /** @type {(chunk: Buffer, phase: points.Phase, ms: number) => boolean} */
  const hold = (chunk, phase, ms) => Boolean((held = { chunks: [chunk], phase, timer: delay(release, ms) }));
  /** @param {Buffer | null} chunk */
  const join = (chunk) => {
    const { chunks, phase } = /** @type {NonNullable<typeof held>} */ (held);
    const [first] = chunks;
    if (phase === 'merge' && first && chunk && first.length + chunk.length <= LARGEST_READ) chunks[0] = Buffer.concat([first, chunk]);
    else chunks.push(chunk);
    if (phase === 'merge') release();
    return true;
  };

  /** @param {Buffer | null} chunk */
  const arrive = (chunk) => {
    if (held) return join(chunk);
    const point = Buffer.isBuffer(chunk) ? points.pass('chunk', readers.get(stream)) : undefined;
    if (!chunk || !point) return next(chunk);
    for (const phase of /** @type {points.Phase[]} */ (child?.exitCode === null ? ['merge', 'exit_first'] : ['merge'])) {
      const ms = take(point, phase, plan.max);
      if (ms && phase === 'exit_first') child?.once('exit', () => delay(release, 1));
      if (ms) return hold(chunk, phase, ms);
    }
    const gap = chunk.length > WHOLE_BYTES[child ? 'pipe' : 'socket'] && take(point, 'split', GAP_MS);
    if (!gap) return next(chunk);
    hold(chunk.subarray(cutOf(chunk)), 'split', gap);
    return next(chunk.subarray(0, cutOf(chunk)));
  };
  return { take: arrive, flush: release };
}

/** Two writes in a row mostly arrive together. The second is sent a little later, so that they do not. */
function spaceWrites() {
  const { prototype } = require('node:net').Socket;
  /** The streams that have been written to. @type {WeakSet<object>} */
  const begun = new WeakSet();
  override(prototype, 'write', prototype.write);
  intercept(prototype, 'write', function trap(write, socket, args) {
    // The output of a process that runs tests is the runner's channel.
    const isOutput = socket.fd === 1 && (trace.inheritedFile !== undefined || !trace.during().file);
    const point = isOutput || readers.has(socket) ? points.pass('write', callerOf(trap, /^node:internal\/console\//)) : undefined;
    const gap = point && begun.has(socket) ? take(point, 'late_write', GAP_MS) : 0;
    if (point) begun.add(socket);
    // A process may exit just after it prints, so its output cannot be kept for later.
    if (gap && isOutput) block(gap);
    else if (gap) sendNextLate(socket, (send) => delay(send, gap));
    return Reflect.apply(write, socket, args);
  });
}

function install() {
  const net = require('node:net');
  afterEach(net.Socket.prototype, 'connect', ofSocket, (socket, caller) => rechunk(socket, caller));
  afterEach(net.Server.prototype, 'listen', ofSocket, (server, caller) => {
    // HTTP and TLS servers take their bytes straight from the socket's handle.
    if (Object.getPrototypeOf(server) !== net.Server.prototype) return;
    override(server, 'emit', (/** @type {string} */ event, /** @type {any[]} */ ...args) => {
      if (event === 'connection' && args[0] instanceof net.Socket) rechunk(args[0], caller);
      return Reflect.apply(net.Server.prototype.emit, server, [event, ...args]);
    });
  });
  afterEach(/** @type {any} */ (require('node:child_process')).ChildProcess.prototype, 'spawn', ofChild, (child, caller) => {
    for (const stream of [child.stdout, child.stderr]) if (stream) rechunk(stream, caller, child);
  });
  spaceWrites();
}

module.exports = { begin: () => void (disturbed = 0), install };
