// Reads a JSON report for the action's outputs and annotations.
'use strict';

const path = require('node:path');

const { annotate } = require('./runner.cjs');

/**
 * The parts of a report that the action reads.
 * @typedef {{ file: string, line: number, column: number, delayMs: number, kind: string }} Culprit
 * @typedef {object} Finding
 * @property {{ name: string, file: string }} test
 * @property {string} verdict
 * @property {string | null} known
 * @property {boolean} [new]
 * @property {string} hint
 * @property {string} replay
 * @property {Culprit[]} culprits
 * @typedef {object} Report
 * @property {Finding[]} findings
 * @property {{ flakyTests: unknown[] }} analysis
 * @property {{ directory: string }} settings
 * @property {string} failOn
 */

const FLAKES = ['flaky', 'latent', 'unexplained'];
/** A job's outputs may hold 1 MB, counted in UTF-16. */
const OUTPUT_CHARACTERS = 400_000;

/** @param {Finding} finding */
function isFlake(finding) {
  return finding.known === null && finding.new !== false && FLAKES.includes(finding.verdict);
}

/** @param {Report} report */
function outputs(report) {
  // Workflows written for FlakeMonster read `flakyTests` at the top.
  const whole = { ...report, flakyTests: report.analysis.flakyTests };
  const shorter = { ...whole, analysis: { ...report.analysis, stableTests: [] }, truncated: true };
  const texts = [whole, shorter].map((value) => JSON.stringify(value));
  return {
    'flaky-count': report.findings.filter(isFlake).length,
    'result-json': texts.find((text) => text.length <= OUTPUT_CHARACTERS) ?? JSON.stringify({ truncated: true }),
  };
}

/**
 * Marks each culprit's line, or the test's file if there is no culprit. An old finding is not the pull request's business.
 * @param {Report} report
 * @param {string} directory where the tests ran, from the repository's root
 * @param {boolean} failing whether findings fail the step
 */
function annotateFindings(report, directory, failing) {
  const root = path.join(directory, path.relative(report.settings.directory || '.', '.'));
  const inRepository = (/** @type {string} */ file) => path.join(root, file).replaceAll(path.sep, '/');
  for (const finding of report.findings) {
    const { verdict, test, known, hint, replay, culprits } = finding;
    if (finding.new === false || (['artefact', 'inconclusive'].includes(verdict) && report.failOn !== 'any')) continue;
    const gated = report.failOn === 'any' || report.failOn === verdict || (isFlake(finding) && (verdict !== 'latent' || report.failOn !== 'flaky'));
    const level = failing && gated && known === null ? 'error' : 'warning';
    const title = `flake-monster: ${verdict.replace('_', ' ')}${known === null ? '' : ' (known)'}`;
    const advice = `${hint}\nReplay: ${replay}`;
    for (const { file, line, column, delayMs, kind } of culprits) {
      const what = ['clock', 'stream', 'draw', 'port', 'load'].includes(kind) ? 'because of what happens' : `with a ${kind === 'stall' ? 'stall' : 'delay'} of ${delayMs} ms`;
      const message = `"${test.name}" fails ${what} here.\n${advice}`;
      annotate(level, message, { file: inRepository(file), line, col: column, title });
    }
    if (culprits.length === 0) {
      annotate(
        level,
        `"${test.name}" failed.\n${advice}`,
        test.file ? { file: inRepository(test.file), title } : { title },
      );
    }
  }
}

module.exports = { annotateFindings, outputs };
