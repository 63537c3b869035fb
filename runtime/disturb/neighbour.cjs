// Another program takes a port between the test's releasing it and listening on it again. We take only a port that the
// system gave to this very run, and only on loopback.
'use strict';

const { closeSync, existsSync, openSync } = require('node:fs');
const { Server } = require('node:net');
const path = require('node:path');
const { callerOf } = require('../host/caller.cjs');
const { intercept } = require('../host/intercept.cjs');
const { plan } = require('../host/plan.cjs');
const { after } = require('../host/time.cjs');
const points = require('./points.cjs');

/** The loopback address that is in the way of a server on each of these. @type {Record<string, [string, number]>} */
const IN_THE_WAY = { null: ['127.0.0.1', 4], '::': ['127.0.0.1', 4], '0.0.0.0': ['127.0.0.1', 4], '127.0.0.1': ['127.0.0.1', 4], '::1': ['::1', 6] };

/** Who asked each server to listen. It may bind only after a look-up. @type {WeakMap<object, import('../host/caller.cjs').Caller | undefined>} */
const askers = new WeakMap();
/** @type {Server[]} */
const neighbours = [];

/** A port that the system has given leaves a file of this name, so that every process of the run knows it. @param {number} port */
const markOf = (port) => path.join(plan.events ?? '', `given-${port}`);

const moveOut = () => neighbours.splice(0).forEach((neighbour) => neighbour.close());

/** @type {import('../host/intercept.cjs').Trap} */
function listen(original, server, args) {
  askers.set(server, callerOf(listen, true));
  return Reflect.apply(original, server, args);
}

/** @type {import('../host/intercept.cjs').Trap} */
function bind(original, server, args) {
  const [address, port] = args;
  const place = IN_THE_WAY[address];
  const point = place && port > 0 && existsSync(markOf(port)) ? points.pass('listen', askers.get(server)) : undefined;
  if (point) points.offer(point, 'port_taken');
  const ms = point && points.pinned(point, 'port_taken');
  if (ms) {
    const neighbour = new Server((socket) => socket.destroy()).on('error', () => {}).unref();
    Reflect.apply(original, neighbour, [place[0], port, place[1]]);
    neighbours.push(neighbour);
    after(moveOut, ms).unref();
    points.record(point, 'port_taken', ms);
  }
  const result = Reflect.apply(original, server, args);
  const given = port === 0 && server._handle && server.address()?.port;
  if (given && plan.events && existsSync(plan.events)) closeSync(openSync(markOf(given), 'a'));
  return result;
}

function install() {
  intercept(Server.prototype, 'listen', listen);
  intercept(Server.prototype, '_listen2', bind);
}

module.exports = { end: moveOut, install };
