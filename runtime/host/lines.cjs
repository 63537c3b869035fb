// The user's lines, as plans and events name them.
'use strict';

const { plan } = require('./plan.cjs');

/** @typedef {{ file: string, line: number }} Line */

/** How many of the lines that led to one are told. */
const MOST_CALLERS = 6;

/** @type {(phase: import('../protocol').Phase | 'usual', place: Line) => string} */
const keyOf = (phase, { file, line }) => `io:${phase}:${line}:${file}`;

/** Whether the user has asked us to leave this line alone. @type {(place: Line) => boolean} */
const isIgnored = ({ file, line }) => Boolean(plan.ignoredLines[file]?.some(([first, last]) => first <= line && line <= last));

module.exports = { MOST_CALLERS, isIgnored, keyOf };
