// Keeps a failing `assert.ok` from hanging. Given no message, Node 20 quotes the call from the file on disk. Under a
// loader such as tsx the call is elsewhere, and Node then reads no more bytes and parses the same text until its stack
// is full, which takes minutes. Told that the file has ended, it comes to the same message at once.
'use strict';

const fs = require('node:fs');
const { intercept } = require('./intercept.cjs');

const ENDED = -1;

/** `node:assert` keeps the `readSync` that it finds as it loads, so nothing else meets ours. */
function install() {
  const { readSync } = fs;
  let isLoaded = false;
  intercept(fs, 'readSync', (read, self, args) => (isLoaded && args[3] === 0 ? ENDED : Reflect.apply(read, self, args)));
  try {
    require('node:assert');
  } finally {
    fs.readSync = readSync;
    isLoaded = true;
  }
}

module.exports = { install };
