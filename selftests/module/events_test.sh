#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The trace events, as trace-cmd records them, say what query says. Handlers on them do no harm.
# arch: amd64 arm64
# time: 20
# shellcheck source=selftests/lib/ktap.sh
. "$(dirname "$0")/lib/ktap.sh"

command -v trace-cmd >/dev/null || skip_all 'needs trace-cmd'
export LC_ALL=C
here=$(realpath "$(dirname "$0")")
tracing=/sys/kernel/tracing
load ktext
load ktext_fixture
cd "$TMP" || exit

# The mix uses the tracers of the top instance, so the events go to another.
# shellcheck disable=SC2016 # That shell expands them.
check_status 'trace-cmd records the random mix' 0 trace-cmd record -q -o trace.dat -B ktext \
	-b 8192 -e ktext ktextctl record -q -o run.ktext -- sh -c \
	'"$0" cycle schedstats filter kprobe module && "$0" -s "$1" -n 15 mix' \
	"$WORKLOAD" "${KTEXT_SEED:-5}"
trace-cmd report -i trace.dat >listing || die 'trace-cmd report'
ktextctl query -i run.ktext -j --changes >query.json || die 'query'
read -r first last < <(jq -rs 'map(.id // empty) | "\(min) \(max)"' query.json)

# events NAME: the fields of those events that are of the recording's operations.
events()
{
	sed -nE "s/ age=[0-9]+//; s/.* $1: +//p" listing | awk -F '[= ]' "\$2 >= $first && \$2 <= $last" | sort
}

jq -r 'select(.type == "op") | "id=\(.id) cause=\(.cause) action=\(.action) " +
	"subject=\(.subject // "") comm=\(.comm) pid=\(.pid) start=\(.time_ns) " +
	"duration=\(.duration_ns) sites=\(.sites) cross_calls=\(.cross_calls)"' query.json | sort >ops
jq -r 'select(.type == "change") | "op=\(.op) site=\(.symbol) len=\(.new | length / 2)"' \
	query.json | sort >changes
diag "$(wc -l <ops) operations, $(wc -l <changes) changes"
check 'the mix has operations of four causes' test "$(cut -d ' ' -f 2 ops | sort -u | wc -l)" -ge 4
check_same 'each operation is one event, with the same fields' ops <(events op)
cut -d ' ' -f 1,3 changes | sort >lengths
check_same 'and so is each change' lengths <(events change | cut -d ' ' -f 1,3 | sort)
check_fails 'that check notices a missing event' check_same planted ops <(events op | sed 3d)
flip=$(sed -n 's/^id=\([0-9]*\) .* subject=sched_schedstats .*/\1/p' ops | head -n 1)
grep "^op=$flip " changes >sites
check_same "a key's sites have their names" sites <(events change | grep "^op=$flip ")
check_grep 'and code that has no symbol has that of its region' 'site=socket_filter:workload\[[0-9]+\][-+]0x' listing
check_not 'no event shows an address' grep -E '(site|subject)=(0x)?ffff' listing

# Each of these runs under ktext's lock, or the kernel's.
for program in each_op each_change; do
	defer "rm -f /sys/fs/bpf/$program"
	check "a BPF program attaches as $program" \
		"$here/tools/attach" "$here/programs/$program.o" /sys/fs/bpf/$program
done
for event in op change; do
	echo stacktrace >$tracing/events/ktext/$event/trigger
done
: >$tracing/trace
check 'with them, and with triggers, patching goes on' "$WORKLOAD" cycle key kprobe filter module
check_grep 'the program has run' 'bpf_trace_printk' $tracing/trace
check_grep 'and so has the trigger of each event' ' => ktext_record_op' $tracing/trace
check_grep 'that of changes too' ' => trace_site' $tracing/trace
rm /sys/fs/bpf/each_{op,change}

# The kernel leaks the triggers of any module that goes, which the debug kernel would report.
if [[ -e /sys/kernel/debug/kmemleak ]]; then
	echo '!stacktrace' | tee -a $tracing/events/ktext/{op,change}/trigger >/dev/null
fi
echo 1 >$tracing/events/ktext/enable
# A link is freed a moment after its pin has gone, and holds the module until then.
wait_for rmmod ktext 2>/dev/null
check_not 'the module unloads with its events on' test -e $tracing/events/ktext
finish
