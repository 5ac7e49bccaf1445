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

check_status 'a limit on a time before the history cannot pass' 3 whole --max-ops 0 --until 1
check_status 'nor on one after it' 3 whole --max-ops 0 --since 1800000000
check_status 'nor on one that only begins too early' 3 early --max-ops 100 --since 50
check_status 'nor on a date before the boot' 3 early --max-ops 100 --since 1971-01-01
check_status 'nor on a CPU that the machine lacks' 3 early --max-ops 0 --cpu 7-9
check_eq '--cpu takes lists and ranges' '1 5' \
	"$(for cpus in 2,7 0-1; do early -j --cpu $cpus 2>/dev/null | jq 'select(.type == "total").ops'; done |
		paste -sd' ')"
check_status 'a history without TLB flushes cannot clear a module' 3 \
	early --isolated --cause module --max-ops 0
check_eq 'comms are summed' '[["perf",2]]' "$(rows '.comm, .ops' --by comm -n 1)"

check_status 'KTAP: a pass is 0' 0 early --format ktap --max-ops 6
check_status 'cannot tell is 1' 1 whole --format ktap --max-ops 100 --max-cross-calls 1
check_eq 'each limit is a case, and all else a comment' \
	'KTAP version 1|1..2|not ok 1 --max-ops 100|not ok 2 --max-cross-calls 1' \
	"$(grep -v '^#' "$OUT" | sed 's/ # .*//' | paste -sd'|')"
check_status 'a file that cannot be read is a failed case' 1 \
	ktextctl stat -i "$TMP/none" --format ktap --max-ops 0
check_grep 'which names the cause' '^not ok 1 .*cannot open'

early --format prometheus --by comm -o "$TMP/metrics"
check_grep 'Prometheus gets counters' '^ktext_operations_total\{comm="perf"\} 2$' "$TMP/metrics"
check_not 'in lines that all have its form, whatever a task is called' grep -Evx \
	'# (HELP|TYPE) .*|ktext_[a-z_]+(\{comm="([^"\\[:cntrl:]]|\\["\\])*"\})? [0-9.]+' "$TMP/metrics"
check_eq 'the collector can read the file' 644 "$(umask 022; early -o "$TMP/metrics"; stat -c %a "$TMP/metrics")"
early --format prometheus --by cause >"$OUT"
check_eq 'a cause with no operation has a series too' '9 5' \
	"$(grep -c ^ktext_operations_total "$OUT") $(grep -c '^ktext_operations_total.* 0$' "$OUT")"
check_grep "a recording's counters reach to its end" '^ktext_timestamp_seconds 1769868310$'
printf 'op kprobe %b\n' 'a\033' 'a\\x1b' 'a\\x5cx1b' 'a\377' 'a\\xff' 'a\\x2d' |
	moments_tool "$TMP/alike"
ktextctl stat -i "$TMP/alike" --format prometheus >"$OUT"
check_eq 'names that look alike have labels that differ' \
	'a\\x1b a\\x2d a\\x5cx1b a\\x5cx5cx1b a\\x5cxff a\\xff' \
	"$(sed -n 's/^ktext_operations_total{subject="\(.*\)"}.*/\1/p' "$OUT" | LC_ALL=C sort | paste -sd' ')"

# recording FILE RELEASE 'CAUSE SUBJECT'...
recording()
{
	name=$1 release=$2
	shift 2
	printf 'op %s\n' "$@" | STORY_RELEASE=$release moments_tool "$TMP/$name"
}

new_subjects()
{
	run ktextctl stat -j -i "$TMP/run" --baseline "$TMP/$1"
	echo "$status" "$(jq -r 'select(.type == "new_subject").subject' "$OUT" | sort | paste -sd' ')"
}

recording run 2 'kprobe f.isra.0+0x10' 'static_key fs/a.c:20' 'bpf bpf_trampoline_9' \
	'bpf bpf_prog_0123456789abcdef' 'kprobe fresh'
for release in 1 2; do
	recording $release $release 'kprobe f+0x14' 'static_key fs/a.c:22' 'bpf bpf_trampoline_7' \
		'bpf bpf_prog_fedcba9876543210'
done
check_eq "a baseline from another kernel goes by names alone" '1 fresh' "$(new_subjects 1)"
check_eq 'one from the same kernel is exact' \
	'1 bpf_prog_0123456789abcdef f.isra.0+0x10 fresh fs/a.c:20' "$(new_subjects 2)"
check_eq 'a run passes against itself' '0 ' "$(new_subjects run)"
printf 'op %s\n' 'kprobe vfs_read' 'module mine' | moments_tool "$TMP/sorts"
printf 'op %s\n' 'bpf vfs_read' 'static_key mine' 'module tlb_flush' 'bpf its_thunks' \
	'kprobe bpf_trampoline_put' | moments_tool "$TMP/run"
check_eq 'a name does not allow another sort of thing' \
	'1 bpf_trampoline_put its_thunks mine tlb_flush vfs_read' "$(new_subjects sorts)"
printf 'op %s\n' 'static_key ___once_key.0' 'static_key inet_ehashfn.___once_key' \
	'static_key crng_is_ready' 'alternative its_thunks' 'bpf bpf_prog_pack' | moments_tool "$TMP/run"
check_eq 'what the kernel does on its own account is allowed' '0 ' "$(new_subjects sorts)"
echo 'op bpf fresh' | moments_tool "$TMP/run"
check_status 'a baseline with a gap cannot fail a subject' 3 \
	ktextctl stat -i "$TMP/run" --baseline "$story"
finish
