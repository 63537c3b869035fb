# Fails a pull request whose changed files hold a race, and says where in a comment.
name: Flake gate

on: pull_request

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
        with:
          fetch-depth: 0 # --changed needs the base commit
      - uses: actions/setup-node@v7
        with:
          node-version: 22
      - run: npm ci
      # Replace OWNER and REF with the place and commit of your copy of flake-monster.
      - uses: OWNER/flake-monster@REF
        with:
          test-command: npm test
          runs: 10
          args: --changed ${{ github.event.pull_request.base.sha }}
