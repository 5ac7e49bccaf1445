#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Prometheus's own checker accepts the metrics, whatever a task calls itself, and runs the guide's
# rules on them.
# runs: host
# kernels: once
# time: 30

# shellcheck source=selftests/lib/ktap.sh
. selftests/lib/ktap.sh

promtool=$(selftests/vm/kernel promtool) || skip_all "promtool comes from Debian's mirror"
work=$(mktemp -d "$PWD/build/prometheus-test.XXXXXX")
defer "rm -rf '$work'"

# shellcheck disable=SC2016 # The guest expands it.
job='
	set -e
	insmod "$KTEXT_MODULES/ktext.ko"
	for name in "q\"uote" "back\\\\slash" "new\\nline 1" "not\\377utf8" "not\\376utf8" "}{,=" \
		"not\\\\xffutf8" "\\0"; do
		printf "$name" >/proc/$$/comm
		echo 1 >/proc/sys/kernel/sched_schedstats
		echo 0 >/proc/sys/kernel/sched_schedstats
	done
	for by in subject cause comm cgroup cpu; do
		ktextctl stat --format prometheus --by $by -o "$KTEXT_SHARE/$by.prom"
	done

	cd "$KTEXT_SHARE"
	set -- ktextctl stat --format prometheus --subject sched_schedstats --settle 0
	"$@" --by cause --interval 1h -o last.prom -- sh -c "cp last.prom first.prom
		echo 1 >/proc/sys/kernel/sched_schedstats"
	"$@" --interval 50ms -- sh -c "echo 0 >/proc/sys/kernel/sched_schedstats
		until grep -q \"^ktext_operations_total.* 1$\" subjects; do :; done" >subjects
	"$@" --by cause --interval 1h -o unloaded.prom -- rmmod ktext || true
	cp last.prom failed.prom
	"$@" --by cause -o failed.prom -- true || true'

check_status 'a guest writes metrics' 0 selftests/vm/run --share "$work" -- sh -c "$job"
for by in subject cause comm cgroup cpu; do
	check "promtool accepts those by $by" "$promtool" check metrics <"$work/$by.prom"
done
check_eq 'each name has a series of its own' 8 \
	"$(grep -E '^ktext_operations_total.* 2$' "$work/comm.prom" | sort -u | wc -l)"
sed 's/\\"/"/' "$work/comm.prom" >"$TMP/planted"
check_status 'it would refuse a bare quote' 1 "$promtool" check metrics <"$TMP/planted"

sed -n '/^  groups:$/,/^[^ ]/s/^  //p' Documentation/guides.rst >"$TMP/rules.yml"
check_status "promtool accepts the guide's rules" 0 "$promtool" check rules "$TMP/rules.yml"
check_grep 'and finds some' 'SUCCESS: [1-9]'
grep -o 'ktext_[a-z_]*' "$TMP/rules.yml" | sort -u >"$TMP/used"
grep -oFf "$TMP/used" "$work/cause.prom" | sort -u >"$TMP/known"
check_same 'which use only metrics that exist' "$TMP/used" "$TMP/known"

check_eq "a subject's series starts at 0" '0 1' \
	"$(awk '/^ktext_operations_total/ { print $2 }' "$work/subjects" | uniq | paste -sd' ')"

# series FILE PATTERN: the samples of FILE as input for promtool. In PATTERN, & is the value.
# A time that is not 0 becomes the start of the test, and with a step it keeps up with the test.
series()
{
	awk -v pattern="$2" -v step="${3:-0}" '/^ktext_/ {
		values = pattern
		gsub(/&/, $2, values)
		if ($1 == "ktext_timestamp_seconds")
			values = $2 ? "1+" step "x60" : "0x60"
		sub(/^[a-z_]*$/, "&{}", $1)
		sub(/\{/, "{instance=\"a\",", $1)
		printf "      - series: \047%s\047\n        values: %s\n", $1, values
	}' "$1"
}

# fires NAME ALERTS: with the series on standard input, these alerts fire after half an hour.
fires()
{
	cat >"$TMP/test.yml" <<-EOF
	rule_files: [rules.yml]
	tests:
	  - interval: 1m
	    input_series:
	      - series: 'node_textfile_scrape_error{instance="a"}'
	        values: 0x60
	$(cat)
	    promql_expr_test:
	      - expr: count by (alertname) (ALERTS{alertstate="firing"})
	        eval_time: 30m
	        exp_samples: [$(for alert in $2; do echo -n "{labels: '{alertname=\"$alert\"}', value: 1},"; done)]
	EOF
	check "$1" "$promtool" test rules "$TMP/test.yml"
}

fires 'a healthy stat sets off no alert' '' < <(series "$work/last.prom" '&x60' 60)
fires 'one that has died does' KtextNotCounting < <(series "$work/last.prom" '&x60')
fires 'and one that never ran' KtextNotCounting </dev/null
fires 'and one that has failed' 'KernelPatchesUncounted KtextNotCounting' \
	< <(series "$work/failed.prom" '&x60')
fires 'and one whose module was unloaded' KernelPatchesUncounted \
	< <(series "$work/unloaded.prom" '&x60' 60)

key='ktext_operations_total{cause="static_key"}'
cat >"$TMP/test.yml" <<EOF
tests:
  - interval: 1m
    input_series:
      - series: '$key'
        values: $(grep -hF "$key" "$work"/{first,last}.prom | cut -d' ' -f2 | paste -sd' ')
    promql_expr_test:
      - expr: sum(idelta(${key}[5m]))
        eval_time: 1m
        exp_samples: [{value: 1}]
EOF
check "a cause's first operation is seen as an increase" "$promtool" test rules "$TMP/test.yml"
finish
