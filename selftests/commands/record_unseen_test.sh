#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A recording knows of an attachment that went without passing a tap. From Linux 6.14,
# an fprobe does that on a function that has another.
# kernels: 7
# time: 25

# shellcheck source=selftests/lib/ktap.sh
. "$(dirname "$0")/lib/ktap.sh"

TRACING=/sys/kernel/tracing
SECOND=$TRACING/events/ktext/second/enable

# fprobes [OPTION]...: how many are on the function, live or by a recording.
fprobes()
{
	ktextctl hooks -j "$@" vfs_mknod | grep -c '"kind":"fprobe"'
}

# shellcheck disable=SC2317 # wait_for calls it.
has_rolled()
{
	"$WORKLOAD" cycle schedstats && test -e "$TMP/rolling/load-000001/part-000002.ktext"
}

load ktext
for name in first second; do
	echo "f:ktext/$name vfs_mknod" >>$TRACING/dynamic_events || die "defining $name"
	defer "echo -:ktext/$name >>$TRACING/dynamic_events"
done
defer "echo 0 >$TRACING/events/ktext/enable"
echo 1 >$TRACING/events/ktext/enable

ktextctl record -q -o "$TMP/went" -- sh -c "echo 0 >$SECOND"
check_eq 'the kernel has one fprobe left' 1 "$(fprobes)"
check_eq 'and so has the end of the recording' 1 "$(fprobes -i "$TMP/went" --at end)"
check_status 'which cannot tell when the second went' 3 \
	ktextctl hooks -i "$TMP/went" --at start vfs_mknod

echo 1 >$SECOND
spawn ktextctl record --keep-for 20s -o "$TMP/rolling" 2>"$TMP/recorder"
wait_for grep -q 'recording to' "$TMP/recorder"
echo 0 >$SECOND
wait_for has_rolled
kill "$spawned"
wait "$spawned"
check_eq 'the part in which one went knows that, even alone' 1 \
	"$(fprobes -i "$TMP/rolling/load-000001/part-000001.ktext" --at end)"
check_eq 'and so does the whole folder' 1 "$(fprobes -i "$TMP/rolling" --at end)"
finish
