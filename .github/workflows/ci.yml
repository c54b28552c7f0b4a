# Runs the lints and the tests that need only Rust. `.ci/run` also runs the tests that need JVMs, Prometheus or a cluster.
name: CI

on:
  push:
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  RUSTUP_TOOLCHAIN: "1.100"

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Install the toolchain
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - name: Check formatting
        run: |
          cargo fmt --check
          rustfmt --check --edition 2024 fuzz/fuzz_targets/*.rs
      - name: Run clippy
        run: cargo clippy --locked --all-targets --features e2e -- -D warnings
      # The runner's image includes shellcheck.
      - name: Install the Python linters
        run: |
          python3 -m venv "$RUNNER_TEMP/linters"
          "$RUNNER_TEMP/linters/bin/pip" install ruff mypy types-PyYAML -r tests/alerts/requirements.txt
      - name: Lint the scripts
        run: LINTERS="$RUNNER_TEMP/linters/bin" .ci/lint-scripts

  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Install the toolchain
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Run the tests
        run: cargo test --locked
