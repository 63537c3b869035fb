// The setup file that Vitest is given. With this extension it is run afresh for each test file, even without
// isolation, and Vitest resolves its own name, which Node could not from here. It must also be valid JavaScript.
import * as vitest from 'vitest';
import { install } from './vitest-worker.mjs';

install(vitest);
