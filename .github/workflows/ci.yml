name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup update stable
      - uses: actions/cache@v5
        with:
          key: cargo-${{ hashFiles('Cargo.lock') }}
          restore-keys: cargo-
          path: |
            ~/.cargo/registry
            target
      - run: bash .ci/run

  # The end-to-end tests need a POSIX shell and Linux's files, so other systems run the unit tests and whole jobs.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-2025, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 24
      - run: rustup update stable --no-self-update
      - run: cargo build --locked
      - run: cargo test --locked --lib
      - run: node --test tests/engine/*.test.cjs
      - name: Find a race, replay it, and put every byte back
        working-directory: fixtures/demo
        run: |
          for job in 'test --seed 1' replay; do
            status=0
            # shellcheck disable=SC2086
            ../../target/debug/flake-monster $job || status=$?
            test "$status" = 1
          done
          test -z "$(git status --porcelain)"
