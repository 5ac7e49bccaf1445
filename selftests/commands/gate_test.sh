#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# stat as a gate in a running kernel: under the kernel's own test runner, and on cpuset partitions.
# arch: amd64 arm64
# time: 50
# shellcheck source=selftests/lib/ktap.sh
# shellcheck disable=SC2016 # CMD expands these
. "$(dirname "$0")/lib/ktap.sh"

export FIXTURE
FLIP='echo 1 >$FIXTURE/key; echo 0 >$FIXTURE/key'
TREE=$(dirname "$0")/..
CGROUPS=/sys/fs/cgroup

ours()
{
	ktextctl stat --subject 'ktext_fixture_*' --settle 0 "$@"
}

# wrapped NAME STAT-ARGUMENTS: a kselftest that is ktextctl stat around a command.
wrapped()
{
	printf '#!/bin/sh\nexec ktextctl stat --subject ktext_fixture_key --settle 0 %s\n' "$2" \
		>"$TMP/tree/gated/$1"
	chmod +x "$TMP/tree/gated/$1"
	echo "gated:$1" >>"$TMP/tree/kselftest-list.txt"
}

load ktext_fixture
load ktext

mkdir -p "$TMP/tree/gated"
cp -R "$TREE/run_kselftest.sh" "$TREE/kselftest" "$TMP/tree"
wrapped passes '--format ktap --max-ops 0 -- true'
wrapped fails '--format ktap --max-ops 0 -- false'
wrapped patches "--format ktap --max-ops 0 -- sh -c '$FLIP'"
wrapped fails_itself '--preserve-status --max-ops 0 -- false'
wrapped skips "--preserve-status --max-ops 0 -- sh -c 'exit 4'"
run "$TMP/tree/run_kselftest.sh"
check_eq "the kernel's runner reads each verdict rightly" \
	'ok:passes not:fails not:patches not:fails_itself ok:skips:SKIP' \
	"$(sed -En 's/^(ok|not).* gated: ([a-z_]+)( # (SKIP))?.*/\1:\2:\4/p' "$OUT" | sed 's/:$//' |
		paste -sd' ')"
check_status 'without the option, a failed command is still 4' 4 ours -- sh -c 'exit 7'
check_status 'record keeps a status too' 7 \
	ktextctl record --preserve-status --settle 0 -o "$TMP/failed.ktext" -- sh -c 'exit 7'

run ours -j -o "$TMP/report" -- sh -c "$FLIP; echo theirs"
check_eq "a report in a file is not among the command's output" 'theirs 2' \
	"$(cat "$OUT") $(jq 'select(.type == "total").ops' "$TMP/report")"
run ours --format prometheus -- sh -c "$FLIP"
check_grep 'counters have the subject' '^ktext_operations_total\{subject="ktext_fixture_key"\} 2$'

run ktextctl stat --subject ktext_fixture_kye --max-ops 0
check_grep 'a mistyped subject gets a hint' "did you mean 'ktext_fixture_key'" "$ERR"
check_eq 'and the same status' 0 "$status"
run ktextctl query --subject sched:sched_switch
check_grep "so does perf's spelling of a tracepoint" "did you mean 'sched_switch'" "$ERR"
run ktextctl stat --subject sched_switch --subject seccomp --max-ops 1000
check_empty 'a subject that exists gets none' "$ERR"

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
