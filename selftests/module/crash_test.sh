#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# What an oops and a panic leave on the console.
# runs: host
# suite: capture
# time: 5
# shellcheck disable=SC2016
. selftests/lib/ktap.sh

# crash NAME SCRIPT: run SCRIPT in a guest that must panic, with its console in $TMP/NAME.
# A worker frees a module's init text some time after the load. That is an operation too,
# and must not come among those of SCRIPT.
crash()
{
	check_status "$1: the guest panics" 0 selftests/vm/run --expect-panic --console "$TMP/raw" \
		--env "FIXTURE=$FIXTURE" --env "SWITCH=$switch" -- sh -c '
			insmod $KTEXT_MODULES/ktext_fixture.ko
			insmod $KTEXT_MODULES/ktext.ko
			while ktextctl regions -j --at end | grep -q .init.:true; do :; done'"
			$2"
	tr -d '\r' <"$TMP/raw" >"$TMP/$1"
}

# section FILE MARK: what ktext printed between that mark and the next.
section()
{
	grep -q "mark: $2\$" "$TMP/$1" || die "finding the mark '$2' on the console"
	awk -v mark="$2" '/mark: / { on = $NF == mark } on && sub(/^(\[[^]]*\])+ ktext: /, "")' \
		"$TMP/$1" >"$OUT"
}

has_address()
{
	grep -Ei 'ffff[0-9a-f]{12}' "$1"
}

if is_arm64; then
	# It has no static calls, and writes the sites of a key one at a time.
	switch=/proc/sys/kernel/sched_schedstats switched='sched_schedstats enable' in_flight=1
else
	switch=$FIXTURE/call switched='ktext_fixture_call retarget' in_flight=2
fi

crash oops '
	echo 0 >/proc/sys/kernel/panic_on_oops
	echo "<0>mark: default" >/dev/kmsg
	(echo 1 >$FIXTURE/oops)
	echo 0 >/sys/module/ktext/parameters/dump_on_oops
	echo "<0>mark: off" >/dev/kmsg
	(echo 1 >$FIXTURE/oops)
	echo 3 >/sys/module/ktext/parameters/dump_on_oops
	echo "<0>mark: oops" >/dev/kmsg
	printf "forged\nline" >/proc/$$/comm
	echo 1 >$SWITCH
	echo 1 >$FIXTURE/key
	(echo 1 >$FIXTURE/oops)
	echo "<0>mark: panic" >/dev/kmsg
	echo 0 >$FIXTURE/key
	echo 1 >$FIXTURE/panic'

check_eq 'all three oopses happen' 3 "$(grep -Ec 'Oops: .*\[#[0-9]+\]' "$TMP/oops")"
section oops default
check_grep 'the last operations are printed by default' ' static_key ktext_fixture_oops_key '
section oops off
check_empty 'nothing is printed if that is switched off' "$OUT"

section oops oops
check_eq 'an oops prints the last operations, oldest first' \
	"ktext_fixture_oops_key enable,$switched,ktext_fixture_key enable," \
	"$(awk '$2 == "op" { printf "%s %s", $5, $6 }' "$OUT")"
check_grep 'a task cannot forge a line' 'ktext_fixture_key enable, 2 sites, by forged\?line\[[0-9]+\]$'
check_grep 'it names the change near the fault' '^near the fault: ktext_fixture_oops_set\+0x'
check_not 'it prints no address' has_address "$OUT"
check 'the same search finds the addresses in the oops itself' has_address "$TMP/oops"

section oops panic
check_grep 'a panic prints the last operation' ' static_key ktext_fixture_key disable, 2 sites'
check_grep 'and that no batch is in flight' '^no batch in flight'
check_not 'it prints no address' has_address "$OUT"

crash batch '
	insmod $KTEXT_MODULES/ktext_subscriber.ko
	echo 1 >/sys/kernel/debug/ktext_subscriber/subscribed
	echo "<0>mark: panic" >/dev/kmsg
	echo 1 >/sys/kernel/debug/ktext_subscriber/panic_in_batch
	echo 1 >$FIXTURE/key'

section batch panic
check_grep 'a panic while patching names the operation' ' ktext_fixture_key enable, not ended'
check_grep 'and the batch' \
	"^batch in flight: op [0-9]+, $in_flight sites from ktext_fixture_branch\+0x"
check_not 'it prints no address' has_address "$OUT"
finish
