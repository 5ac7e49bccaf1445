#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The BOLT test on the whole of Debian's kernel.
# runs: host
# suite: long
# kernels: 6.12
# needs: debuginfo
# time: 120
exec selftests/commands/bolt_test.sh "$KTEXT_DEBUGINFO"
