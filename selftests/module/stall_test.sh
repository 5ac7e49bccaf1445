#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# ktext never keeps interrupts or preemption off for long. This guest's clock counts instructions.
# vm: --icount --append preempt=full
# suite: long
# kernels: 6.12 7
# time: 150
# shellcheck source=selftests/lib/ktap.sh
. "$(dirname "$0")/lib/ktap.sh"

LIMIT=250000
METER=/sys/module/ktext_stall/parameters

# measure WHAT COMMAND...
measure()
{
	what=$1
	shift
	echo 0 >$METER/longest_ns
	"$@" >/dev/null || die "$what"
	read -r longest <$METER/longest_ns
	[ "$longest" = 0 ] || diag "$what: $longest instructions, in $(cat $METER/culprit)"
	check "$what" test "$longest" -lt $LIMIT
}

grep -q 'preempt=full' /proc/cmdline || skip_all 'needs a guest whose clock counts instructions'
modprobe -nq amdgpu || skip_all 'needs amdgpu'
hold 16000
holder=$spawned
# Its helpers are loaded first, as the meter slows everything down.
modinfo -F depends amdgpu | tr , ' ' | xargs modprobe -a || die "loading amdgpu's helpers"
load ktext_stall
measure 'loading, with 16,000 filters' load ktext
measure 'listing their regions' ktextctl regions --at end
measure 'making large filters' "$FILTERS" churn 3 200
measure 'loading amdgpu' modprobe amdgpu
measure "switching amdgpu's tracepoints" sh -c \
	'cd /sys/kernel/tracing/events/amdgpu && echo 1 >enable && echo 0 >enable'
measure 'unloading amdgpu' rmmod amdgpu
echo $((2 * LIMIT)) >$METER/plant
check 'a planted stall is seen' test "$(cat $METER/longest_ns)" -ge $((2 * LIMIT))
unload ktext_stall
ktap_reap "$holder"
finish
