#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A rolling recorder that is given twenty times its limit stays within it, in flat memory.
# suite: long
# kernels: once
# time: 250

# shellcheck source=selftests/lib/ktap.sh
. "$(dirname "$0")/lib/ktap.sh"

LIMIT=$((20 << 20))
DISK=$TMP/disk

written()
{
	awk '$1 == "wchar:" { print $2 }' "/proc/$recorder/io"
}

peak_kb()
{
	awk '$1 == "VmHWM:" { print $2 }' "/proc/$recorder/status"
}

# feed_until TIMES: until the recorder has written that many times the limit.
feed_until()
{
	while (($(written) < $1 * LIMIT)); do
		{ modprobe xfs && rmmod xfs; } || die 'loading xfs'
		"$FILTERS" churn 200 100 || die 'making filters'
		"$WORKLOAD" -n 2 cycle schedstats || die 'patching'
		grep -qs '^State:.[^Z]' "/proc/$recorder/status" ||
			{ fail 'the recorder runs on' "$TMP/log"; finish; }
	done
}

modprobe -nq xfs || skip_all 'needs the module xfs, whose code makes a megabyte of history'
load ktext
# The file system is the judge: one byte more than the limit, at any moment, fills it.
mkdir "$DISK"
mount -t tmpfs -o size=$LIMIT tmpfs "$DISK" || die 'mounting a disk'
defer "umount '$DISK'"
spawn ktextctl record --keep $LIMIT -o "$DISK/rolling" 2>"$TMP/log"
recorder=$spawned
wait_for grep -q 'recording to' "$TMP/log"

feed_until 5
early=$(peak_kb)
feed_until 20
late=$(peak_kb)
diag "peak memory: $early KiB after 5 times the limit, $late KiB after 20"
check 'its memory is flat' test "$late" -le $((early + 2048))

on schedstats
kill -TERM "$recorder"
check 'it ends with 0' wait "$recorder"
check_not 'it never passed the limit' grep -E 'is full|No space' "$TMP/log"
check_not 'the oldest part is gone' test -e "$DISK/rolling/load-000001/part-000001.ktext"
check_eq 'the newest operation is there' enable "$(ktextctl query -i "$DISK/rolling" -j -n 1 \
	--subject sched_schedstats | jq -r 'select(.type == "op").action')"
check_status 'verify --live is clean' 0 ktextctl verify --live -i "$DISK/rolling"
check_status 'and so is the history in itself' 0 ktextctl verify -i "$DISK/rolling"
finish
