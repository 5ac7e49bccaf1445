#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf, pprof and a JSON parser read the exports of a made-up recording.
# runs: host
# kernels: once
# time: 10
# needs: perf
set -eu

. selftests/exports/readers/pprof.sh

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

make -s -f user/flags.mk -f - >&2 <<MAKE
tool: ; \$(CC) \$(KTEXT_CFLAGS) -o $tmp/export_tool selftests/unit/export/export_tool.c \
	build/user/libktextctl.a \$(KTEXT_LIBS)
MAKE
# perf and pprof keep settings and caches at home.
HOME=$tmp DEBUGINFOD_URLS='' python3 -B selftests/exports/readers/synthetic.py "$tmp"
