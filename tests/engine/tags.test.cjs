'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Kind, isLiteral, readTag } = require('../../runtime/engine/tags.cjs');

test('a tag gives its kind, its key, and its delay if it has one', () => {
  assert.deepEqual(readTag('a00ff'), { kind: Kind.Await, key: '00ff', ms: undefined });
  assert.deepEqual(readTag('T00ff:0'), { kind: Kind.ThenStored, key: '00ff', ms: 0 });
});

test('a bare number is a forced delay of that length', () => {
  const { kind, key, ms } = readTag(23);
  assert.deepEqual([kind, isLiteral(key), ms], [Kind.Forced, true, 23]);
});
