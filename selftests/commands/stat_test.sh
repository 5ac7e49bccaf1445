#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# stat on the running kernel: commands, intervals and assertions.
# arch: amd64 arm64
# time: 18
# shellcheck source=selftests/lib/ktap.sh
# shellcheck disable=SC2016 # CMD expands these
. "$(dirname "$0")/lib/ktap.sh"

export FIXTURE TMP
FLIP='echo 1 >$FIXTURE/key; echo 0 >$FIXTURE/key'
others=$(($(getconf _NPROCESSORS_ONLN) - 1))
# The cross-calls that each other CPU takes for the two flips.
calls=6
! is_arm64 || calls=2

# The rest of the system may patch at any time.
ours()
{
	ktextctl stat --subject 'ktext_fixture_*' --settle 0 "$@"
}

load ktext_fixture
load ktext ring_kb=64

check_status 'a quiet command passes' 0 ours --max-ops 0 -- true
check_status 'one that patches fails' 1 ours --max-ops 0 -- sh -c "$FLIP"
check_grep 'the offenders are listed' 'static_key +ktext_fixture_key off .* sh\['
check_grep 'and counted' 'max-ops 0 failed: 2 operations' "$ERR"
check_status '--not leaves out what is expected' 0 \
	ours --max-ops 0 --not --subject '*_key' -- sh -c "$FLIP"
check_status 'cross-calls may reach their limit' 0 \
	ours --max-cross-calls $((calls * others)) -- sh -c "$FLIP"
if [ $others -gt 0 ]; then
	check_status 'but not pass it' 1 ours --max-cross-calls $((calls * others - 1)) -- sh -c "$FLIP"
else
	skip 'but not pass it' 'needs two CPUs'
fi

check_status 'a command that fails gives its status' 7 ours --max-ops 0 -- sh -c 'exit 7'
check_grep 'and its status is told' 'sh exited with status 7' "$ERR"
check_status 'a failed check comes before that' 1 ours --max-ops 0 -- sh -c "$FLIP; exit 7"
check_status 'a command that will not start gives 127' 127 ours -- "$TMP/absent"
check_status 'or 126 if it is there' 126 ours -- "$TMP"
check_status "a failed write comes before CMD's status" 125 \
	sh -c 'ktextctl stat --settle 0 -- false >/dev/full'
check_eq 'a closed pipe ends a CMD whose output is passed on' 1 \
	"$({ { ours --format ktap -- yes 2>/dev/null; echo $? >&3; } | head -n 1 >/dev/null; } 3>&1)"
check_status 'CMD gets the usual SIGPIPE' 141 ours -- sh -c 'kill -PIPE $$'
check_status 'a signal is passed on to CMD' 143 \
	ours --max-ops 0 -- sh -c 'kill -TERM $PPID; exec sleep 600'
check_status 'by record too, which then does not pass it' 143 \
	ktextctl record -q -o "$TMP/ended" -- sh -c 'kill -TERM $PPID; exec sleep 600'
check_status 'an interrupted run proves nothing' 3 \
	ours --max-ops 0 -- sh -c 'trap "exit 0" TERM; kill -TERM $PPID; while :; do :; done'
check_status 'a CMD that ignores the signal is not waited for' 143 \
	ours -- sh -c 'trap "" TERM; echo $$ >$TMP/deaf; kill -TERM $PPID; exec sleep 600'
kill -KILL "$(cat "$TMP/deaf")"

check_status 'a gap hides the answer' 3 ours --max-ops 1000 -- sh -c '
	kill -STOP $PPID
	until grep -q "^State:.T" /proc/$PPID/status; do :; done
	for i in $(seq 150); do '"$FLIP"'; done
	kill -CONT $PPID'
check_grep 'and is printed' '^-- gap: [0-9]+ records lost'
check_status 'so it does in the history' 3 ktextctl stat --max-ops 1000
check_status 'unless it is before --since' 0 ktextctl stat --max-ops 1000 --since end

# The patch comes only after the end of CMD, once stat has reaped it.
spawn ktextctl stat -j --subject ktext_fixture_key --settle 1h --interval 50ms -- \
	sh -c 'echo $$ >$TMP/pid' >"$TMP/settle" 2>/dev/null
wait_for test -s "$TMP/pid"
read -r pid <"$TMP/pid"
wait_for test ! -d "/proc/$pid"
echo 1 >"$FIXTURE/key"
wait_for grep -q '"subject":"ktext_fixture_key"' "$TMP/settle"
echo 0 >"$FIXTURE/key"
kill -TERM "$spawned"
wait "$spawned"
check_eq '--settle counts late patches, each in one interval' 2 \
	"$(grep -c '"subject":"ktext_fixture_key".*"ops":1,' "$TMP/settle")"

on timer
run ktextctl stat -n 1 --settle 0 -- sh -c "$FLIP"'
	ktextctl watch -n 20 --subject ktext_fixture_timer_key >/dev/null'
off timer
check_grep 'a key on a timer is the first line' 'static_key +ktext_fixture_timer_key$'

if [ $others -gt 0 ]; then
	# Sent from CPU 0.
	run ours -j --by cpu -- taskset 1 sh -c "$FLIP"
	check_grep '--by cpu counts the calls that each CPU took' \
		'"cpu":1,.*"ops":2,.*"cross_calls":'$calls',"call_interrupts":[0-9]+,"other_interrupts":[0-9]'
	check_grep 'and lists the sender with none' '"cpu":0,.*"cross_calls":0,'
else
	skip '--by cpu' 'needs two CPUs'
fi

check_status 'unloading the module under CMD is trouble' 125 ours --max-ops 0 -- rmmod ktext
check_grep 'and is named' 'module was unloaded' "$ERR"
finish
