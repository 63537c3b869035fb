// Gives a page the time zone, the locale, the date and the random draws of a hunt. What the user's config sets stays.
'use strict';

const { hashName } = require('../engine/draws.cjs');
const outside = require('../guard/outside.cjs');
const { plan } = require('../host/plan.cjs');
const { moveDate, seedRandom } = require('./inside.cjs');
const { quietly } = require('./wire.cjs');

/** What Playwright gives a page if nobody names a locale. */
const USUAL_LOCALE = 'en-US';

let documents = 0;

/**
 * @param {any} options those of a context that is about to be made
 * @param {any} chosen the `use` of the test's project
 */
function adjust(options, chosen) {
  if (plan.timezone) options.timezoneId ??= plan.timezone;
  const locale = /^[a-z]{2,3}(?:[-_][A-Z]{2})?(?![A-Za-z])/.exec(plan.locale ?? '')?.[0].replace('_', '-');
  if (locale && !chosen?.locale && (options.locale ?? USUAL_LOCALE) === USUAL_LOCALE) options.locale = locale;
}

/** Draws make ids, so no two documents get the same ones. The script that was added last has the last word. @param {any} context */
function seedNextDocument(context) {
  const key = require('../disturb/seeding.cjs').keyFor(seedNextDocument);
  return key !== undefined && quietly(context, () => context.addInitScript(seedRandom, hashName(Math, plan.random ?? 0, `${key} ${documents++}`)));
}

/** A moved date can lead a page where it never went before. @param {any} context */
async function refuseOutside(context) {
  const goesOutside = (/** @type {URL} */ url) => !outside.isOwnServer(url);
  const isForData = (/** @type {any} */ route) => ['fetch', 'xhr', 'document', 'eventsource', 'ping'].includes(route.request().resourceType());
  await context.route(goesOutside, (/** @type {any} */ route) => (isForData(route) ? route.abort() : route.fallback()));
  // Before Playwright 1.48 no socket can be routed, so the page gets none.
  await (context.routeWebSocket?.(goesOutside, (/** @type {any} */ socket) => socket.close()) ?? context.addInitScript('delete globalThis.WebSocket'));
}

/** @param {any} context */
async function install(context) {
  if (plan.dateShiftMs !== undefined) await quietly(context, () => context.addInitScript(moveDate, plan.dateShiftMs));
  if (plan.refusesOutside) await quietly(context, () => refuseOutside(context));
  if (plan.random === undefined) return;
  await seedNextDocument(context);
  context.on('page', (/** @type {any} */ page) => page.on('domcontentloaded', () => seedNextDocument(context)));
}

module.exports = { adjust, begin: () => void (documents = 0), install };
