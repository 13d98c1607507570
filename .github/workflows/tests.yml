name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        command:
          - .ci/run
          - pip install ".[test]" && scripts/test-native.sh static
          - scripts/test-packages.sh
          - scripts/test-compilers.sh musl
          - scripts/test-platform.sh nehalem
          - scripts/test-platform.sh aarch64
          - scripts/test-platform.sh windows
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: ${{ matrix.command }}

  python:
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04-arm, macos-15, windows-2022]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: pip install ".[test]"
      - run: python -m pytest -q
