#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Frame state against single-stepping, through QEMU's gdb stub.
# runs: host
# suite: capture
# kernels: 6.1 6.12 7
# time: 10
set -u

# Not under build/, whose path may be too long for a socket's name.
share=$(mktemp -d)
guest=
trap '[[ -z $guest ]] || kill "$guest" 2>/dev/null; wait; rm -rf "$share"' EXIT

# One kernel is told to return through thunks, of which the emulated CPU has no need.
[[ ${KERNEL:-} != 7 ]] || export THUNKS=indirect_target_selection=force

echo 'TAP version 13'
selftests/vm/run --emulate --cpus 1 --share "$share" ${THUNKS:+--append "$THUNKS"} \
	--qemu -gdb --qemu "unix:$share/gdb,server=on,wait=off" \
	-- selftests/commands/frames/in-guest >&2 &
guest=$!
python3 -B "selftests/commands/frames/step_$(selftests/vm/kernel arch "${KERNEL:-}").py" "$share" \
	$guest || exit 1
wait $guest
status=$?
guest=
exit $status
