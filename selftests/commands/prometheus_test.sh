#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Prometheus's own checker accepts the metrics, whatever a task calls itself, and the guide's rules.
# runs: host
# kernels: once
# time: 20

# shellcheck source=selftests/lib/ktap.sh
. selftests/lib/ktap.sh

promtool=$(selftests/vm/kernel promtool) || skip_all "promtool comes from Debian's mirror"
work=$(mktemp -d "$PWD/build/prometheus-test.XXXXXX")
defer "rm -rf '$work'"

# shellcheck disable=SC2016 # The guest expands it.
job='
	set -e
	insmod "$KTEXT_MODULES/ktext.ko"
	for name in "q\"uote" "back\\\\slash" "new\\nline 1" "not\\377utf8" "not\\376utf8" "}{,="; do
		printf "$name" >/proc/$$/comm
		echo 1 >/proc/sys/kernel/sched_schedstats
		echo 0 >/proc/sys/kernel/sched_schedstats
	done
	for by in subject cause comm cgroup cpu; do
		ktextctl stat --format prometheus --by $by -o "$KTEXT_SHARE/$by.prom"
	done'

check_status 'a guest writes metrics' 0 selftests/vm/run --share "$work" -- sh -c "$job"
for by in subject cause comm cgroup cpu; do
	check "promtool accepts those by $by" "$promtool" check metrics <"$work/$by.prom"
done
check_eq 'each name has a series of its own' 6 \
	"$(grep -E '^ktext_operations_total.* 2$' "$work/comm.prom" | sort -u | wc -l)"
sed 's/\\"/"/' "$work/comm.prom" >"$TMP/planted"
check_status 'it would refuse a bare quote' 1 "$promtool" check metrics <"$TMP/planted"

sed -n '/^  groups:$/,/^[^ ]/s/^  //p' Documentation/guides.rst >"$TMP/rules.yml"
check_status "promtool accepts the guide's rules" 0 "$promtool" check rules "$TMP/rules.yml"
check_grep 'and finds some' 'SUCCESS: [1-9]'
grep -o 'ktext_[a-z_]*' "$TMP/rules.yml" | sort -u >"$TMP/used"
grep -oFf "$TMP/used" "$work/cause.prom" | sort -u >"$TMP/known"
check_same 'which use only metrics that exist' "$TMP/used" "$TMP/known"
finish
