#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Every command on a mixed history, and then on one of ten times the size. $1 is the guest program.
set -eu

guest=$1 tools=$KTEXT_TOP/build/kselftest/ktext/tools

# measure NAME ARG...: the report that explain gets is too short for it to be certain.
measure()
{
	setup=$1
	shift
	# shellcheck disable=SC2016
	"$guest" once "$setup" sh -c 'ktextctl "$@" >/dev/null 2>/tmp/errors || [ "$1$?" = explain3 ]' sh "$@" ||
		{ cat /tmp/errors >&2; exit 1; }
}

# Each line is a command that has JSON too.
questions()
{
	cat <<-EOF
	query
	query --changes
	query --stack
	query --symbol schedule
	stat --since start
	dis --at op:50 schedule
	diff --since start
	resolve schedule+0x10
	explain /tmp/oops
	regions
	hooks --all
	sites
	verify
	check
	status
	EOF
}

cat "$KTEXT_MODULES/ktext.ko" "$(command -v ktextctl)" >/dev/null
echo 0 >/sys/kernel/tracing/tracing_on
insmod "$KTEXT_MODULES/ktext.ko" filters_kb=65536
insmod "$KTEXT_MODULES/ktext_fixture.ko"
rounds=0
for size in 1 10; do
	while [ $rounds -lt $size ]; do
		rounds=$((rounds + 1))
		"$tools/workload" -s $rounds -n 60 mix key call kprobe module fentry tracepoint >&2
		"$tools/workload" -n 50 cycle schedstats >&2
		"$tools/workload" cycle storm >&2
		"$tools/filters" churn 1000 20 >/dev/null
	done
	printf '[%s] BUG: unable to handle page fault\nRIP: 0010:0x%s\n' "$(cut -d' ' -f1 /proc/uptime)" \
		"$(grep -m1 ' schedule$' /proc/kallsyms | cut -d' ' -f1)" >/tmp/oops
	sleep 2
	measure "$size/live/text/record" record -q --force --since start -o /tmp/all.ktext -- true
	for input in '' '-i /tmp/all.ktext'; do
		where=$size/$([ -n "$input" ] && echo file || echo live)
		questions | while read -r question; do
			name=$(echo "${question% /*}" | tr ' ' +)
			# shellcheck disable=SC2086
			measure "$where/text/$name" $question $input
			# shellcheck disable=SC2086
			measure "$where/json/$name" $question $input -j
		done
		for format in perf pprof perfetto; do
			# shellcheck disable=SC2086
			measure "$where/text/export+$format" export --format $format $input --force -o /tmp/out
		done
	done
done
