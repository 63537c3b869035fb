# Searches the whole suite each night on four machines, with new seeds, and merges their reports into one verdict.
# `flake-monster accept report.json` lists the flakes that it finds as known, so that only others fail it.
# flake-monster must be a dev dependency of the project; see install.md.
name: Nightly flake hunt

on:
  schedule:
    - cron: '17 2 * * *'
  workflow_dispatch:

permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 22
      - run: npm ci
      # Every shard needs the same seed. Seeds are consecutive, so each night starts 20 further on.
      - run: >-
          npx --no-install flake-monster test --runs 20 --seed "$((GITHUB_RUN_NUMBER * 20))"
          --shard "$SHARD/$SHARDS" --fail-on never --report "$RUNNER_TEMP/shard-$SHARD.json"
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/shard-*.json
          overwrite: true

  verdict:
    needs: shard
    if: ${{ !cancelled() }} # after a lost shard too, which `report` names
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 22
      - run: npm ci
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
          merge-multiple: true
      - run: >-
          npx --no-install flake-monster report shards/*.json --fail-on latent
          --report flakes/report.json --report flakes/report.md --report flakes/report.html
      - if: ${{ !cancelled() }}
        run: cat flakes/report.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: flake-monster-report
          path: flakes
          overwrite: true
