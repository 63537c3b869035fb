// Runs inside Jest's sandbox before `fakeTimers.enableGlobally` hides the real clocks, which a test can ask back.
'use strict';

require('vm').runInThisContext('process')[Symbol.for('flake-monster.suite')]?.enter(globalThis);
