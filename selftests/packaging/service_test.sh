#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The unit that records every boot, and the journal's recipe, under the real systemd.
# runs: host
# suite: long
# kernels: once
# time: 250
set -eu

work=$(mktemp -d "$PWD/build/service-test.XXXXXX")
trap 'rm -rf "$work"' EXIT
make -s -f user/packaging/Makefile install DESTDIR="$work" >&2
selftests/vm/run --timeout 900 -- selftests/packaging/service/in-guest "$work"
