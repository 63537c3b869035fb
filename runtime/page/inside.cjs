// The functions that run inside a page. They are sent as text before its own scripts, which no Content-Security-Policy
// forbids, so each names nothing outside itself.
'use strict';

/**
 * @typedef {object} Probe
 * @property {(withinMs: number) => number} busyMs how long the timers and animations go on that end within this time
 * @property {() => void} closeFrames from now on frames are kept back
 * @property {() => boolean} holdFrames pauses the animations too, and tells whether anything waits for a frame
 * @property {() => void} openFrames
 * @property {(ms: number) => void} stall
 */

/** @param {string} key the name of the symbol under which the page keeps its probe */
function installProbe(key) {
  const page = /** @type {any} */ (globalThis);
  if (page[Symbol.for(key)]) return;
  const now = page.performance.now.bind(page.performance);
  /** @type {(name: string, apply: (original: Function, self: unknown, args: any[]) => unknown) => void} */
  const intercept = (name, apply) => void (page[name] = new Proxy(page[name], { apply }));
  const nextFrame = page.requestAnimationFrame.bind(page);

  /** When each timer is due, by its id. @type {Map<number, number>} */
  const timers = new Map();
  intercept('setTimeout', (original, self, args) => {
    const id = Reflect.apply(original, self, args);
    if (Number(args[1]) > 0) timers.set(id, now() + Number(args[1]));
    return id;
  });
  intercept('clearTimeout', (original, self, args) => (timers.delete(args[0]), Reflect.apply(original, self, args)));

  let areFramesClosed = false;
  /** The callbacks that were asked for while frames were kept back, by their ids. @type {Map<number, Function>} */
  const kept = new Map();
  /** @type {any[]} */
  let paused = [];
  intercept('requestAnimationFrame', (original, self, args) => {
    const id = Reflect.apply(original, self, areFramesClosed ? [() => {}] : args);
    if (areFramesClosed) kept.set(id, args[0]);
    return id;
  });
  intercept('cancelAnimationFrame', (original, self, args) => (kept.delete(args[0]), Reflect.apply(original, self, args)));

  const msLeftOf = (/** @type {any} */ animation) => animation.effect.getComputedTiming().endTime - animation.currentTime;
  const running = () => page.document.getAnimations().filter((/** @type {any} */ one) => one.playState === 'running' && Number.isFinite(msLeftOf(one)));

  /** @type {Probe} */
  const probe = {
    busyMs(withinMs) {
      for (const [id, due] of timers) if (due < now()) timers.delete(id);
      const left = [...timers.values()].map((due) => due - now()).concat(running().map(msLeftOf));
      return left.reduce((longest, ms) => (ms <= withinMs ? Math.max(longest, ms) : longest), 0);
    },
    closeFrames: () => void (areFramesClosed = true),
    holdFrames() {
      paused = running();
      for (const animation of paused) animation.pause();
      return kept.size + paused.length > 0;
    },
    openFrames() {
      areFramesClosed = false;
      for (const animation of paused.splice(0)) if (animation.playState === 'paused') animation.play();
      for (const [id, callback] of kept) nextFrame((/** @type {number} */ time) => kept.delete(id) && callback(time));
    },
    stall(ms) {
      for (const end = now() + ms; now() < end; );
    },
  };
  Object.defineProperty(page, Symbol.for(key), { value: probe });
}

/** @param {[key: string, method: keyof Probe, value?: number]} question */
const askProbe = ([key, method, value]) => /** @type {any} */ (globalThis)[Symbol.for(key)]?.[method](value);

/** @param {number} shiftMs */
function moveDate(shiftMs) {
  const { now: realNow } = Date;
  const now = () => realNow() + shiftMs;
  const Moved = new Proxy(Date, {
    construct: (Real, args, Target) => Reflect.construct(Real, args.length > 0 ? args : [now()], Target),
    apply: (Real) => new Real(now()).toString(),
  });
  Date.now = now;
  Date.prototype.constructor = Moved;
  globalThis.Date = Moved;
}

/** Frames that load side by side differ in their address. @param {number} seed */
function seedRandom(seed) {
  let state = [.../** @type {any} */ (globalThis).location.pathname].reduce((sum, letter) => (Math.imul(sum, 31) + letter.charCodeAt(0)) | 0, seed);
  Math.random = () => {
    state = (state + 0x9e3779b9) | 0;
    const stirred = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    const mixed = Math.imul(stirred ^ (stirred >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
  };
}

module.exports = { askProbe, installProbe, moveDate, seedRandom };
