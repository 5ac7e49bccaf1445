#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Saving after the fact, cutting, piping, copying a file that grows, and dates across a clock's step.
# arch: amd64 arm64
# time: 20

# shellcheck source=selftests/lib/ktap.sh
. "$(dirname "$0")/lib/ktap.sh"

KEY=(--subject sched_schedstats)

# ops FIELD [OPTION]...: that field of each flip.
ops()
{
	ktextctl query -j "${KEY[@]}" "${@:2}" 2>"$ERR" | jq -r "select(.type == \"op\").$1" | xargs
}

# Later checks expect $enable and $disable, so they would pass on no output if those were empty.
find_flips()
{
	read -r enable disable <<<"$(ops id)"
	[[ $disable ]] || die 'finding the two flips'
}

# Whether NUMBER lies between two others. jq would round them.
# shellcheck disable=SC2317 # check calls it.
between()
{
	echo "$1 <= $2 <= $3"
	(($1 <= $2 && $2 <= $3))
}

stamps()
{
	ktextctl query -j "${KEY[@]}" "${@:2}" | sed -n "s/.*\"$1\":\([0-9]*\).*/\1/p" | xargs
}

# Writes a line to the kernel's log, and prints the nanoseconds that it was stamped with.
log_clock()
{
	echo "save_test: $1" >/dev/kmsg
	dmesg | sed -En "s/^\[ *([0-9]+)\.([0-9]{6})\].* save_test: $1\$/\1\2000/p" | tail -n 1
}

defer 'off schedstats'
off schedstats
load ktext

"$KCORE" read schedule 4096 >"$TMP/text-off"
wall=("$(date +%s%N)") log=("$(log_clock before)")
on schedstats
wall+=("$(date +%s%N)") log+=("$(log_clock after)")
"$KCORE" read schedule 4096 >"$TMP/text-on"
on module
date -s '+3 days' >/dev/null
defer "date -s '-3 days' >/dev/null"
wall+=("$(date +%s%N)")
off schedstats
wall+=("$(date +%s%N)")
off module
find_flips
check_fails 'a query that prints nothing would end the test' with_silent_ktextctl find_flips

check_status 'the history is saved after the fact' 0 \
	ktextctl record --since start --until end -o "$TMP/all"
check_eq 'with its operations' "$enable $disable" "$(ops id -i "$TMP/all")"
check_empty 'and no warning' "$ERR"
check_status 'it agrees with the kernel' 0 ktextctl verify --live -i "$TMP/all"
ktextctl dis -i "$TMP/all" --at "op:$enable" --raw --len 4096 schedule >"$OUT"
check_same 'it has the text from before it was made' "$TMP/text-on" "$OUT"
check_not 'which differs from the text of today' cmp -s "$TMP/text-on" "$TMP/text-off"
ktextctl regions -i "$TMP/all" >"$OUT"
check_grep 'and a module that had left by then' ktext_small

read -r -a dates <<<"$(stamps wall_ns -i "$TMP/all")"
check 'an operation keeps its date when the clock is set later' \
	between "${wall[0]}" "${dates[0]}" "${wall[1]}"
check 'and one after that has the new date' between "${wall[2]}" "${dates[1]}" "${wall[3]}"
check_eq 'which the listing shows' "$(date -d "@${wall[0]::-9}" +%F) $(date -d "@${wall[2]::-9}" +%F)" \
	"$(ktextctl query -i "$TMP/all" "${KEY[@]}" --time wall | grep -Eo '^[0-9]{4}-..-..' | xargs)"
check_eq 'and a date selects' "$disable" \
	"$(ops id -i "$TMP/all" --since "$(date -d "@${wall[2]::-9}" '+%F %T')")"
read -r -a dates <<<"$(stamps log_ns -i "$TMP/all")"
check "its log time lies between two lines of the kernel's log" \
	between "${log[0]}" "${dates[0]}" "${log[1]}"

check_status 'a stretch is cut from a recording' 0 \
	ktextctl record -i "$TMP/all" --until "op:$enable" -o "$TMP/cut"
check_eq 'it has only its own operations' "$enable" "$(ops id -i "$TMP/cut")"
ktextctl dis -i "$TMP/cut" --raw --len 4096 schedule >"$OUT"
check_same 'and the text of its own end' "$TMP/text-on" "$OUT"
check_status 'a stretch is cut from the module' 0 \
	ktextctl record --since "op:$disable" --until end -o "$TMP/late"
check_eq 'it starts there' "$disable" "$(ops id -i "$TMP/late")"

ktextctl record -o - --settle 0 -- sh -c "echo noise; $WORKLOAD cycle schedstats" 2>"$TMP/log" |
	tee "$TMP/piped" | ops action -i - >"$OUT"
check_eq 'a recording goes through a pipe' 'enable disable' "$(cat "$OUT")"
check_empty 'whole' "$ERR"
check_grep "and CMD's output goes to standard error" '^noise$' "$TMP/log"
check_status 'what came out is a file like any other' 0 ktextctl verify --live -i "$TMP/piped"
check_status 'a terminal is refused' 2 script -qec 'ktextctl record -o -' /dev/null

start_recording "$TMP/growing"
spawn "$WORKLOAD" -n 100000 cycle schedstats
for copy in 1 2 3 4 5; do
	sleep 0.3
	cp "$TMP/growing" "$TMP/copy"
	check_status "copy $copy of a growing file opens" 0 ktextctl query -i "$TMP/copy" -n 1
	check_not 'and is not damaged' grep -i damaged "$OUT" "$ERR"
done
finish
