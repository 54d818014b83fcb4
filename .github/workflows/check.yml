# On every push and pull request: rustfmt, clippy and the Rust tests. `.ci/run` adds the tests that need the lab.
name: check

on:
  push:
    branches: ["**"]
  pull_request:

permissions: {}

concurrency:
  group: check-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    env:
      CARGO_INCREMENTAL: "0"
    steps:
      - uses: actions/checkout@v4
        # The supervisor's tests build an earlier release from the history.
        with: { persist-credentials: false, fetch-depth: 0 }
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt --target wasm32-unknown-unknown
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            ~/.cache/tower
            target
          key: check-1.95-${{ hashFiles('Cargo.lock') }}
          restore-keys: check-1.95-
      - run: cargo +1.95 xtask check
