#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# "ktextctl hooks" on the recording that hooks_tool.c describes.
# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

file=$TMP/whole
hooks_tool "$file" || die 'writing a recording'
hooks_tool "$TMP/gap" gap || die 'writing a recording with a gap'

# lists IDS STATUS ARGUMENT...
lists()
{
	expected="$1, status $2"
	shift 2
	run ktextctl hooks -j -i "$file" "$@"
	check_eq "${file##*/}: hooks $*" "$expected" \
		"$(jq 'select(.type == "attachment") | .id' "$OUT" | paste -sd' '), status $status"
}

lists '2 4 6' 0
lists '1 2 4 6' 0 --own
lists '2 3 4 5 6' 0 --all
lists '2 4 6' 0 --at 106
# Until it was noticed, 6 may have been there.
lists '2 3 4' 3 --at 102.5
lists '2 4' 0 --at 103 alpha
lists '3 4' 0 --at 102.5 beta
lists '2 4 5' 0 --at 104.5 'al*'
lists 4 0 --at 104.5 beta
lists '2 3' 0 --all fixed_alpha count_calls
lists '' 0 nothing

run ktextctl hooks -j -i "$file" --all
check_grep 'a later name holds for the whole life' \
	'"id":3,"kind":"kprobe","target":"beta","addr":"0xffffffff81000040","handler":"count_calls","module":null,"since_ns":101000000000,"until_ns":103000000000,"op":7,"pid":20,"comm":"agent"'
check_grep 'addresses are put together' '"id":4,.*"addr":null,.*"functions":\["alpha","beta"\]'
check_grep 'a tracer of all names those it spares' '"id":5,.*"sites":null,.*"except":\["beta"\]'

run ktextctl hooks -i "$file" --all
check_grep 'what is older than the module says so' \
	'^alpha +livepatch +fixed_alpha \[fix\] +before load +- +-$'
check_grep 'a time that is only a bound is marked' '^sched_switch .* <106\.000000 +- +\?$'
check_grep 'a name stays text' '\\x1b\[2J\[22\]$'

run ktextctl query -j -i "$file" --sql 'SELECT group_concat(id) AS ids FROM attachments WHERE until_ns IS NULL'
check_grep 'SQL has them' '"ids":"1,2,4,6"'

run ktextctl dis -i "$file" --len 1 alpha
check_grep 'dis marks a replaced body' 'replaced by livepatch fixed_alpha \[fix\]'
run ktextctl dis -i "$file" --at 102.5 --len 1 beta
check_grep 'dis names those of the moment' '; kprobe count_calls, fprobe a_program'
run ktextctl dis -i "$file" --len 1 beta
check_not 'and none that has gone' grep count_calls "$OUT"

file=$TMP/gap
lists '2 4 6' 0 --at 106.5
lists '2 4 6' 3 --at 107.5
lists '2 6' 0
lists '2 3 4 5 6' 3 --all
check_grep 'one that vanished in a gap went unseen' \
	'"id":4,.*"until_ns":108000000000,.*"went_unseen":true'

check_status 'a recording without attachments cannot tell' 3 ktextctl hooks -i store/samples/version1.ktext
check_grep 'and says why' 'attachments' "$ERR"
check_status '--at and --all exclude each other' 2 ktextctl hooks -i "$file" --all --at 101

file=store/samples/version1.ktext
check_status 'a recording of format 1 cannot tell' 3 ktextctl hooks -i $file
check_grep 'as its maker recorded none' 'the older ktext that made it did not record them$' "$ERR"
finish
