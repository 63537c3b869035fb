# A tag builds every platform's npm package, and attaches the tarballs to a draft release.
# They go to npm only if the repository's variable PUBLISH_TO_NPM is true. Run by hand, it only builds.
name: Release

on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64-glibc, target: x86_64-unknown-linux-gnu, os: ubuntu-22.04 }
          - { platform: linux-x64-musl, target: x86_64-unknown-linux-musl, os: ubuntu-22.04 }
          - { platform: linux-arm64-glibc, target: aarch64-unknown-linux-gnu, os: ubuntu-22.04-arm }
          - { platform: linux-arm64-musl, target: aarch64-unknown-linux-musl, os: ubuntu-22.04-arm }
          - { platform: darwin-x64, target: x86_64-apple-darwin, os: macos-15-intel }
          - { platform: darwin-arm64, target: aarch64-apple-darwin, os: macos-15 }
          - { platform: win32-x64, target: x86_64-pc-windows-msvc, os: windows-2025, suffix: .exe }
    runs-on: ${{ matrix.os }}
    env:
      PLATFORM: ${{ matrix.platform }}
      TARGET: ${{ matrix.target }}
      FLAKE_MONSTER_BINARY: ${{ github.workspace }}/target/${{ matrix.target }}/release/flake-monster${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 20
      - if: endsWith(matrix.platform, 'musl')
        run: |
          sudo apt-get update
          sudo apt-get install -y musl-tools
          echo CC=musl-gcc >> "$GITHUB_ENV"
      - run: rustup update stable --no-self-update && rustup target add "$TARGET"
      - run: cargo build --release --locked --target "$TARGET"
      - name: Find a race with the new binary
        working-directory: fixtures/races/instant-mock-order
        run: |
          "$FLAKE_MONSTER_BINARY" test src --seed 1 --fail-on never --report "$RUNNER_TEMP/report.json"
          grep -q '"verdict":"latent"' "$RUNNER_TEMP/report.json"
      - run: npm/pack dist --platform "$PLATFORM" --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.platform }}
          path: dist/*-${{ matrix.platform }}-*.tgz

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 24
      - name: Check that the tag is the crate's version
        run: test "$GITHUB_REF_NAME" = "v$(node -p "require('./npm/checkout.cjs').version()")"
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - name: Pack the launcher
        run: |
          printf '%s\n' dist/*.tgz > order
          npm/pack dist --launcher-only --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" >> order
      - run: gh release create "$GITHUB_REF_NAME" dist/*.tgz --draft --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Publish the binaries, then the launcher that needs them
        if: vars.PUBLISH_TO_NPM == 'true'
        run: while read -r tarball; do npm publish "./$tarball" --access public; done < order
