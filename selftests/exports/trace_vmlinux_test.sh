#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The trace test again, with a perf that reads the vmlinux file and must be told all that differs.
# runs: host
# suite: long
# kernels: 6.12 7
# needs: debuginfo ownperf
# time: 45
exec selftests/exports/trace_test.sh -k "$KTEXT_DEBUGINFO"
