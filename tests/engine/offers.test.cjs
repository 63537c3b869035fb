'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { nameOf } = require('../../runtime/page/names.cjs');
const { offersOf } = require('../../runtime/page/offers.cjs');

const REACH = { usualMs: 1000, widestMs: 10_000 };
const stepsOf = (...rows) => rows.map(([kind, began, ended], at) => ({ kind, began, ended, line: at + 1 }));
const requestOf = (step, name, began, more) => ({ step, name, method: name.split(' ')[0], kind: 'data', began, ...more });
const brief = (control) => offersOf(control, REACH).map(({ phase, ms, step, request }) => `${phase} ${request?.name ?? step.line} ${ms}`);

test('a request keeps its name whatever its ids and hashes are', () => {
  const paths = ['/api/v2/orders/17/items', '/u/3f2504e0-4f89-41d3-9a0c-0305e82c3301', '/assets/basket-Bx3k_9-a.js', '/static/main.8e1c44aa90.js', '/navigation.js', '/a(b):c=d'];
  assert.deepEqual(paths.map((path) => nameOf('GET', path).slice(4)), ['/api/v2/orders/*/items', '/u/*', '/assets/basket-*.js', '/static/main.*.js', '/navigation.js', '/a*b*c*d']);
});

test('a hold outlasts a sleep only if a read follows it, and only up to the widest delay', () => {
  const after = (kind, sleepMs) => {
    const steps = stepsOf(['action', 0, 50], ['sleep', 50, 50 + sleepMs], [kind, 50 + sleepMs, 60 + sleepMs]);
    return brief({ steps, requests: [requestOf(steps[0], 'POST /pay', 40)] });
  };
  assert.deepEqual(after('read', 2000), ['late_request POST /pay 3010', 'late_step 1 1000', 'late_frame 1 3000', 'page_stall 1 2300']);
  assert.deepEqual(after('read', 9500), ['late_request POST /pay 10000', 'late_step 1 1000', 'late_frame 1 10000', 'page_stall 1 9800']);
  assert.deepEqual(after('wait', 2000), ['late_request POST /pay 1000', 'late_step 1 1000']);
  assert.deepEqual(after('read', 20_000), ['late_request POST /pay 1000', 'late_step 1 1000', 'late_frame 1 1000']);
});

test('an answer is overtaken by the same request or by a change, and what a page loads by is left alone', () => {
  const steps = stepsOf(['navigation', 0, 50]);
  const script = requestOf(steps[0], 'GET /app.js', 5, { kind: 'script', isPartOfLoading: true });
  const overtaken = (...names) => brief({ steps, requests: [script, ...names.map((name, at) => requestOf(steps[0], name, 10 + at))] }).filter((one) => !one.startsWith('late_request'));
  assert.deepEqual(overtaken('GET /a', 'GET /b'), []);
  assert.deepEqual(overtaken('GET /a', 'GET /a'), ['late_answer GET /a 1000']);
  assert.deepEqual(overtaken('GET /a', 'PUT /b', 'POST /c'), ['late_answer GET /a 1000']);
});
