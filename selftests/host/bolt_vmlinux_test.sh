#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The BOLT test on the whole of Debian's kernel.
# suite: long
# kernels: 6.12
# needs: debuginfo
# time: 120
exec selftests/host/bolt_test.sh "$KTEXT_DEBUGINFO"
