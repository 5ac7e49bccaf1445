#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# One boot: each setup in turn. $1 is the guest program and $2 is perf.
set -eu

guest=$1 perf=$2

# The pages on a CPU's own lists are free too, but MemFree leaves them out.
free_kb()
{
	pages=0
	while read -r first second third; do
		case "$first $second" in
		'pages free')	pages=$((pages + third)) ;;
		'count: '*)	pages=$((pages + second)) ;;
		esac
	done </proc/zoneinfo
	echo $((pages * $(getconf PAGESIZE) / 1024))
}

# Read these from the host first, so that no start pays for it.
cat "$KTEXT_MODULES/ktext.ko" >/dev/null
insmod --version >/dev/null
"$perf" version >/dev/null
ktextctl --version >/dev/null
# Count the patching, and not the tracer's own work.
echo 0 >/sys/kernel/tracing/tracing_on

"$guest" idle bare
"$guest" patch bare
"$guest" launch perf "$perf" record -q -a --kcore -e dummy -o /tmp/perf.data -- \
	"$guest" patch perf /tmp/perf.data/data
du -sb /tmp/perf.data/kcore_dir | cut -f1 >"$KTEXT_SHARE/perf-snapshot"

before=$(free_kb)
"$guest" once insmod insmod "$KTEXT_MODULES/ktext.ko"
echo $((before - $(free_kb))) >"$KTEXT_SHARE/taken-kb"
"$guest" idle module
"$guest" patch module
"$guest" launch record ktextctl record -q -o /tmp/bench.ktext -- \
	"$guest" patch record /tmp/bench.ktext
cp /tmp/bench.ktext "$KTEXT_SHARE"
