#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# What ktext adds to a system call does not grow with what is attached. The guest's clock counts
# instructions, so these figures do not depend on the host.
# runs: host
# kernels: 6.12 7
# time: 50
. selftests/lib/ktap.sh

# A scan of 2,000 kprobes takes millions.
GROWTH_MAX=50000

run selftests/vm/run --icount --power-cut -- selftests/lib/attachers.sh \
	"$PWD/build/kselftest/ktext/tools/attachers" 50
[ $status = 0 ] || { fail 'the guest runs the workloads' "$ERR"; finish; }
diag "$(cat "$OUT")"

# cost SETUP KPROBES WORKLOAD
cost()
{
	awk -v row="$*" '$1 " " $2 " " $3 == row { print $4; found = 1 } END { exit !found }' "$OUT" ||
		echo missing
}

added()
{
	echo $(($(cost ktext "$@") - $(cost bare "$@")))
}

check_eq 'each workload was measured in each setup' 20 "$(grep -Ec ' [1-9][0-9]{3,}$' "$OUT")"
check 'a fork under an inherited counter is within 2% of bare' \
	test $((50 * $(added 2000 fork))) -le "$(cost bare 2000 fork)"
check 'one more counter on a tracepoint is within 5%' \
	test $((20 * $(added 2000 counter))) -le "$(cost bare 2000 counter)"
for workload in kprobe tracepoint module; do
	check "a $workload costs no more among 2,000 kprobes" \
		test $(($(added 2000 $workload) - $(added 0 $workload))) -le $GROWTH_MAX
done
finish
