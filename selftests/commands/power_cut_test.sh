#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Cuts a guest's power in the middle of a recording, on 9p and on a disk.
# runs: host
# suite: long
# kernels: once
# time: 60

# shellcheck source=selftests/lib/ktap.sh
. selftests/lib/ktap.sh

# Prints how many flips were done a second before the power goes, while more go on.
# shellcheck disable=SC2016 # The guest expands it.
job='
	set -e
	dir=$KTEXT_SHARE
	if [ -b /dev/vda ]; then
		dir=$(mktemp -d)
		mount -t ext4 /dev/vda "$dir"
	fi
	insmod "$KTEXT_MODULES/ktext.ko"
	flip() { echo 1 >$1; echo 0 >$1; }
	key=/proc/sys/kernel/sched_schedstats
	ktextctl record -o "$dir/cut.ktext" 2>/tmp/log &
	until grep -qs "recording to" /tmp/log; do kill -0 $!; sleep 0.1; done
	for i in $(seq 20); do flip $key; done
	while :; do flip $key; sleep 0.05; done &
	sleep 2
	ktextctl query -n 1 -j --subject sched_schedstats
	sleep 1'

# survives NAME FILE: $OUT has the operation that it must hold.
survives()
{
	local id

	id=$(grep -o '"type":"op","id":[0-9]*' "$OUT" | cut -d: -f3)
	check_status "$1: the file opens" 0 ktextctl query -i "$2" --sql \
		"SELECT count(*) FROM ops WHERE id <= $id AND subject = 'sched_schedstats'
		 AND EXISTS (SELECT 1 FROM ops WHERE id = $id AND sites > 0)"
	check "$1: it holds all but the last second" test "$(tail -n 1 "$OUT")" -gt 40
	check_grep "$1: it says that it was cut short" 'was cut short' "$ERR"
	check_status "$1: it replays" 0 ktextctl verify -i "$2"
}

work=$(mktemp -d "$PWD/build/power-cut.XXXXXX")
defer "rm -rf '$work'"
PATH=$PATH:/usr/sbin:/sbin

check_status '9p: the guest runs' 0 selftests/vm/run --power-cut --share "$work" -- sh -c "$job"
survives 9p "$work/cut.ktext"

mkfs.ext4 -q "$work/disk" 128M >/dev/null || die 'making a disk'
check_status 'disk: the guest runs' 0 selftests/vm/run --power-cut --disk "$work/disk" -- \
	sh -c "$job"
# As the next mount would.
e2fsck -y -E journal_only "$work/disk" >/dev/null 2>&1
debugfs -R "dump cut.ktext $work/copy.ktext" "$work/disk" 2>/dev/null
survives disk "$work/copy.ktext"
finish
