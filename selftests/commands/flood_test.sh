#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A user's flood of filters costs the module's history, and a recording's, nothing but filters.
# suite: capture
# time: 20
# shellcheck source=selftests/lib/ktap.sh
# shellcheck disable=SC2317 # wait_for and check call these
. "$(dirname "$0")/lib/ktap.sh"

FILE=$TMP/run.ktext

flood()
{
	"$FILTERS" flood "$1" "$2" || die "flooding with $2"
}

room_used()
{
	answer '.ring_used + .images_used' ktextctl status -j
}

# A worker frees the code of filters some time after their sockets.
no_filters_live()
{
	! ktextctl regions --at end 2>/dev/null | grep -q ':filters\['
}

actions_of()
{
	ktextctl query -j "$@" | jq -r '.action // .kind' | xargs
}

grep -qsx 1 /proc/sys/net/core/bpf_jit_enable || skip_all 'needs the BPF JIT'
load ktext_fixture
load ktext ring_kb=256 filters_kb=256
on key
off key
before=$(room_used)
flood 100 socket
flood 100 seccomp
flood 900 packs
wait_for no_filters_live
check 'filters, their frees and their packs take no room from the rest' \
	test $(($(room_used) - before)) -lt 512
check_eq "a key's flips are still there, with no gap" 'enable disable' \
	"$(actions_of --subject ktext_fixture_key)"
check_eq 'the filters that are lost make one gap' filters \
	"$(ktextctl query -j | jq -r 'select(.type == "gap").kind')"
check_status 'a limit on the key is certain' 0 ktextctl stat --subject ktext_fixture_key --max-ops 2
check_status 'a limit on filters is not' 3 ktextctl stat --subject seccomp --max-ops 100000
check_status 'nor is a total' 3 ktextctl stat --max-ops 100000
check_status 'hooks is certain' 0 ktextctl hooks --all
check_status 'and so is verify' 0 ktextctl verify

lost=$(ktextctl regions -j | jq -r 'select(.name // "" | startswith("socket_filter:")).addr' |
	tail -n 1)
amid=$(ktextctl query -j | jq 'select(.type == "gap") | (.since_ns + .until_ns) / 2e9')
check_status 'within the gap, the code of vmlinux is certain' 0 \
	ktextctl dis --no-disk --at "$amid" vfs_read
check_status "and so is a module's" 0 ktextctl dis --no-disk --at "$amid" ktext_fixture_branch
check_status 'but not an address in a pack' 3 ktextctl resolve --at "$amid" "$lost"
check_status 'nor its bytes' 3 ktextctl dis --raw --len 4 --at "$amid" "$lost"
check_status 'at the end that address is certain again' 0 ktextctl resolve "$lost"

# The recorder is stopped, so that the filters' ring overtakes it.
hold 3
holder=$spawned
start_recording "$FILE"
size=$(stat -c %s "$FILE")
kill -STOP "$recorder"
ktap_reap "$holder"
flood 50 socket
on key
flood 50 socket
wait_for no_filters_live
hold 1
kill -CONT "$recorder"
kill "$recorder"
check 'a recorder that has lost filters ends well' wait "$recorder"
check 'it has taken no new snapshot' test $(($(stat -c %s "$FILE") - size)) -lt 1500000
check_eq 'it has what happened in between' enable \
	"$(actions_of -i "$FILE" --subject ktext_fixture_key)"
check_status 'it has listed the filters again' 0 ktextctl regions -i "$FILE" --at end
check_eq 'and knows which have gone' 1 "$(grep -c ':filters\[' "$OUT")"
ktap_reap "$spawned"
check_status 'verify cannot vouch for the filters' 3 ktextctl verify -i "$FILE" --live
check_grep 'and finds nothing amiss' '^cannot tell.* 0 unknown changes' "$OUT"
echo 1 >$FIXTURE/scribble
check_status "a module's stray byte is still a mismatch" 1 ktextctl verify -i "$FILE" --live
echo 0 >$FIXTURE/scribble

# Large filters fill the old pack, and small ones its crannies, so the program goes into a new one.
spawn "$FILTERS" flood 600 hold >"$TMP/large"
large=$spawned
wait_for grep -q held "$TMP/large"
hold 400
small=$spawned
flood 50 socket
on fentry
program=$(answer .addr ktextctl query -j --sql \
	"SELECT addr FROM regions WHERE name LIKE 'bpf_prog_%_%' AND NOT container ORDER BY id DESC LIMIT 1")
attached=$(answer '.time_ns / 1e9' ktextctl status -j)
pack=$(ktextctl regions -j --at end "$program" | jq 'select(.container)' | jq -s 'last.born_ns')
check 'a program lies in a pack that was born for filters' test "$pack" != null
off fentry
ktap_reap "$large"
ktap_reap "$small"
wait_for no_filters_live
flood 50 socket
check_status 'after more of a flood, it is still known' 0 ktextctl dis --at "$attached" "$program"
check_eq 'and so is its pack' "$pack" "$(ktextctl regions -j --at "$attached" "$program" |
	jq 'select(.container)' | jq -s 'last.born_ns')"

spawn ktextctl watch -j --since start --subject ktext_fixture_key >"$TMP/watch"
wait_for grep -q '"type":"op"' "$TMP/watch"
kill -STOP "$spawned"
flood 50 socket
off key
flood 50 socket
kill -CONT "$spawned"
wait_for awk '/"action":"disable"/ { n++ } END { exit n < 2 }' "$TMP/watch"
check_not 'a watch on the key goes through a flood with no gap' grep '"type":"gap"' "$TMP/watch"
ktap_reap "$spawned"

set_value /proc/sys/kernel/unprivileged_bpf_disabled 0
before=$(room_used)
flood 100 ebpf
check 'unprivileged programs take none either' \
	test $(($(room_used) - before)) -lt 512
check_eq 'their gap says so' programs \
	"$(ktextctl query -j | jq -r 'select(.type == "gap").kind' | tail -n 1)"
check_status 'one of them may have had any name' 3 ktextctl stat --subject flood --max-ops 100000
check_status 'but not any cause' 0 \
	ktextctl stat --cause static_key --subject ktext_fixture_key --max-ops 4

finish
