#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A key's state follows from its table and the operations on it, in a recording and in a cut.

# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

KEY=0xffffffff82000000
table="site 1 0xffffffff81000000 $KEY"

# record LINE...
record()
{
	printf '%s\n' 'symbol 1 0xffffffff81000000 first' \
		'old 1 vmlinux 0 0xffffffff81000000 16 1 0 vmlinux 6690' listed "$@" |
		moments_tool "$TMP/run" || die writing
}

# flip 0|1 takes one second, and "idle" three.
flip()
{
	printf '%s\n' 'op static_key key' "key $KEY $1" commit
}
idle=$(printf 'op kprobe idle\ncommit\n%.0s' 1 2 3)

# state [CUT-OPTION...] prints the exit status of sites, and the state.
state()
{
	local file=$TMP/run

	if (($#)); then
		ktextctl record -q --force -i "$file" -o "$TMP/cut" "$@" || return
		file=$TMP/cut
	fi
	run ktextctl sites -j -i "$file"
	echo "$status $(jq .enabled "$OUT")"
}

record "$table 0" "$idle" "$(flip 1)" "$idle"
check_eq 'an operation after the table decides' '0 true' "$(state)"
check_eq 'so it does if a cut leaves it out' '0 true' "$(state --since 105.5)"
check_eq 'but not in a cut that ends before it' '0 false' "$(state --until 102.5)"

record "$idle" "$(flip 1)" "$idle" "$table 1"
check_eq 'a table from after a cut is taken back' '0 false' "$(state --until 102.5)"

record "$table 0" "$(flip 1)" 'gap 3' listed "$idle"
check_eq 'a gap after the last operation hides the state' '3 null' "$(state)"
check_eq 'also in a cut that begins after the gap' '3 null' "$(state --since 106.5)"

record "$table 0" 'gap 3' listed "$(flip 1)" "$idle"
check_eq 'an operation after a gap shows the state again' '0 true' "$(state)"
check_eq 'also in a cut that leaves both out' '0 true' "$(state --since 106.5)"

record "$idle" 'gap 3' listed "$table 1"
check_eq 'a table is not taken back across a gap' '3 null' "$(state --until 102.5)"
finish
