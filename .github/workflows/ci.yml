name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  make:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        target: [test, check, lab-test]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - if: matrix.target != 'test'
        uses: mamba-org/setup-micromamba@v2
      # Root installs the lab's Debian packages and makes its namespaces.
      - run: sudo env "PATH=$PATH" GOFLAGS=-buildvcs=false make "$TARGET"
        env:
          TARGET: ${{ matrix.target }}
