#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# With the TLB flushes, ktext accounts for the interrupts that modules cost an isolated CPU.
# vm: --cpus 3 --append "isolcpus=2 nohz_full=2 tsc=nowatchdog"
# suite: capture
# arch: amd64
# time: 20
# shellcheck source=selftests/lib/ktap.sh
. "$(dirname "$0")/lib/ktap.sh"

cpu=$(cut -d, -f1 /sys/devices/system/cpu/isolated | cut -d- -f1)
[ "$cpu" ] || skip_all 'needs a CPU in isolcpus'
load ktext
# An idle CPU may take its calls without an interrupt.
spawn taskset -c "$cpu" sh -c ": >$TMP/spinning; while :; do :; done"
wait_for test -e "$TMP/spinning"
cycle="insmod $KTEXT_MODULES/ktext_small.ko && rmmod ktext_small"

check_status 'five loads are counted' 0 \
	ktextctl stat -j --by cpu --settle 1 -- sh -c "for i in 1 2 3 4 5; do $cycle; done"
read -r calls flushes taken <<END
$(jq -r "select(.cpu == $cpu) | [.cross_calls, .tlb_flushes, .call_interrupts] | @tsv" "$OUT")
END
diag "CPU $cpu: $calls cross-calls and $flushes TLB flushes; /proc/interrupts has $taken"
check 'the CPU took interrupts' test "$taken" -gt 0
check 'ktext accounts for at least 80% of them' test $((100 * (calls + flushes))) -ge $((80 * taken))
check 'and for no more than were taken' test $((calls + flushes)) -le "$taken"
check_not 'cross-calls alone would not do' test $((100 * calls)) -ge $((80 * taken))
ktap_reap "$spawned"

check_status 'a gate on isolated CPUs catches a module' 1 \
	ktextctl stat -j --isolated --cause module --max-ops 0 --settle 1 -- sh -c "$cycle"
check_eq 'its load names that CPU as flushed' true "$(jq "select(.action == \"create\") |
	.tlb_flushes > 0 and any(.flushed_cpus[]; . == $cpu) and .isolated_cpus == [$cpu]" "$OUT")"
check_eq 'the flushes need no operation of their own' '' \
	"$(answer . ktextctl query -j --subject tlb_flush)"
check_status '--max-tlb-flushes limits them' 1 \
	ktextctl stat --max-tlb-flushes 0 --settle 0 -- sh -c "$cycle"
finish
