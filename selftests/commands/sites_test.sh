#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# "sites" follows the state of keys and calls, and plain "verify" catches a site
# that disagrees with its table.
# suite: capture
# time: 7
# shellcheck source=selftests/lib/ktap.sh
. "$(dirname "$0")/lib/ktap.sh"

load ktext_fixture
load ktext

# shows NAME REGEX: the output has that key.
shows()
{
	check_grep "$1" "\"type\":\"static_key\",\"name\":$2"
}

shows_call()
{
	unless_arm64 "$NO_CALLS" check_grep "$1" "\"type\":\"static_call\",\"name\":$2"
}

check_status 'sites runs' 0 ktextctl sites -j
shows 'a key, with its sites' '"ktext_fixture_key","enabled":false,"sites":2,.*"module":"ktext_fixture"'
shows_call 'a call, with its target' '"ktext_fixture_call","target":"ktext_fixture_target_a","sites":1,'
shows "a tracepoint's key" '"sched_process_exec","enabled":false,.*"tracepoint":"sched_process_exec"'
shows_call '... and its call' '"sched_process_exec","target":.*"changed":false'
if [ -e /proc/dynamic_debug/control ]; then
	line=$(grep -m 1 -o '^kernel/params\.c:[0-9]*' /proc/dynamic_debug/control)
	shows 'a dynamic-debug key has the line that the kernel gives' "\"$line\",.*\"dynamic_debug\":true"
else
	skip 'dynamic-debug keys' 'no CONFIG_DYNAMIC_DEBUG'
fi

defer "\"\$WORKLOAD\" off key call tracepoint"
ktextctl record -o "$TMP/run" --settle 0 -- "$WORKLOAD" on key call tracepoint || die 'recording'
check_status 'the keys that have changed are known' 0 ktextctl sites --keys --changed
check_status "the fixture's calls are not, as it is not installed" "$(is_arm64 && echo 0 || echo 3)" \
	ktextctl sites -j --changed
shows 'a key that was switched on' '"ktext_fixture_key","enabled":true,.*"default":false'
shows_call 'a call that was retargeted' '"ktext_fixture_call","target":"ktext_fixture_target_b"'
shows_call 'a tracepoint that was enabled' '"sched_process_exec","target":"trace_event_raw'
check_not 'what has not changed is left out' grep -q ktext_fixture_stale "$OUT"
# Only the running kernel knows how often a key is enabled.
grep -e ktext_fixture -e sched_process_exec "$OUT" | sed 's/"count":1/"count":null/' >"$TMP/live"

check_status 'every site agrees with its table' 0 ktextctl verify

off key call tracepoint
run ktextctl sites -j --changed -i "$TMP/run" 'ktext_fixture*' '*sched_process_exec'
check_same 'a recording has the state at its end' "$TMP/live" "$OUT"

faults=2
! is_arm64 || faults=1
for fault in $(echo bad_key bad_call | cut -d' ' -f-$faults); do
	defer "echo 0 >$FIXTURE/$fault"
	echo 1 >"$FIXTURE/$fault" || die "planting $fault"
done
check_status 'verify fails when sites disagree' 1 ktextctl verify -j
check_grep '... and names the branch' '"type":"mismatch".*"symbol":"ktext_fixture_stale_branch'
unless_arm64 "$NO_CALLS" \
	check_grep '... and the call' '"type":"mismatch".*"symbol":"ktext_fixture_stale_caller'
check_eq '... and no others' "$faults" "$(grep -c '"type":"mismatch"' "$OUT")"
finish
