#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Chromium is driven over the pages of real runs, whose bars are held against the other commands.
# runs: host
# time: 40
set -eu

tmp=$(mktemp -d "$PWD/build/report-test.XXXXXX")
trap 'rm -rf "$tmp"' EXIT

selftests/vm/run --memory 768M --append isolcpus=1 --share "$tmp" --console "$tmp/console" \
	--dump "$tmp/dump" -- selftests/exports/pages/in-guest "$PWD/build/kselftest/ktext" >&2
make -s -f user/flags.mk -f - >&2 <<MAKE
tool: ; \$(CC) \$(KTEXT_CFLAGS) -o $tmp/export_tool selftests/unit/export/export_tool.c \
	build/user/libktextctl.a \$(KTEXT_LIBS)
MAKE
# Only Debian's own Python has its Selenium.
HOME=$tmp PYTHONPATH=selftests/exports/readers /usr/bin/python3 -B selftests/exports/pages/browse.py "$tmp"
