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
    runs-on: ubuntu-latest
    container:
      image: debian:bookworm
      options: --init
    timeout-minutes: 300
    steps:
      - run: >-
          apt-get update &&
          apt-get install -y --no-install-recommends ca-certificates git make zstd
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      # Each week starts with an empty cache, and so with Debian's newest kernels.
      - id: week
        run: echo "week=$(date +%G-%V)" >>"$GITHUB_OUTPUT"
      - id: kernels
        uses: actions/cache/restore@v4
        with:
          path: build/cache
          key: >-
            kernels-${{ steps.week.outputs.week }}-${{
            hashFiles('selftests/config', 'selftests/vm/debug.config', 'selftests/vm/*.sh') }}
      - run: .ci/run
      # Saved boots are large, and quick to make again.
      - if: ${{ !cancelled() }}
        run: rm -rf build/cache/kernels/*/boots
      - if: ${{ !cancelled() && steps.kernels.outputs.cache-hit != 'true' }}
        uses: actions/cache/save@v4
        with:
          path: build/cache
          key: ${{ steps.kernels.outputs.cache-primary-key }}
      - run: make deb
      - if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
        run: make test-all
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: logs
          path: build/logs
