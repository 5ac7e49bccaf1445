# SPDX-License-Identifier: GPL-2.0
name: CI

on:
  push:
  pull_request:
  schedule:
    # Debian's kernels move on even when ktext does not.
    - cron: '17 3 * * 1'
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.command }}
    runs-on: ubuntu-latest
    container:
      image: debian:bookworm
      options: --init
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        command: >-
          ${{ fromJSON(contains(fromJSON('["push", "pull_request"]'), github.event_name)
          && '["make lint", "make test KERNEL=6.1", "make test", "make test KERNEL=7", "make deb"]'
          || '["make test-all"]') }}
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: ${{ matrix.command }}
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: logs-${{ strategy.job-index }}
          path: build/logs
