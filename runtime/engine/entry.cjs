// The function that each injected file gets. `build.rs` joins the other modules of this folder into it,
// and the first copy to be called builds the engine that all of them share.
//
// It is pasted into code that we do not control. So these modules name no global but `globalThis`, use no
// syntax that a compiler would need a helper for, and take no generated code (`eval`). Once joined they share
// one scope, so their top-level names must differ, and each `require` and `module.exports` is a single line.
'use strict';

const { startEngine } = require('./create.cjs');

/**
 * @param {unknown} [tag] which site calls; `tags.cjs` has the forms
 * @param {...unknown} rest
 * @returns {unknown}
 */
function __FlakeMonster__(tag, ...rest) {
  const realm = /** @type {import('./types').Realm} */ (globalThis);
  const key = 'flake-monster[jt92-se2j!]';
  let engine = realm[key];
  if (!engine) {
    // The other modules go here, so that later calls do not pay for them.
    engine = startEngine(realm, __FlakeMonsterPlan__);
    realm.Object.defineProperty(realm, key, { value: engine, configurable: true });
  }
  return engine.visit(realm, tag, rest);
}

module.exports = { __FlakeMonster__ };
