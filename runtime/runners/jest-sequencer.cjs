// Tells Jest which files to run, and in what order.
'use strict';

const suite = require('../suite/index.cjs');

module.exports = class Sequencer {
  /** @param {{ path: string }[]} tests */
  sort(tests) {
    return suite.chooseFiles(tests, (test) => test.path);
  }

  /** @param {unknown[]} tests */
  shard(tests) {
    return tests;
  }

  /** @param {unknown[]} tests */
  allFailedTests(tests) {
    return tests;
  }

  cacheResults() {}
};
