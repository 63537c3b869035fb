// Follows a page's requests, and holds back those that are pinned. A request waits before its first route, which is
// chosen by then. So the user's routes keep their meaning, and one that stands for the server is reached late too.
'use strict';

const outside = require('../guard/outside.cjs');
const { pinnedMs } = require('../host/pins.cjs');
const { log, plan } = require('../host/plan.cjs');
const trace = require('../host/trace.cjs');
const { SETTLING_MS, actsOnThePage, clockMs, test } = require('./execution.cjs');
const holds = require('./holds.cjs');
const { isOutdatedBy, nameOf } = require('./names.cjs');
const { quietly, tapRoutes } = require('./wire.cjs');

/**
 * @typedef {import('./execution.cjs').Request} Request
 * @typedef {import('../protocol').Phase} Phase
 */

/** @type {Record<string, Request['kind']>} */
const KINDS = { fetch: 'data', xhr: 'data', eventsource: 'stream', websocket: 'stream', script: 'script', stylesheet: 'asset', image: 'asset', font: 'asset' };
const ANSWERS = ['continue', 'fulfill', 'abort'];
/** A step takes at least this long to find its element and act on it. */
const ACTING_MS = 20;
/** A pattern that no `unroute` of the user's names. */
const EVERYTHING = /(?:)/;

/** By Playwright's own object. @type {WeakMap<object, Request>} */
const known = new WeakMap();
/** How far each page has loaded. @type {WeakMap<object, 'parsed' | 'loaded'>} */
const progress = new WeakMap();
/** The pages whose answers can be held after the server has given them. @type {WeakSet<object>} */
const withAnswers = new WeakSet();

/** @type {(phase: Phase, request: Request) => string} */
const keyOf = (phase, { name, step }) => `io:${phase}(${name}):${step.line}:${step.file}`;

/** @type {(start: string) => string[]} */
const pinnedKeys = (start) => (test.isTraced ? Object.keys(plan.pins ?? {}).filter((key) => key.startsWith(start)) : []);

/** Which step is behind a request can depend on the machine's speed, so a pin goes by its name alone. @type {(request: Request, phase: Phase) => holds.Pinned | undefined} */
function pinOn({ name, call, detail, step }, phase) {
  const key = pinnedKeys(`io:${phase}(${name}):`).find((one) => pinnedMs(one, call));
  return key ? { phase, key, call, ms: pinnedMs(key, call), detail, calledFrom: step.calledFrom } : undefined;
}

/** @param {import('./execution.cjs').Step} step */
const mayHaveCaused = (step) => step.kind === 'navigation' || (actsOnThePage(step) && (step.ended !== undefined || clockMs() - step.began > ACTING_MS));

/** @type {(address: string, method: string, kind: Request['kind'], page: any) => Request | undefined} */
function start(address, method, kind, page) {
  const url = new URL(address);
  if (!/^(http|ws)s?:$/.test(url.protocol)) return undefined;
  if (kind !== 'script' && kind !== 'asset') outside.tellOfPage(url);
  const step = test.steps.findLast(mayHaveCaused) ?? test.steps.at(-1);
  if (!step || !test.isOpen || !test.isTraced) return undefined;
  const [name, detail] = [nameOf(method, url.pathname), `${method} ${url.pathname.slice(0, 120)}`];
  const call = test.requests.filter((other) => other.name === name).length + 1;
  const isPartOfLoading = kind === 'asset' && progress.get(page) !== 'loaded';
  const request = { step, page, url: address, method, name, call, detail, kind, isPartOfLoading, began: clockMs() };
  test.requests.push(request);
  return request;
}

/** @param {any} made Playwright's request */
function onRequest(made) {
  // A service worker's request has no frame, and the first of a popup has none yet.
  const frame = (() => {
    try {
      return made.frame();
    } catch {
      return undefined;
    }
  })();
  const [page, isDocument] = [frame?.page(), made.isNavigationRequest()];
  if (isDocument && page && !frame.parentFrame()) {
    progress.delete(page);
    // A page that is left does not always tell of the requests that it drops.
    for (const other of test.requests) if (other.page === page && !other.isHeld) other.ended ??= clockMs();
  }
  const request = start(made.url(), made.method(), isDocument && frame?.parentFrame() ? 'data' : (KINDS[made.resourceType()] ?? 'other'), page);
  if (request) known.set(made, request);
}

/** @param {any} made */
function onEnd(made) {
  const request = known.get(made);
  if (!request) return;
  test.lastActivity = request.ended = clockMs();
  request.isPartOfLoading ||= request.kind === 'script' && !progress.has(request.page);
  const isTold = test.isOpen && request.kind !== 'other' && !request.isPartOfLoading && !request.wasHeld;
  if (isTold) trace.moment({ what: 'ended', key: keyOf(request.kind === 'script' || request.kind === 'asset' ? 'late_asset' : 'late_request', request), call: request.call, detail: request.detail });
}

/** @type {(request: Request, pin: holds.Pinned) => Promise<void>} */
async function keepBack(request, pin) {
  const isAnswered = (/** @type {Request} */ later) => later.began > request.began && Number(later.ended) < clockMs() - SETTLING_MS;
  const isOvertaken = () => pin.phase === 'late_answer' && test.requests.some((later) => isAnswered(later) && isOutdatedBy(request, later));
  request.isHeld = request.wasHeld = true;
  await holds.hold(pin, isOvertaken);
  request.isHeld = false;
}

/** Only Chromium lets us hold an answer that is on its way. @param {any} page */
async function takeAnswers(page) {
  const session = await page.context().newCDPSession(page);
  session.on('Fetch.requestPaused', async (/** @type {any} */ { requestId, request: { url, method } }) => {
    const request = test.requests.find((one) => one.page === page && one.url.split('#')[0] === url && one.method === method && !one.hasAnswer && !one.ended);
    const pin = request && !request.wasHeld && pinOn(request, 'late_answer');
    if (request) request.hasAnswer = true;
    if (pin) await keepBack(request, pin);
    quietly(page, () => session.send('Fetch.continueRequest', { requestId }));
  });
  await session.send('Fetch.enable', { patterns: ['XHR', 'Fetch'].map((resourceType) => ({ resourceType, requestStage: 'Response' })) });
  withAnswers.add(page);
}

/** @param {any} page */
function onPage(page) {
  page.on('domcontentloaded', () => progress.set(page, 'parsed'));
  page.on('load', () => progress.set(page, 'loaded'));
  page.on('websocket', (/** @type {any} */ socket) => isPinnedSocket(new URL(socket.url())) || start(socket.url(), 'WS', 'stream', page));
  if (pinnedKeys('io:late_answer(').length > 0) quietly(page, () => takeAnswers(page));
}

/** @param {URL} url */
const isPinnedSocket = (url) => pinnedKeys(`io:late_request(${nameOf('WS', url.pathname)}):`).length > 0;

/** @param {any} route */
async function connectLate(route) {
  const request = start(route.url(), 'WS', 'stream', undefined);
  const pin = request && pinOn(request, 'late_request');
  if (pin) await keepBack(request, pin);
  route.connectToServer();
}

/** A fault of ours must not fail the test. @type {(listener: (made?: any) => void) => (made?: any) => void} */
const guarded = (listener) => (made) => {
  try {
    listener(made);
  } catch (error) {
    log({ e: 'edges_lost', message: String(error) });
  }
};

/** Only listens, as in every run. @param {any} context */
function watch(context) {
  context.on('request', guarded(onRequest)).on('requestfinished', guarded(onEnd)).on('requestfailed', guarded(onEnd)).on('page', guarded(onPage));
}

/** @param {object} made */
function beforeItsRoute(made) {
  const request = known.get(made);
  const pin = request && !request.wasHeld && (pinOn(request, 'late_request') ?? pinOn(request, 'late_asset'));
  return pin ? keepBack(request, pin) : undefined;
}

/** Routing turns the browser's cache off, so a control does it too. @param {any} context */
async function route(context) {
  await quietly(context, () => context.route(EVERYTHING, (/** @type {any} */ one) => one.fallback()));
  guarded(() => tapRoutes(context, beforeItsRoute))();
  if (pinnedKeys('io:late_request(WS ').length > 0) await quietly(context, () => context.routeWebSocket(isPinnedSocket, connectLate));
}

/** An answer that the browser cannot hold for us waits here, where a route gives its word. @type {import('./wire.cjs').Around} */
function around({ object, method }, send) {
  const request = ANSWERS.includes(method) ? known.get(object.request()) : undefined;
  const pin = request && (method === 'fulfill' || !withAnswers.has(request.page)) && pinOn(request, 'late_answer');
  return pin ? keepBack(request, pin).then(send) : send();
}

/** No request is lost for our sake: what was held gets its answer before the page goes. */
async function flush() {
  holds.releaseAll();
  const late = test.requests.filter((request) => request.wasHeld && request.kind === 'data');
  await holds.untilAnswered(late, plan.pageDelayMs);
}

module.exports = { around, flush, keyOf, route, watch };
