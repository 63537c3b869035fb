# Fails a pull request for the flakes that it brings, and says where in a comment.
name: Flake gate

on:
  pull_request:
  merge_group:

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: flake-gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  flakes:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 22
      - run: npm ci
      # Replace OWNER and REF with the place and commit of your copy of flake-monster.
      - uses: OWNER/flake-monster@REF
        with:
          changed: true
          command: hunt # `test` is quicker, and looks at timing alone
          args: --time-budget 20m
