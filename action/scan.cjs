// Runs `flake-monster test`, `hunt` or `why`, and writes the outputs, annotations and job summary.
//
// A finding does not fail this step: the last step does that, once the report is out.
'use strict';

const fs = require('node:fs');
const path = require('node:path');

const { relay } = require('../npm/relay.cjs');
const { testArguments } = require('./arguments.cjs');
const { baseCommit } = require('./base.cjs');
const { annotateFindings, outputs } = require('./findings.cjs');
const { fit } = require('./fit.cjs');
const { TEMP, annotate, input, setOutputs, step, variable, withoutCommands } = require('./runner.cjs');

const SUMMARY_BYTES = 1024 * 1024;
/** @type {Record<number, string>} */
const TROUBLE = {
  2: 'flake-monster met an error of its own',
  3: 'an input or the config is wrong, or there was nothing to test',
  4: 'the suite fails without any delay',
};

function failsOnFlake() {
  const value = input('fail-on-flake').toLowerCase() || 'true';
  if (value !== 'true' && value !== 'false') throw new Error(`fail-on-flake is ${value}\nhelp: give true or false`);
  return value === 'true';
}

/** @param {string} workspace */
function workingDirectory(workspace) {
  const directory = path.resolve(workspace, input('working-directory'));
  if (!fs.statSync(directory, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Error(`working-directory is ${directory}, which is not a folder\nhelp: check out the repository first`);
  }
  return fs.realpathSync(directory);
}

/**
 * The head of the summary, where no size limit cuts it off.
 * @param {string} markdown a report
 * @param {string} remark
 */
function underHeading(markdown, remark) {
  return markdown.replace('\n', () => `\n\n${remark}\n`);
}

step(async () => {
  const workspace = fs.realpathSync(process.env.GITHUB_WORKSPACE || '.');
  const [cwd, failOnFlake] = [workingDirectory(workspace), failsOnFlake()];
  // Its name is the artifact's too, which must differ between the jobs of a matrix.
  const folder = fs.mkdtempSync(path.join(TEMP, 'flake-monster-report-'));
  const artifact = path.basename(folder);
  const reports = ['json', 'md', 'xml', 'html'].map((extension) => path.join(folder, `report.${extension}`));
  const args = testArguments(reports, baseCommit(cwd));
  // Replay commands are for the reader's machine, where the runner's paths mean nothing.
  const env = { FLAKE_MONSTER_COMMAND: 'flake-monster', ...process.env };
  const code = await withoutCommands(() => relay(variable('BINARY_PATH'), args, { cwd, env }));
  const status = code === 1 && !failOnFlake ? 0 : code;

  let summary = '## flake-monster\n\n**No verdict.**\n';
  if (reports.every((file) => fs.existsSync(file))) {
    const [json, markdown] = reports.slice(0, 2).map((file) => fs.readFileSync(file, 'utf8'));
    const report = JSON.parse(json);
    const results = outputs(report);
    setOutputs(results);
    annotateFindings(report, path.relative(workspace, cwd), status === 1);
    const advice = `To check a fix, download this run's artifact \`${artifact}\` and run \`flake-monster prove report.json\`.`;
    summary = results['flaky-count'] > 0 ? underHeading(markdown, advice) : markdown;
  }
  if (code > 1) {
    const trouble = `Exit ${code}: ${TROUBLE[code] ?? 'the run was interrupted'}. The job's log has the details.`;
    annotate('error', trouble);
    summary = underHeading(summary, trouble);
  }
  fs.appendFileSync(variable('GITHUB_STEP_SUMMARY'), fit(summary, SUMMARY_BYTES));
  fs.writeFileSync(`${folder}.md`, summary);
  setOutputs({ status, artifact, summary: `${folder}.md`, 'report-directory': folder });
});
