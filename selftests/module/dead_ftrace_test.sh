#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# After ftrace_kill(), ftrace keeps calling taps that it will not let go of.
# runs: host
# suite: capture
# time: 5
. selftests/lib/ktap.sh

cat >"$TMP/guest.sh" <<'END'
set -e
cd "$KTEXT_SHARE"
insmod "$KTEXT_MODULES/ktext_fixture.ko"
insmod "$KTEXT_MODULES/ktext.ko"
ktextctl status -j >alive.json
ktextctl record -q --settle 0 -o dying.ktext -- sh -c '
	echo 1 >$FIXTURE/key; echo 0 >$FIXTURE/key; sleep 2
	insmod "$KTEXT_MODULES/ktext_kill_ftrace.ko"'
ktextctl status -j >dead.json
module=$(cat /sys/module/ktext_fixture/sections/.text)
for command in 'dis schedule' "resolve $module" 'sites sched_schedstats' regions; do
	status=0
	ktextctl $command >/dev/null 2>&1 || status=$?
	printf '%s ' "$status"
done >statuses
rmmod ktext

# These go through both trampolines, whose callback has just been unmapped.
echo 1 >"$FIXTURE/key"
echo 1 >"$FIXTURE/call"
insmod "$KTEXT_MODULES/ktext.ko" 2>/dev/null || touch refused
END
check_status 'text can still be patched after ktext has gone' 0 selftests/vm/run \
	--env "FIXTURE=$FIXTURE" --share "$TMP" --console "$TMP/console" -- sh "$TMP/guest.sh"
check_eq 'coverage is full before' full "$(jq -r .coverage "$TMP/alive.json")"
check_eq 'and none after' none "$(jq -r .coverage "$TMP/dead.json")"
check_eq 'dis, resolve, sites and regions do not claim to be sure' '3 3 3 3 ' \
	"$(cat "$TMP/statuses")"
check_eq 'a recording during which it died says so' none \
	"$(user/ktextctl status -j -i "$TMP/dying.ktext" | jq -r .coverage)"
check_status 'a limit on all of that cannot pass' 3 \
	user/ktextctl stat -i "$TMP/dying.ktext" --cause bpf --max-ops 0
flip=$(user/ktextctl query -j -i "$TMP/dying.ktext" --subject ktext_fixture_key | jq -s '.[0].id')
check_status 'a limit on the time before can' 0 \
	user/ktextctl stat -i "$TMP/dying.ktext" --cause bpf --max-ops 0 --until "op:$flip"
check_eq 'unloading names what it leaves behind' 2 \
	"$(grep -c 'ftrace is broken and keeps ktext_tramp_' "$TMP/console")"
check 'loading again is refused' test -e "$TMP/refused"
check_grep 'with the cause and the cure' 'ftrace has shut itself down.*reboot' "$TMP/console"
finish
