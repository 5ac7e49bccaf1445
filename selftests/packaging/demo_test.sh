#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The README's first command shows each change that it promises.
# runs: host
# arch: amd64 arm64
# time: 7
set -u

output=$(selftests/vm/run --expect-oops -- selftests/vm/demo never 2>&1)
status=$?
printf '# %s\n' "${output//$'\n'/$'\n'# }"
cases=0

# shows NAME STEP LINE: a line that matches LINE comes after the prompt that matches STEP.
shows()
{
	if [[ $output == *"cannot switch its preemption"* && $2 == preempt ]]; then
		echo "ok $((++cases)) $1 # SKIP this kernel has one preemption mode"
	elif sed -n "/^# .*$2/,/^\$/p" <<<"$output" | grep -Eq "^[^#]*$3"; then
		echo "ok $((++cases)) $1"
	else
		echo "not ok $((++cases)) $1"
	fi
}

echo "1..6"
shows "a sysctl" sysctl 'static_key +sched_schedstats'
shows "a tracepoint" sched_process_exec 'static_key .*sched_process_exec'
shows "the preemption mode" preempt 'static_(call|key) '
shows "a kprobe" kprobe_events do_sys_openat2
shows "a BPF filter" socket_filter ' bpf '
shows "the crash" explain 'was ktext_small_function'
exit $status
