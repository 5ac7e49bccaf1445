#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf, pprof and a JSON parser read the exports of real recordings from two boots.
# runs: host
# arch: amd64 arm64
# time: 40
# needs: perf
set -eu

. selftests/exports/readers/pprof.sh

tmp=$(mktemp -d "$PWD/build/export-test.XXXXXX")
trap 'rm -rf "$tmp"' EXIT

selftests/vm/run --share "$tmp/first" -- selftests/exports/readers/in-guest live >&2
# KASLR has some 500 places to choose from, so it may take the same one again.
for _ in 1 2 3; do
	rm -rf "$tmp/second"
	selftests/vm/run --cold --share "$tmp/second" -- selftests/exports/readers/in-guest >&2
	cmp -s "$tmp/first/text" "$tmp/second/text" || break
done
HOME=$tmp DEBUGINFOD_URLS='' python3 -B selftests/exports/readers/recorded.py "$tmp/first" "$tmp/second"
