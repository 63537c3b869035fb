#!/usr/bin/env node
// What a whole `test` costs on the Playwright tests of fixtures/shop, and on their fixed version, in plain runs of each.
// It needs `chromium` on PATH.
import fs from 'node:fs';
import path from 'node:path';
import { FM, REPOSITORY, folder, median, timed } from './lib.mjs';

const shop = folder(path.join(REPOSITORY, 'fixtures/shop'));
fs.rmSync(path.join(shop, 'fixed'), { recursive: true });
if (timed('npm', ['install', '--no-audit', '--no-fund'], shop).status !== 0) throw new Error('the shop could not be installed');

/** @param {string} label */
function measure(label) {
  const plain = median([1, 2, 3].map(() => timed('npm', ['test'], shop).seconds));
  const whole = timed(FM, ['test', '--seed', process.env.SEED ?? '1', '--json'], shop);
  if (!whole.stdout) throw new Error(whole.stderr);
  /** @type {{ totalRuns: number, findings: { verdict: string }[] }} */
  const { totalRuns, findings } = JSON.parse(whole.stdout);
  const flaky = findings.filter(({ verdict }) => verdict === 'flaky').length;
  console.log(`${label}: ${flaky} flaky of ${findings.length} findings, plain ${plain.toFixed(1)} s, the whole test ${(whole.seconds / plain).toFixed(1)}x, in ${totalRuns} runs`);
}

measure('the shop');
fs.cpSync(path.join(REPOSITORY, 'fixtures/shop/fixed'), shop, { recursive: true });
measure('fixed');
