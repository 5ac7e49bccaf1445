#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# stat as a gate in a running kernel: its reports, its baseline, and cpuset partitions.
# arch: amd64 arm64
# time: 15
# shellcheck source=selftests/lib/ktap.sh
# shellcheck disable=SC2016 # CMD expands these
. "$(dirname "$0")/lib/ktap.sh"

export FIXTURE
FLIP='echo 1 >$FIXTURE/key; echo 0 >$FIXTURE/key'
CGROUPS=/sys/fs/cgroup

ours()
{
	ktextctl stat --subject 'ktext_fixture_*' --settle 0 "$@"
}

load ktext_fixture
load ktext

run ours -j -o "$TMP/report" -- sh -c "$FLIP; echo theirs"
check_eq "a report in a file is not among the command's output" 'theirs 2' \
	"$(cat "$OUT") $(jq 'select(.type == "total").ops' "$TMP/report")"
check_status 'a file that the command makes meanwhile is not replaced' 125 \
	ours -o "$TMP/theirs" -- cp "$0" "$TMP/theirs"
check 'and is whole' cmp "$0" "$TMP/theirs"
run ours -j -- sh -c "$FLIP; printf theirs"
check_eq "JSON has the standard output to itself" 'theirs 2' \
	"$(cat "$ERR") $(jq 'select(.type == "total").ops' "$OUT")"
run ours --format prometheus -- sh -c "$FLIP; printf theirs"
check_eq 'and so have metrics' 'theirs 0' "$(cat "$ERR") $(grep -c theirs "$OUT")"
check_grep 'counters have the subject' '^ktext_operations_total\{subject="ktext_fixture_key"\} 2$'

chown 65534:65534 "$TMP/report"
chmod 640 "$TMP/report"
ours -o "$TMP/report" -- true
check_eq 'a report keeps the readers of the last' '65534:65534 640' "$(stat -c '%u:%g %a' "$TMP/report")"
ktextctl status >"$TMP/report"
check_eq "a file of sudo's user gets addresses, and becomes private" '65534 600' \
	"$(stat -c '%u %a' "$TMP/report")"

ktextctl record -q --settle 0 -o "$TMP/base" -- true || die 'recording a baseline'
EVENT=/sys/kernel/tracing/events/tlb/tlb_flush/enable
if [ -e $EVENT ]; then
	run ktextctl stat --settle 0 --subject tlb_flush --baseline "$TMP/base" -- \
		sh -c "echo 1 >$EVENT; echo 0 >$EVENT"
	check_eq 'the tracepoint tlb_flush is new to a baseline' '1 1' \
		"$status $(grep -c '^not in the baseline: tlb_flush' "$OUT")"
else
	skip 'the tracepoint tlb_flush is new to a baseline' 'the kernel has none'
fi

run ktextctl stat --subject ktext_fixture_kye --max-ops 0
check_grep 'a mistyped subject gets a hint' "did you mean 'ktext_fixture_key'" "$ERR"
check_eq 'and the same status' 0 "$status"
run ktextctl query --subject sched:sched_switch
check_grep "so does perf's spelling of a tracepoint" "did you mean 'sched_switch'" "$ERR"
check_status 'a subject that exists passes' 0 \
	ktextctl stat --subject sched_switch --subject seccomp --max-ops 1000
check_empty 'and gets no hint' "$ERR"

if unshare -T true 2>/dev/null; then
	unshare -T -f --monotonic 100000 ktextctl record -q --settle 0 -o "$TMP/shifted.ktext" -- true
	check_eq "a recorder in a time namespace keeps the kernel's clocks" 'true true' \
		"$(ktextctl status -j -i "$TMP/shifted.ktext" | jq -r --argjson now "$(date +%s)" \
			'[.end_ns - .start_ns < 600e9, ((.end_ns + .wall_offset_ns) / 1e9 - $now | fabs) < 600]
			| join(" ")')"
else
	skip "a recorder in a time namespace keeps the kernel's clocks" 'needs CONFIG_TIME_NS'
fi

mkdir $CGROUPS/ktext_gate || skip_all 'needs cgroup v2'
defer "rmdir $CGROUPS/ktext_gate"
check_eq '--by cgroup names where it was done' /ktext_gate \
	"$(ours -j --by cgroup -- sh -c "echo 0 >$CGROUPS/ktext_gate/cgroup.procs; $FLIP" |
		jq -r 'select(.type == "stat").cgroup')"

[[ $(nproc) -gt 1 && -z $(cat /sys/devices/system/cpu/isolated) ]] ||
	skip_all 'needs two CPUs, and none isolated'
check_status 'with nothing isolated, a limit on isolated CPUs cannot pass' 3 \
	ours --isolated --max-ops 0 -- true
check_status '--cpu finds who was interrupted' 1 \
	ours --cpu 1 --max-ops 0 -- taskset -c 0 sh -c "$FLIP"
check_status 'and not the sender' 0 ours --cpu 0 --max-ops 0 -- taskset -c 0 sh -c "$FLIP"
echo +cpuset >$CGROUPS/cgroup.subtree_control || skip_all 'needs CONFIG_CPUSETS'
echo 1 >$CGROUPS/ktext_gate/cpuset.cpus
set_value $CGROUPS/ktext_gate/cpuset.cpus.partition isolated
for when in after before; do
	check_status "a partition made $when the load: a quiet command passes" 0 \
		ours --isolated --max-ops 0 -- true
	run ours -j --isolated --max-ops 0 -- sh -c "$FLIP"
	check_eq 'and one that patches hits its CPU' '1 [1] [1]' \
		"$status $(jq -c 'select(.type == "op").isolated_cpus' "$OUT" | paste -sd' ')"
	load ktext
done
echo member >$CGROUPS/ktext_gate/cpuset.cpus.partition
check_status 'once it is dissolved, nothing is isolated' 3 ours --isolated --max-ops 0 -- true
finish
