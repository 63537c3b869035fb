// Tells whether a test has replaced `setTimeout`. A delay on a fake clock would never end.
'use strict';

/**
 * Knows the marks of Jest, Vitest, Sinon, Jasmine and node:test. A spy counts as a fake: it may hide one.
 * @type {(timer: import('./types').Timer | undefined) => boolean}
 */
const isFakeTimer = (timer) =>
  !timer || !!(timer.clock || timer._isMockFunction || timer.isSinonProxy || timer.mock || timer.and) || /createTimer/.test(timer.name);

/** Playwright's `page.clock` marks the page and not its timers. @type {(realm: import('./types').Realm) => boolean} */
const hasFakeTimers = (realm) => '__pwClock' in realm || isFakeTimer(realm.setTimeout);

module.exports = { hasFakeTimers, isFakeTimer };
