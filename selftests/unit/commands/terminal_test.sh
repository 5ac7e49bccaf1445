#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What makes output good to read: rows that fit, the pager, dates, lists and completion.
# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

export LC_ALL=C.UTF-8 NO_COLOR=1 TZ=UTC
unset COLUMNS LINES KTEXTCTL_PAGER
export PAGER="cat >$TMP/paged"
story=$TMP/story hooks=$TMP/hooks
{ story_tool "$story" && hooks_tool "$hooks"; } || die 'writing the recordings'

# on_terminal COLUMNS ROWS ARGUMENTS
on_terminal()
{
	rm -f "$TMP/paged"
	run script -qec "stty cols $1 rows $2 -onlcr; ktextctl $3" /dev/null
}

for columns in 60 80 100; do
	for command in "query --changes -i $story" "stat -i $story" "regions -i $story" \
		"hooks --all --time wall -i $hooks"; do
		on_terminal $columns 200 "$command 2>/dev/null"
		widest=$(wc -L <"$OUT")
		check "${command%% *} fits $columns columns" test "$widest" -gt 40 -a "$widest" -le $columns
	done
done
on_terminal 80 200 "query -i $story"
check_grep 'a narrow row keeps what was done, and by whom' 'schedstats on +sysctl\[10\]'
ktextctl query -i "$story" >"$TMP/piped"
on_terminal 60 200 "query --wide -i $story"
check_same '--wide prints what a pipe gets' "$TMP/piped" "$OUT"
COLUMNS=60 LINES=3 run ktextctl query -i "$story"
check_same 'a pipe takes no notice of the size' "$TMP/piped" "$OUT"
check_not 'what fits the screen is not paged' test -e "$TMP/paged"

on_terminal 60 5 "query --wide -i $story"
check_same 'long output goes to the pager, whole' "$TMP/piped" "$TMP/paged"
on_terminal 60 5 "query --wide --no-pager -i $story"
check_same '--no-pager prints it' "$TMP/piped" "$OUT"
KTEXTCTL_PAGER='' on_terminal 60 5 "query --wide -i $story"
check_same 'so does an empty KTEXTCTL_PAGER' "$TMP/piped" "$OUT"
on_terminal 60 5 "query -j -i $story"
check_not 'JSON is never paged' test -e "$TMP/paged"
PAGER=/no/such/pager on_terminal 60 5 "query -i $story"
check_eq 'a missing pager is an error' '2 1' "$status $(grep -c 'add --no-pager' "$OUT")"

run ktextctl query -i "$story" --time wall
check_grep '--time wall gives dates' '^2026-01-31 14:05:01\.000000 +1 '

ids()
{
	ktextctl query -j -i "$story" "$@" | jq 'select(.type == "op") | .id' | paste -sd' '
}

check_eq 'a list matches any of its values' '3 5' "$(ids --cause module,kprobe)"
check_eq '--not leaves out all of a list' '4 9' "$(ids --not --cause static_key,module,kprobe)"
check_eq 'so it is with numbers' '1 3' "$(ids --pid 10,30)"
check_eq 'and with names' '1 3 6' "$(ids --subject 'sched?tats,my_mod')"

suggests()
{
	run ktextctl "${@:2}"
	check_grep "${*:2} suggests $1" "did you mean '?$1'?\\?" "$ERR"
}

suggests hooks hoks
suggests watch wacth
suggests --subject query --subjcet x
suggests --cause query --casue=bpf
suggests kprobe query --cause bpf,kprobes
run ktextctl frobnicate
check_not 'nothing is suggested for what resembles nothing' grep 'did you mean' "$ERR"

# shellcheck source=user/packaging/ktextctl.bash
. ../../user/packaging/ktextctl.bash
completed()
{
	COMP_WORDS=(ktextctl "$@") COMP_CWORD=$#
	_ktextctl ktextctl
	echo "${COMPREPLY[*]}"
}

check_eq 'values are completed' 'static_key static_call' "$(completed query --cause st)"
check_eq 'the last of a list too' bpf,module "$(completed watch --cause bpf,mo)"
check_eq "and each command's own" 'cause cpu cgroup comm' "$(completed stat --by c)"
finish
