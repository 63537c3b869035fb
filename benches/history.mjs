#!/usr/bin/env node
// Gives the time and the memory that `history` takes for 1,000 and 10,000 JUnit files. Of their 500 tests, 50 fail now and then.
import fs from 'node:fs';
import path from 'node:path';
import { FM, folder, weighed } from './lib.mjs';

/** @param {number} run */
function junit(run) {
  const cases = Array.from({ length: 500 }, (_, test) => {
    const failure = test < 50 && run % (test + 7) === 0 ? `<failure message="expected ${run} to be ${test}"/>` : '';
    return `<testcase classname="test/a${test % 20}.test.js" name="test ${test}">${failure}</testcase>`;
  });
  return `<testsuites><testsuite name="all" timestamp="${new Date(run * 3_600_000).toISOString()}">${cases.join('\n')}</testsuite></testsuites>`;
}

for (const count of [1_000, 10_000]) {
  const cwd = folder();
  for (let run = 0; run < count; run++) fs.writeFileSync(path.join(cwd, `${run}.xml`), junit(run));
  const { seconds, megabytes, stdout } = weighed(FM, ['history', '.', '--json'], cwd);
  console.log(`${count} files: ${seconds.toFixed(1)} s, ${megabytes.toFixed(0)} MB, ${JSON.parse(stdout).tests.length} tests listed`);
}
