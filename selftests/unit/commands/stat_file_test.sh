#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# stat, on the recording that story_tool.c describes. Its gap lies after operation 6.
# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

story=$TMP/story.ktext
story_tool "$story" || die 'writing the recording'

whole()
{
	ktextctl stat -i "$story" "$@"
}

early()
{
	whole --until 106.5 "$@"
}

# rows FIELDS OPTION...
rows()
{
	fields=$1
	shift
	early -j "$@" | jq -cs "map(select(.type == \"stat\") | [$fields])"
}

check_eq 'subjects rank by operations, then cross-calls' \
	'[["schedstats","static_key",2,3,9],["sched_switch",null,2,2,6],["keys[3]","kprobe",1,1,3]]' \
	"$(rows '.subject, .cause, .ops, .sites, .cross_calls' -n 3)"
check_eq 'causes have percentiles' '[["static_key",3,9000,2000,6000]]' \
	"$(rows '.cause, .ops, .duration_ns, .p50_ns, .max_ns' --by cause -n 1)"
check_eq 'tasks are told apart' '[[20,"perf",2],[10,"sysctl",1]]' \
	"$(rows '.pid, .comm, .ops' --by task -n 2)"
check_eq 'CPUs are listed, hit or not' '[[1,false,5,15,null],[2,true,1,3,null],[0,false,0,0,null]]' \
	"$(rows '.cpu, .isolated, .ops, .cross_calls, .other_interrupts' --by cpu)"
check_eq 'a rate is over the window' '[100,true]' \
	"$(early -j --since 100.5 | jq -c 'select(.type == "total") |
		[(.ops_per_second * 100 | round), .complete]')"

check_status 'totals that a gap touches exit with 3' 3 whole
check_grep 'and say so' '^at least 7 operations.*1 unfinished'
check_status 'a gap outside the window does not count' 0 early
check_status 'a limit may be reached' 0 early --max-ops 6 --max-cross-calls 18
check_status 'but not passed' 1 early --max-ops 5
check_grep 'the offenders are listed' ' 3  module +my_mod loaded'
check_status 'nor may that of cross-calls' 1 early --max-cross-calls 17
check_not 'whose offenders all made some' grep 'my_mod loaded' "$OUT"
check_status '--not leaves out what is expected' 0 \
	early --max-ops 0 --not --subject 'sched*' --not --cause module --not --cause kprobe
check_status 'a gap hides whether a limit holds' 3 whole -j --max-ops 100
check_grep 'which JSON gives as null' '"assertion".*"limit":100,"value":7,"passed":null'
check_status 'but not that it is broken' 1 whole --max-ops 0
check_status 'an unfinished operation hides its cross-calls' 3 \
	whole --since 108.5 --max-cross-calls 0
finish
