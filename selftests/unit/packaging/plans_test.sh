#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The suite's plans leave no test out, and fit the time that the manual gives them.
# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

plan()
{
	python3 -B ../vm/suite/main.py --dry-run --jobs 2 "$@"
}

# fits MINUTES: the plan in $OUT.
fits()
{
	local minutes

	minutes=$(sed -n 's/.* of work: \([0-9]*\) minutes.*/\1/p' "$OUT")
	echo "it takes $minutes minutes"
	[[ $minutes && $minutes -lt $1 ]]
}

check_status 'make test has a plan' 0 plan --kernel 6.12
check 'it takes under 15 minutes on two cores' fits 15

check_status '.ci/run has a plan' 0 plan --plan ci
check 'it takes under 35 minutes' fits 35
check_grep 'it boots the debug kernel' '^run +debug +capture '
for kernel in 6.1 7; do
	for test in explain inject; do
		check_grep "it runs $test on $kernel" "^run +$kernel +$test "
	done
done

check_status 'make test-all has a plan' 0 plan --plan all
check 'it takes under three hours' fits 180
awk '$1 == "run" { print $3 }' "$OUT" | sort -u >"$TMP/planned"
printf '%s\n' ../*/*_test.{c,sh} unit fuzz | sed -E 's|.*/||; s/_test\.(c|sh)$//' | sort >"$TMP/tests"
check_same 'it runs every test on some kernel' "$TMP/tests" "$TMP/planned"
awk '$1 == "sum" { print $2 }' "$OUT" | sort >"$TMP/planned"
sed -n 's/^ALL_KERNELS := //p' ../../Makefile | tr ' ' '\n' | sort >"$TMP/kernels"
check_same 'and some test on every kernel' "$TMP/kernels" "$TMP/planned"

check_status 'a test is refused on a kernel that its header rules out' 2 plan --kernel 7 capture kasan
check_grep 'by name' 'kasan does not run on 7' "$ERR"
finish
