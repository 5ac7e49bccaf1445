#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A user's flood of filters costs a rolling recording only its oldest filters.
# kernels: once
# time: 30
# shellcheck source=selftests/lib/ktap.sh
# shellcheck disable=SC2317 # spawn and wait_for call these
. "$(dirname "$0")/lib/ktap.sh"

DISK=$TMP/disk
DIR=$DISK/rolling

resize()
{
	mount -o "remount,size=$1" "$DISK" || die 'sizing the disk'
}

# start LIMIT. The file system is the judge: one byte more than that, at any moment, fills it.
start()
{
	resize "$1"
	: >"$TMP/log"
	spawn ktextctl record --since start --keep "$1" -o "$DIR" 2>"$TMP/log"
	recorder=$spawned
	wait_for grep -q 'recording to' "$TMP/log"
}

flood()
{
	"$FILTERS" flood "$1" "$2" || die "flooding with $2"
}

flips()
{
	ktextctl query -i "$DIR" -j --subject ktext_fixture_key "$@" | jq -r '.action // .kind' | xargs
}

has_programs()
{
	[[ $(ktextctl query -i "$DIR" --subject flood 2>/dev/null | wc -l) -gt 200 ]]
}

# Only a part that has a snapshot can show the kernel's code when it is read alone.
parts_with_code()
{
	local part

	for part in "$DIR"/*/part-*; do
		cp "$part" "$TMP/alone" 2>/dev/null &&
			ktextctl dis --raw --len 16 -i "$TMP/alone" schedule 2>/dev/null | grep -qa . &&
			echo "$part"
	done
}

read_all_along()
{
	while [[ ! -e $TMP/stop ]]; do
		flips 2>&1
		sleep 0.3
	done
}

grep -qsx 1 /proc/sys/net/core/bpf_jit_enable || skip_all 'needs the BPF JIT'
load ktext_fixture
load ktext
mkdir "$DISK"
mount -t tmpfs tmpfs "$DISK" || die 'mounting a disk'
defer "umount '$DISK'"
on key
off key
# The recorder finds this much in the module's history.
flood 1000 socket
start 24M
# A reader holds on to the parts that it has opened, which may leave no room for a large copy of
# one. Here the disk has room for the filters' share, and for less than half of that again.
flood 100 socket
wait_for test -e "$DIR/load-000001/part-000003.ktext"
taken=$(stat -c %s "$DIR/load-000001/part-000002.ktext")
name='on a tight disk, more filters go, and nothing else'
if ((taken > 7 << 20)); then
	share=$((((24 << 20) - taken) / 4))
	resize $((taken + share * 7 / 5))
	for _ in {1..6}; do
		flood 150 socket
		sleep 0.3
	done
	resize 24M
	check_not "$name" grep 'is full' "$TMP/log"
else
	skip "$name" 'a snapshot under 7 MiB is copied along, for which this disk has no room'
fi
spawn read_all_along >"$TMP/reads"
reader=$spawned
# With this many alive, each list and copy of them lets much of a flood pile up.
spawn "$FILTERS" flood 2000 hold >"$TMP/held"
wait_for grep -q held "$TMP/held"
spawn "$FILTERS" flood 3000 socket
flood 3000 socket
wait "$spawned"
flood 300 seccomp
flood 900 packs
touch "$TMP/stop"
wait "$reader"
check_eq 'a reader has the flips at any moment' 'enable disable' "$(sort -u "$TMP/reads")"
check_eq 'and no new snapshot was taken' 1 "$(parts_with_code | wc -l)"
check_not 'the recorder has kept within the limit' grep -E 'is full|No space|cannot' "$TMP/log"

kill -KILL "$recorder"
wait "$recorder" 2>/dev/null
touch "$DIR/load-000001/.ktextctl-thinning"
# It takes another snapshot.
start 40M
on key
set_value /proc/sys/kernel/unprivileged_bpf_disabled 0
flood 2500 ebpf
check 'the newest filters are there' wait_for has_programs
kill "$recorder"
check 'one that takes over from a killed one ends well' wait "$recorder"
check 'it has taken a snapshot of its own' test "$(parts_with_code | wc -l)" -gt 1
check_not 'it has kept within the limit too' grep -E 'is full|No space|cannot' "$TMP/log"
check_eq 'all flips are there' 'enable disable enable' "$(flips --cause static_key)"
check_status 'for certain' 0 \
	ktextctl stat -i "$DIR" --cause static_key --subject ktext_fixture_key --max-ops 3
check_eq 'the oldest filters have gone, which is a gap' programs \
	"$(ktextctl query -i "$DIR" -j | jq -r 'select(.type == "gap").kind' | head -n 1)"
check_status 'so a count of them is not certain' 3 \
	ktextctl stat -i "$DIR" --subject seccomp --max-ops 0
check_status 'those that live are known' 0 ktextctl regions -i "$DIR" --at end
check_eq 'and no others' 2000 "$(grep -c ':filters\[' "$OUT")"
check_status 'verify cannot vouch for the filters' 3 ktextctl verify -i "$DIR" --live
check_grep 'and finds nothing amiss' '^cannot tell.* 0 unknown changes' "$OUT"

finish
