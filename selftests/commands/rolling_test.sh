#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A rolling recording: restarts, a reload of the module, an age, a full disk, and a lost folder.
# arch: amd64 arm64
# time: 45

# shellcheck source=selftests/lib/ktap.sh
. "$(dirname "$0")/lib/ktap.sh"

DIR=$TMP/rolling
LOG=$TMP/log

flips()
{
	ktextctl query -i "$1" -j --subject sched_schedstats 2>"$ERR" | grep -c '"type":"op"'
}

# shellcheck disable=SC2317 # wait_for calls these.
{
	has_flips()
	{
		[[ $(flips "$1") == "$2" ]]
	}

	is_gone()
	{
		[[ ! -e $1 ]]
	}

	drops()
	{
		"$WORKLOAD" -n 10 cycle schedstats
		is_gone "$1"
	}
}

start()
{
	: >"$LOG"
	spawn ktextctl record -o "$DIR" "$@" 2>"$LOG"
	wait_for grep -q 'recording to' "$LOG"
}

stop()
{
	kill -TERM "$spawned"
	wait "$spawned"
}

defer 'off schedstats'
off schedstats
load ktext

"$WORKLOAD" cycle schedstats
start --since start --keep 256M
check_eq "it begins with the module's history" 2 "$(flips "$DIR")"
check_status 'a second recorder is refused' 2 ktextctl record --keep 256M -o "$DIR"
check_grep 'and told why' 'is being recorded' "$ERR"
"$WORKLOAD" cycle schedstats
wait_for has_flips "$DIR" 4
kill -KILL "$spawned"
wait "$spawned" 2>/dev/null

on module
"$WORKLOAD" cycle schedstats
start --keep 256M
off module
check 'a signal ends it with 0' stop
check_eq 'a restart has each operation once, those while it was dead too' 6 "$(flips "$DIR")"
check_empty 'and no gap' "$ERR"
check_eq 'a module that spans two parts has one life' 'ktext_small true' \
	"$(ktextctl regions -i "$DIR" -j |
		jq -r 'select(.name == "ktext_small" and (.init | not)) | "\(.name) \(.died_ns > 0)"')"
check_status 'the parts replay as one' 0 ktextctl verify -i "$DIR"

first=$DIR/load-000001/part-000001.ktext
echo mine | tee "$DIR/notes" "${first%/*}/notes" >"${first%/*}/part-000000.ktext"
start --keep-for 4s
wait_for is_gone "$first"
wait_for is_gone "${first%/*}/part-000002.ktext"
pass 'the parts that are older than --keep-for go'
check_eq 'files that are not ours stay, whatever their names' 3 "$(grep -rlx mine "$DIR" | wc -l)"
rm "${first%/*}/part-000000.ktext"
check_status 'what is left needs nothing that went' 0 ktextctl verify --live -i "$DIR"
stop

start --keep 256M
"$WORKLOAD" cycle schedstats
check 'the module unloads under it' rmmod ktext
wait_for grep -q 'waiting until ktext is loaded' "$LOG"
load ktext
"$WORKLOAD" -n 3 cycle schedstats
wait_for has_flips "$DIR" 6
check_grep 'it follows a new load, and a reader is told of the old one' load-000001 "$ERR"
check_eq 'which has all until the unload' 2 "$(flips "$DIR/load-000001")"
check 'it still ends with 0' stop
check_status 'a gate does not pass on the newest load alone' 3 \
	ktextctl stat -i "$DIR" --max-ops 9999
check_status 'unless that load is named' 0 ktextctl stat -i "$DIR/load-000002" --max-ops 9999

check_status 'a size that holds no snapshot is refused' 2 ktextctl record --keep 8M -o "$DIR"
check_grep 'with the cure' 'raise --keep' "$ERR"
check_eq 'and costs none of the history' 2 "$(flips "$DIR/load-000001")"

rm -r "$DIR"
DISK=$TMP/disk
DIR=$DISK/logs/rolling
mkdir "$DISK"
mount -t tmpfs -o size=64M tmpfs "$DISK" || die 'mounting a disk'
defer "umount -l '$DISK'"
mkdir "$DISK/logs"
start --since start --keep 256M
rm -r "$DISK/logs"
"$WORKLOAD" cycle schedstats
wait_for has_flips "$DIR" 8
check_grep 'a folder that is removed is made again, with all that the ring holds' \
	'was removed or replaced' "$LOG"
mv "$DIR" "$DISK/moved"
check 'a folder that is renamed at the last moment ends with 0' stop
check_eq 'as it is made again too' 8 "$(flips "$DIR")"
rm -r "$DISK/moved"

start --keep 256M
stop
mkdir "$TMP/copy"
cp "$DIR/load-000001/part-000001.ktext" "$TMP/copy"
check_status 'a copy that lacks the part of a later run is not whole' 3 \
	ktextctl stat -i "$TMP/copy" --max-ops 9999

# A reader that has the oldest part open must not keep its room from being used.
exec 3<"$DIR/load-000001/part-000001.ktext"
cat /dev/zero >"$DISK/filler" 2>/dev/null
start --keep 256M
exec 3<&-
check_not 'at the start, a full disk costs the oldest part' \
	test -e "$DIR/load-000001/part-000001.ktext"
cat /dev/zero >>"$DISK/filler" 2>/dev/null
wait_for drops "$DIR/load-000001/part-000002.ktext"
on schedstats
check 'in mid-run it costs the next, and the recorder goes on' stop
check_eq 'the newest operation is there' enable "$(ktextctl query -i "$DIR" -j -n 1 \
	--subject sched_schedstats | jq -r 'select(.type == "op").action')"
check_status 'and nothing is missing before it' 0 ktextctl stat -i "$DIR" --max-ops 9999

cat /dev/zero >>"$DISK/filler" 2>/dev/null
check_status 'a disk with room for only one snapshot is refused' 125 \
	ktextctl record --keep 256M -o "$DIR" --settle 0 -- true
check_status 'and keeps that snapshot' 0 ktextctl dis -i "$DIR" --raw --len 1 schedule

modprobe -nq xfs || skip_all 'needs the module xfs, whose code makes a megabyte of history'
rm -r "$DIR" "$DISK/filler"
start --keep 256M
{ modprobe xfs && rmmod xfs && modprobe xfs && rmmod xfs; } || die 'loading xfs'
"$WORKLOAD" off schedstats
wait_for has_flips "$DIR" 1
cat /dev/zero >"$DISK/filler" 2>/dev/null
wait_for drops "$DIR/load-000001/part-000001.ktext"
check 'an only part that fills the disk makes way for a new one' stop
check_status 'which agrees with the kernel' 0 ktextctl verify --live -i "$DIR"
finish
