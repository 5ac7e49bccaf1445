#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A rolling recording: restarts, a reload of the module, an age, and files that are not its own.
# arch: amd64 arm64
# time: 70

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
pass 'a part that is older than --keep-for goes'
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

check_status 'a size that holds no snapshot is refused' 2 ktextctl record --keep 8M -o "$DIR"
check_grep 'with the cure' 'raise --keep' "$ERR"
check_eq 'and costs none of the history' 2 "$(flips "$DIR/load-000001")"
finish
