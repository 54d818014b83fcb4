# Every day: looks up Cargo.lock in the RustSec database. An advisory can appear without any push.
name: advisories

on:
  schedule:
    - cron: "23 5 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  advisories:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo +1.95 install cargo-deny --locked --version "~0.19"
      - run: cargo +1.95 deny --workspace --locked check advisories
