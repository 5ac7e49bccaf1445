#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What any user can do with filters, and what a shortage of memory does, blinds nothing else.
# time: 30
# shellcheck source=selftests/lib/ktap.sh
# shellcheck disable=SC2317 # wait_for and check call these
. "$(dirname "$0")/lib/ktap.sh"

FILE=$TMP/run.ktext

count()
{
	ktextctl query -j "${@:2}" --sql "SELECT count(*) AS n FROM $1" 2>/dev/null | jq .n
}

untracked_is()
{
	[[ $(ktextctl status -j | jq .untracked) == "$1" ]]
}

are_blocked()
{
	(($(cat /proc/"$1"/task/*/stat | grep -c ') D ') == $2))
}

stop_recording()
{
	kill "$recorder"
	wait "$recorder"
}

grep -qsx 1 /proc/sys/net/core/bpf_jit_enable || skip_all 'needs the BPF JIT'
load ktext max_regions=64
start_recording "$FILE"
size=$(stat -c %s "$FILE")
hold 200
holder=$spawned
check_eq 'filters past the limit are untracked' true "$(answer '.untracked > 0' ktextctl status -j)"
check_eq 'the burst is one gap' regions "$(ktextctl query -j | jq -r 'select(.type == "gap").kind')"
last=$(ktextctl query -j -n 1 --changes --comm filters --subject socket_filter |
	jq -r 'select(.type == "change").addr')
check_status 'a later reader is not certain of their addresses' 3 ktextctl resolve "$last"
check_status 'nor of the list of regions' 3 ktextctl regions --at end
check_status 'a limit on other code still passes' 0 \
	ktextctl stat --symbol vfs_read --max-ops 0
check_status 'a limit on a filter by its name cannot' 3 \
	ktextctl stat --symbol 'socket_filter:nobody*' --max-ops 0

load ktext_fixture
check_status 'a module still gets its region, and fails a gate' 1 ktextctl stat --settle 0 \
	--module ktext_fixture --max-ops 0 -- sh -c "echo 1 >$FIXTURE/key; echo 0 >$FIXTURE/key"
ktextctl record -q --settle 0 -o "$TMP/later.ktext" -- true
check_status 'a recording that starts now knows of them too' 3 \
	ktextctl resolve -i "$TMP/later.ktext" "$last"
echo 1 >$FIXTURE/scribble
check_status "and finds the module's stray byte" 1 ktextctl verify -i "$TMP/later.ktext" --live
unload ktext_fixture
for _ in 1 2 3; do
	"$FILTERS" churn 5 4
	sleep 1
done
ktap_reap "$holder"
wait_for untracked_is 0
check_status 'once they have gone, the list is certain again' 0 ktextctl regions --at end
stop_recording
check 'they cost the recording no new snapshot' test $(($(stat -c %s "$FILE") - size)) -lt 1000000

hold 200
holder=$spawned
load ktext max_regions=64
check_status 'those that are older than the module are untracked too' 3 ktextctl regions --at end
ktap_reap "$holder"
wait_for untracked_is 0
pass 'and are counted out as they go'

load ktext ring_kb=8192
set_value /proc/sys/net/core/optmem_max 1048576
"$FILTERS" churn 130 500
check_eq 'a body of code takes half the ring that it would whole' 0 \
	"$(ktextctl status -j | jq .overwritten)"
bytes=$(ktextctl query -j --sql 'SELECT sum(length(old) + length(new)) / 2 AS n FROM changes' | jq .n)
check "and readers get more bytes than the ring has" test "$bytes" -gt $((8192 << 10))

# crowd SIZE...: each herd comes at once, and all wait in the kernel until the last has come.
crowd()
{
	local blocker herds=() size

	load ktext
	load ktext_blocker
	spawn sh -c 'echo 1 >/sys/module/ktext_blocker/parameters/block'
	blocker=$spawned
	wait_for grep -q ktext_blocker "/proc/$blocker/stack"
	for size; do
		spawn "$FILTERS" herd "$size"
		herds+=("$spawned")
		# They have all come to a tap, and so each has a slot, when they wait for the mutex.
		wait_for are_blocked "$spawned" "$size"
	done
	ktap_reap "$blocker"
	wait "${herds[@]}"
	unload ktext_blocker
	made=$(count "ops WHERE subject = 'socket_filter' AND action = 'create'")
}

crowd 250 250 250 250
check_eq 'a thousand tasks at once make a thousand operations' '1000 0' "$made $(count gaps)"
# Whether the worker keeps ahead of a larger herd is up to the scheduler.
crowd 1000
check 'so they do if all come together, or a gap says otherwise' \
	test "$made" = 1000 -o "$(count "gaps WHERE kind = 'tasks'")" -gt 0

hold 2000
holder=$spawned
coproc RESOLVE { exec ktextctl resolve -; }
# shellcheck disable=SC2153 # coproc sets it
resolver=$RESOLVE_PID
defer "ktap_reap $resolver"
rss=()
for _ in {1..20}; do
	"$FILTERS" churn 1 4
	echo 0xffffffffc0000000 >&"${RESOLVE[1]}"
	read -r _ <&"${RESOLVE[0]}"
	rss+=("$(awk '/VmRSS/ { print $2 }' "/proc/$resolver/status")")
done
check 'resolve - does not grow with each question' test $((rss[19] - rss[0])) -lt 1024
ktap_reap "$resolver"
ktap_reap "$holder"

load ktext images_kb=64
start_recording "$FILE"
load ktext_big
stop_recording
text=$(ktextctl regions -j --at end | jq -r 'select(.name == "ktext_big" and (.init | not)).addr')
check_eq 'a recording says that an image was too large to keep' true \
	"$(ktextctl status -j -i "$FILE" | jq '.lost_images > 0')"
check_status 'it has fetched the code and the symbols again' 0 ktextctl dis -i "$FILE" --len 16 "$text"
check_status 'and does not verify clean' 3 ktextctl verify -i "$FILE"
unload ktext_big

unload ktext
# High watermarks leave no memory to spare long before any allocation would fail.
set_value /proc/sys/vm/watermark_scale_factor 3000
mkdir "$TMP/hog"
mount -t tmpfs -o size=100% hog "$TMP/hog"
defer "umount $TMP/hog"
fallocate -l "$(awk '/MemAvailable/ { print $2 + 65536 }' /proc/meminfo)K" "$TMP/hog/file"
kills=$(grep oom_kill /proc/vmstat)
check_not 'insmod refuses to take the last memory' insmod "$KTEXT_MODULES/ktext.ko" 2>/dev/null
check_grep 'and names the cure' 'ktext: no memory to spare.*free some' <(dmesg)
check_eq 'nothing was killed' "$kills" "$(grep oom_kill /proc/vmstat)"
finish
