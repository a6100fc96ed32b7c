# Runs the README's two commands on each system, and Rust's lints. `.ci/run` adds the scripts' lints and the interop suite.
name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - run: cargo fmt --all --check
      - run: cargo clippy --workspace --all-targets --locked -- -D warnings

  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15, windows-2022]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      # The catalogue is embedded, and must have the same bytes everywhere.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo run --locked -- demo
      - run: cargo test --workspace --locked
