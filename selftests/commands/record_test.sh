#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# What is left of a recording, however its recorder ends.
# arch: amd64 arm64
# time: 45

# shellcheck source=selftests/lib/ktap.sh
. "$(dirname "$0")/lib/ktap.sh"

LOG=$TMP/log
DISK=$TMP/disk

# count FILE ROWS
count()
{
	ktextctl query -i "$1" --sql "SELECT count(*) FROM $2" 2>"$ERR" | tail -n 1
}

flips()
{
	count "$1" "ops WHERE subject = 'sched_schedstats' AND sites > 0"
}

# shellcheck disable=SC2317 # wait_for calls these.
{
	has_flips()
	{
		[ "$(flips "$1")" = "$2" ]
	}

	is_recording()
	{
		grep -qs 'recording to' "$LOG"
	}

	fails_to_write()
	{
		"$WORKLOAD" -n 20 cycle schedstats
		grep -q 'cannot write' "$LOG"
	}
}

switches()
{
	awk '/ctxt_switches/ { n += $2 } END { print n }' "/proc/$spawned/status"
}

records()
{
	ktextctl status -j | sed -n 's/.*"records":\([0-9]*\).*/\1/p' | grep .
}

# Counts in $wakes how often the recorder runs in five seconds. It fails only if the kernel
# patched something meanwhile, as deferred work may, because the recorder must then wake.
# shellcheck disable=SC2317 # wait_for calls it.
measure_idle()
{
	made=$(records) || die 'counting records'
	# The recorder commits the last of those within a second.
	sleep 2
	before=$(switches) || die 'finding the recorder'
	sleep 5
	after=$(switches) || die 'finding the recorder'
	wakes=$((after - before))
	[ "$(records)" = "$made" ]
}

start()
{
	rm -f "$LOG"
	spawn ktextctl record "$@" 2>"$LOG"
	wait_for is_recording
}

# ends_with NAME STATUS
ends_with()
{
	status=0
	wait "$spawned" || status=$?
	check_eq "$1" "$2" $status
}

# record_call FUNCTION SWITCH: records one write to the fixture's SWITCH, which retargets the
# static call in FUNCTION. The code from before and after it is left in $TMP/live.
record_call()
{
	start -o "$file"
	"$KCORE" read "$1" 32 >"$TMP/live"
	echo 1 >"$FIXTURE/$2" || die "switching on: $2"
	"$KCORE" read "$1" 32 >>"$TMP/live"
	kill -TERM "$spawned"
	wait "$spawned" || die "recording: $2"
	echo 0 >"$FIXTURE/$2" || die "switching off: $2"
}

# has_retargeting NAME CALL: one operation patched the call's trampoline and its only site.
has_retargeting()
{
	check_eq "$1" 1 \
		"$(count "$file" "ops WHERE cause = 'static_call' AND subject = '$2' AND sites = 2")"
}

# has_every_change NAME: the recorder copies altered code as it ends, so dis shows the right bytes
# at the end even if the history lacks a change. verify holds the history against that copy.
has_every_change()
{
	check_status "$1" 0 ktextctl verify -i "$file"
}

load ktext_fixture
load ktext ring_kb=64
defer "off schedstats"
off schedstats
mkdir "$DISK"
mount -t tmpfs -o size=64m tmpfs "$DISK" || die 'mounting a disk'
defer "umount '$DISK'"
file=$DISK/r.ktext

echo precious >"$file"
chmod 666 "$file"
check_status 'an old file is refused' 125 ktextctl record -o "$file" -- touch "$TMP/ran"
check_eq 'it is kept, and CMD does not run' precious "$(cat "$file" "$TMP/ran" 2>/dev/null)"
check_status 'a device is refused' 2 ktextctl record --force -o /dev/null

umask 0
check_status 'a CMD that fails gives its status' 1 script -qec "TERM=xterm ktextctl record --force \
	-o $file --settle 0 -- sh -c '$WORKLOAD cycle schedstats; exit 1'" /dev/null
check_grep 'a terminal shows progress' 'recording: [0-9]+ operations?, [0-9]+ changes?'
check_eq 'the mode is 0600' 600 "$(stat -c %a "$file")"
check_eq "it has CMD's first flip and its last" 2 "$(flips "$file")"
check_empty 'it is not cut short' "$ERR"
rm "$file"

start -o "$file"
"$WORKLOAD" cycle schedstats
wait_for has_flips "$file" 2
check_empty 'it is read as it grows, with no warning' "$ERR"
check_status 'a second recorder cannot replace it' 2 ktextctl record --force -o "$file"
wait_for measure_idle
check_eq 'an idle recorder does not wake' 0 "$wakes"
kill -KILL "$spawned"
wait "$spawned" 2>/dev/null
check_eq 'a kill leaves one file' "$file" "$(echo "$DISK"/*)"
mount -o remount,ro "$DISK"
check_eq 'it opens on a read-only disk' 2 "$(flips "$file")"
check_grep 'it says that it was cut short' 'was cut short' "$ERR"
mount -o remount,rw "$DISK"
rm "$file"

if is_arm64; then
	skip 'a static call is recorded and replayed' "$NO_CALLS"
else
	record_call ktext_fixture_caller call
	has_retargeting 'a static call is recorded' ktext_fixture_call
	has_every_change 'with its changes'
	for moment in start end; do
		ktextctl dis -i "$file" --at $moment --raw --len 32 ktext_fixture_caller
	done >"$TMP/replayed"
	check_same 'and with the code from before and after it' "$TMP/live" "$TMP/replayed"
	rm "$file"

	# The fixture writes this call itself, so the module's history does not have it.
	record_call ktext_fixture_stale_caller bad_call
	check_fails 'a call that is hidden from the history is missed' \
		has_retargeting hidden ktext_fixture_stale_call
	check_fails 'and so is its change' has_every_change hidden
	rm "$file"
fi

# The module and the key change in the gap, which only a new snapshot can show.
on module
start -o "$file"
kill -STOP "$spawned"
off module
on schedstats
if is_arm64; then flood=key; else flood=call; fi
"$WORKLOAD" cycle preempt || "$WORKLOAD" -n 500 cycle $flood || die 'flooding the ring'
"$WORKLOAD" -n 30 cycle tracepoint
kill -CONT "$spawned"
wait_for grep -q 'gap: ' "$LOG"
kill -TERM "$spawned"
ends_with 'SIGTERM gives 0, even after a gap' 0
check 'the gap is in the file' test "$(count "$file" gaps)" -ge 1
check_eq 'a module that left in the gap is dead' 1 \
	"$(count "$file" "regions WHERE name = 'ktext_small' AND NOT init AND died_in_gap")"
ktextctl dis -i "$file" --raw --len 4096 schedule >"$TMP/replayed" 2>"$ERR"
"$KCORE" read schedule 4096 >"$TMP/live"
check_same 'the text after the gap is known and right' "$TMP/live" "$TMP/replayed"
off schedstats
rm "$file"

start -o "$file"
"$WORKLOAD" cycle schedstats
wait_for has_flips "$file" 2
cat /dev/zero >"$DISK/filler" 2>/dev/null
wait_for fails_to_write
ends_with 'a full disk gives 2' 2
check_eq 'with one message' 1 "$(grep -c 'No space left' "$LOG")"
check 'what was committed is there' test "$(flips "$file")" -ge 2
check_grep 'it says that it was cut short' 'was cut short' "$ERR"
rm "$file" "$DISK/filler"

start -o "$file"
rm "$file"
"$WORKLOAD" cycle schedstats
ends_with 'a file that is removed gives 2' 2
check_grep 'which says so' 'was removed or overwritten' "$LOG"
start -o "$file"
mv "$file" "$file.moved"
"$WORKLOAD" cycle schedstats
kill -TERM "$spawned"
ends_with 'a file that is renamed gives 2' 2
check_eq 'and is whole under its new name' 2 "$(flips "$file.moved")"
rm "$file.moved"
start -o "$file"
: >"$file"
kill -TERM "$spawned"
ends_with 'a file that is emptied gives 2' 2
rm "$file"

check_status 'a snapshot that does not fit gives 2' 2 ktextctl record -o "$file" --max-size 4M
check 'the file keeps to --max-size' test "$(stat -c %s "$file")" -le $((4 << 20))
rm "$file"

start -o "$file"
"$WORKLOAD" cycle schedstats
unload ktext
ends_with 'a module that unloads gives 2' 2
check_eq 'the file has all until then' 2 "$(flips "$file")"
check_grep 'and says why it ends' 'unloading of the module' "$ERR"
check_status 'no module gives 2' 2 ktextctl record --force -o "$file"
check 'and leaves the old file' test -s "$file"
finish
