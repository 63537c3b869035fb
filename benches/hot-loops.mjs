#!/usr/bin/env node
// How much slower a hot loop is in a disturbed run than in a plain one. Each test times its own loop in processor time.
import fs from 'node:fs';
import path from 'node:path';
import { FM, folder, median, timed } from './lib.mjs';

const LOOPS = {
  'clock reads': 'for (let n = 0; n < 5e6; n++) sum += Date.now();',
  awaits: 'for (let n = 0; n < 1e6; n++) sum += await one();',
  timers: 'for (let n = 0; n < 5e5; n++) clearTimeout(setTimeout(one, 1000));',
};
const command = process.argv[2] ?? 'node --test';

for (const [name, loop] of Object.entries(LOOPS)) {
  const [project, times] = [folder(), path.join(folder(), 'times')];
  const test = `(globalThis.it ?? require('node:test'))('loops', async () => {
  const start = process.cpuUsage();
  await require('./loop.js').run();
  const { user, system } = process.cpuUsage(start);
  require('node:fs').appendFileSync(${JSON.stringify(times)}, \`\${(user + system) / 1000}\\n\`);
});\n`;
  const source = `const one = async () => 1;\nexports.run = async () => {\n  let sum = 0;\n  ${loop}\n  return sum;\n};\n`;
  for (const [file, text] of Object.entries({ 'package.json': '{}', 'loop.js': source, 'a.test.js': test })) fs.writeFileSync(path.join(project, file), text);

  for (let round = 0; round < 3; round++) timed('sh', ['-c', command], project);
  timed(FM, ['test', '--seed', '0', '--runs', '10', '--no-explain', '--cmd', command], project);
  const all = fs.readFileSync(times, 'utf8').trim().split('\n').map(Number);
  const [plain, seeded] = [median(all.slice(0, 3)), all.slice(-10)];
  console.log(`${name}: ${plain.toFixed(0)} ms plain; ${(median(seeded) / plain).toFixed(1)}x under the median seed, ${(Math.max(...seeded) / plain).toFixed(1)}x under the worst`);
}
