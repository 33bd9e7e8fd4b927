name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  platforms:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        node: [20, 22]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      - run: npm test
      - run: npm run test:slow
      - run: npm run test:install

  everything:
    runs-on: ubuntu-latest
    container:
      image: node:20-bookworm
      # Killed commands are orphans, and something must collect them. The sandbox needs namespaces.
      options: --init --privileged
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: echo 0 > /proc/sys/kernel/apparmor_restrict_unprivileged_userns
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: screenshots
          path: .cache/screenshots
          include-hidden-files: true
