// What one execution of a browser test has done so far.
'use strict';

const { microseconds } = require('../host/time.cjs');

/**
 * @typedef {import('../host/lines.cjs').Line} Line
 * @typedef {'navigation' | 'input' | 'action' | 'wait' | 'sleep' | 'read' | 'other'} StepKind
 *
 * @typedef {object} Step one call of Playwright's by the test
 * @property {string} file
 * @property {number} line
 * @property {number} call which step of that line it is, from 1
 * @property {Line[]} calledFrom
 * @property {string} stack the same for each round of a loop
 * @property {string} detail
 * @property {StepKind} kind
 * @property {number} limitMs 0 for no limit
 * @property {number} ownMs how long it takes by its own wish, as slow typing does
 * @property {number} began
 * @property {number} [ended]
 *
 * @typedef {object} Request
 * @property {Step} step the one that caused it
 * @property {any} [page]
 * @property {string} url
 * @property {string} method
 * @property {string} name what stays the same from run to run
 * @property {number} call which request of that name it is, from 1
 * @property {string} detail
 * @property {'data' | 'stream' | 'script' | 'asset' | 'other'} kind
 * @property {boolean} [isPartOfLoading] the page's loading waits for it, and so does the test
 * @property {boolean} [isHeld]
 * @property {boolean} [wasHeld]
 * @property {boolean} [hasAnswer]
 * @property {number} began
 * @property {number} [ended]
 */

/** For the page to act on an answer or a timer. */
const SETTLING_MS = 40;

const clockMs = () => microseconds() / 1000;

/** @type {(isTraced: boolean, limitMs: number) => { isOpen: boolean, isTraced: boolean, limitMs: number, steps: Step[], requests: Request[], lastActivity: number, heldMs: number, hasHeld: boolean, gaveUp: boolean }} */
const fresh = (isTraced, limitMs) => ({ isOpen: true, isTraced, limitMs, steps: [], requests: [], lastActivity: clockMs(), heldMs: 0, hasHeld: false, gaveUp: false });

const test = { ...fresh(false, 0), isOpen: false };

/** @type {(isTraced: boolean, limitMs: number) => void} */
const begin = (isTraced, limitMs) => void Object.assign(test, fresh(isTraced, limitMs));

/** @param {Step} step */
const actsOnThePage = ({ kind }) => kind === 'action' || kind === 'input';

const pendingSteps = () => test.steps.filter((step) => step.ended === undefined);

/** A stream has no end to wait for. */
const requestsUnderWay = () => test.requests.filter((one) => one.ended === undefined && one.kind !== 'stream' && !one.isHeld);

module.exports = { SETTLING_MS, actsOnThePage, begin, clockMs, pendingSteps, requestsUnderWay, test };
