name: flake-monster
description: Reruns the tests under seeded delays, and names the line behind each flaky test
branding:
  icon: shuffle
  color: purple

# An empty input passes no flag, so the project's config file applies, and then the default.
inputs:
  command:
    description: 'test (default) looks for races; hunt also tries orders, random values, time zones and dates'
    default: ''
  changed:
    description: With true, searches what the pull request or merge group can affect, and fails only for new flakes
    default: ''
  test-command:
    description: 'The shell command that runs the tests (default: npm test)'
    default: ''
  runner:
    description: 'Whose results count: auto (default), jest, vitest, mocha, node-test, ava, playwright, tape, jasmine, node-tap, bun, pytest, tap or none'
    default: ''
  runs:
    description: How many seeds `test` tries
    default: '5'
  mode:
    description: 'How many forced delays go in: natural, light, medium (default) or hardcore'
    default: ''
  globs:
    description: 'The files that get delays, separated by spaces or lines (default: every source file)'
    default: ''
  min-delay:
    description: 'The shortest delay in milliseconds (default: 0)'
    default: ''
  max-delay:
    description: 'The longest delay in milliseconds (default: 50)'
    default: ''
  github-token:
    description: Writes the pull-request comment; empty for no comment
    default: ${{ github.token }}
  fail-on-flake:
    description: Whether a finding fails the step; an error fails it either way
    default: 'true'
  flake-monster-version:
    description: latest, or the version that this checkout of the action must hold
    default: latest
  working-directory:
    description: Where the tests run, from the workspace
    default: .
  seed:
    description: 'The first seed (default: a random one)'
    default: ''
  fail-on:
    description: 'Which verdicts fail the step: flaky, latent (default), fragile, any or never'
    default: ''
  args:
    description: More arguments for the command; quotes group words, and nothing is expanded
    default: ''
  why:
    description: 'The JUnit files or logs of a job that failed, separated by spaces or lines; runs `why` on them in place of `test`'
    default: ''
  comment-key:
    description: Tells this job's comment from those of other jobs on the same pull request
    default: default

outputs:
  flaky-count:
    description: How many tests are flaky, latent or unexplained, apart from known and old flakes
    value: ${{ steps.scan.outputs.flaky-count }}
  result-json:
    description: The JSON report
    value: ${{ steps.scan.outputs.result-json }}
  report-directory:
    description: The folder that holds report.json, report.xml, report.md and report.html
    value: ${{ steps.scan.outputs.report-directory }}

# Inputs reach the scripts as environment variables, and never a shell.
runs:
  using: composite
  steps:
    - name: Identify the build
      id: plan
      shell: bash
      run: node "$GITHUB_ACTION_PATH/action/plan.cjs"
      env:
        INPUT_FLAKE_MONSTER_VERSION: ${{ inputs.flake-monster-version }}

    - name: Restore the binary
      uses: actions/cache/restore@v5
      with:
        key: ${{ steps.plan.outputs.key }}
        path: ${{ steps.plan.outputs.folder }}

    - name: Build the binary
      id: install
      shell: bash
      run: node "$GITHUB_ACTION_PATH/action/install.cjs"
      env:
        BINARY_FOLDER: ${{ steps.plan.outputs.folder }}

    # Saved now, because a cache that waits for the job's end is dropped when the gate fails.
    - name: Save the binary
      if: steps.install.outputs.built == 'true'
      uses: actions/cache/save@v5
      with:
        key: ${{ steps.plan.outputs.key }}
        path: ${{ steps.plan.outputs.folder }}

    - name: Look for flaky tests
      id: scan
      shell: bash
      run: exec node "$GITHUB_ACTION_PATH/action/scan.cjs"
      env:
        BINARY_PATH: ${{ steps.install.outputs.binary }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_CHANGED: ${{ inputs.changed }}
        INPUT_TEST_COMMAND: ${{ inputs.test-command }}
        INPUT_RUNNER: ${{ inputs.runner }}
        INPUT_RUNS: ${{ inputs.runs }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_GLOBS: ${{ inputs.globs }}
        INPUT_MIN_DELAY: ${{ inputs.min-delay }}
        INPUT_MAX_DELAY: ${{ inputs.max-delay }}
        INPUT_FAIL_ON_FLAKE: ${{ inputs.fail-on-flake }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_SEED: ${{ inputs.seed }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_WHY: ${{ inputs.why }}
        INPUT_ARGS: ${{ inputs.args }}

    # A step of its own, so that the tests do not inherit the token.
    - name: Comment on the pull request
      shell: bash
      run: node "$GITHUB_ACTION_PATH/action/comment.cjs"
      env:
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_COMMENT_KEY: ${{ inputs.comment-key }}
        SUMMARY_PATH: ${{ steps.scan.outputs.summary }}

    - name: Upload the report
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.scan.outputs.artifact }}
        path: ${{ steps.scan.outputs.report-directory }}
        if-no-files-found: ignore

    - name: Pass or fail
      shell: bash
      run: exit "$STATUS"
      env:
        STATUS: ${{ steps.scan.outputs.status }}
