// Tells flake-monster when to start taking the processor away: at the first test, so that a runner's start costs no more.
'use strict';

const { closeSync, openSync } = require('node:fs');
const { plan } = require('../host/plan.cjs');

module.exports = { begin: () => closeSync(openSync(String(plan.slowsFrom), 'a')) };
