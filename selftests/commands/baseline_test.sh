#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A baseline from 6.12 holds for the same workload in another boot, of this kernel.
# runs: host
# kernels: 6.1 6.12 7
# time: 50
. selftests/lib/ktap.sh

cat >"$TMP/guest.sh" <<'END'
workload=$PWD/build/kselftest/ktext/tools/workload
cd "$KTEXT_SHARE"
insmod "$KTEXT_MODULES/ktext_fixture.ko"
insmod "$KTEXT_MODULES/ktext.ko"
work="for kind in key call schedstats seccomp module kprobe-opt; do
	$workload on \$kind && $workload off \$kind || exit; done"
[ -e good.ktext ] || exec ktextctl record -q -o good.ktext -- sh -c "$work"
ktextctl stat --baseline good.ktext -o same -- sh -c "$work"
echo $? >statuses
ktextctl stat -j --baseline good.ktext -o more -- \
	sh -c "$work; sysctl -q kernel.task_delayacct=1 kernel.task_delayacct=0"
echo $? >>statuses
END
make -s guest KERNEL=6.12 >&2 || die 'building for 6.12'
check_status 'the baseline is recorded' 0 \
	selftests/vm/run --kernel 6.12 --share "$TMP" -- sh "$TMP/guest.sh"
check_status 'another boot runs the gates' 0 \
	selftests/vm/run --cold --share "$TMP" -- sh "$TMP/guest.sh"
diag "$(cat "$TMP/same")"
check_eq 'the same workload passes, and one with a new key fails' '0 1' \
	"$(paste -sd' ' "$TMP/statuses")"
check_eq 'that key is named, and nothing else' delayacct_key \
	"$(jq -r 'select(.type == "new_subject").subject' "$TMP/more")"
finish
