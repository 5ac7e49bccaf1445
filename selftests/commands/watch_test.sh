#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# watch, query and status on the running kernel, and each way in which they end.
# arch: amd64 arm64
# time: 15
# shellcheck source=selftests/lib/ktap.sh
. "$(dirname "$0")/lib/ktap.sh"

PPOLL=271 WRITE=1 JUMP=jmp
! is_arm64 || PPOLL=73 WRITE=64 JUMP=b

asleep()
{
	read -r syscall _ <"/proc/$1/syscall" && [ "$syscall" = "$PPOLL" ]
}

stopped()
{
	grep -q '^State:.T' "/proc/$1/status"
}

blocked()
{
	read -r syscall fd _ <"/proc/$1/syscall" && [ "$syscall $fd" = "$WRITE 0x1" ]
}

# start NAME OPTION...: a watch that writes $TMP/NAME and $TMP/NAME.err.
start()
{
	name=$1
	shift
	spawn ktextctl watch "$@" >"$TMP/$name" 2>"$TMP/$name.err"
	wait_for asleep "$spawned"
}

# ended NAME PID STATUS
ended()
{
	wait "$2"
	check_eq "$1" "$3" $?
}

# said NAME REGEX FILE: that is its only message.
said()
{
	if [ "$(grep -c '' "$3")" = 1 ]; then check_grep "$@"; else fail "$1" "$3"; fi
}

flip()
{
	for _ in $(seq "$1"); do
		echo 1 >"$FIXTURE/key"
		echo 0 >"$FIXTURE/key"
	done
}

load ktext_fixture
load ktext
read -r comm </proc/$$/comm

run ktextctl status -j
check_grep 'status shows the hooks' '"coverage":"full","hooks":\[\{"name"'
unless_arm64 'ftrace makes no trampolines on arm64' \
	check_grep 'and the trampolines' '"name":"ktext_tramp_text_poke","addr":"0xffff'
check_status 'announce succeeds' 0 ktextctl announce

start text --subject 'ktext_fixture_*'
text=$spawned
start two -j -n 2 --symbol ktext_fixture_branch --changes
two=$spawned
start born -j -n 1 --module ktext_small --cause module
born=$spawned
echo 1 >"$FIXTURE/key"
wait_for grep -q 'key on' "$TMP/text"
check_grep 'a lone flip is printed' "static_key +ktext_fixture_key on +2 .* $comm\[$$\]" "$TMP/text"
echo 1 >"$FIXTURE/call"
echo 0 >"$FIXTURE/key"
ended '-n ends watch' $two 0
check_eq '--symbol picks from the stream' 'op change change op change change' \
	"$(cut -d'"' -f4 "$TMP/two" | xargs)"
check_grep 'a jump names its target' "\"new_insn\":\"$JUMP ktext_fixture_branch" "$TMP/two"
kill -INT $text
ended 'SIGINT ends watch with 0' $text 0
check_grep 'after all that came before' 'ktext_fixture_key off' "$TMP/text"
unless_arm64 "$NO_CALLS" \
	check_grep 'a call has its target' 'ktext_fixture_call -> ktext_fixture_target_b' "$TMP/text"
"$WORKLOAD" cycle module tracepoint || die 'making more operations'
ended '--module knows a module that came later' $born 0

run ktextctl query -j --symbol ktext_fixture_branch --changes
check 'query agrees with watch' cmp "$OUT" "$TMP/two"
run ktextctl watch -j --since start --until end --symbol ktext_fixture_branch --changes
check 'and so does a watch of the past' cmp "$OUT" "$TMP/two"
run ktextctl query -n 1 --subject ktext_fixture_key --stack
check_grep 'a stack has symbols' ' (vfs_write|ksys_write)\+0x'
run ktextctl query --via tracepoint
unless_arm64 "$NO_CALLS" \
	check_grep "a tracepoint's key and call are set together" '\\_ sched_process_exec'

check_status 'a user is refused' 2 setpriv --reuid 65534 ktextctl query
said 'and told what it takes' 'permission denied.*CAP_SYS_ADMIN' "$ERR"
check_status 'so is another network namespace' 2 unshare -n ktextctl status
said 'which is not told to load the module' 'initial network namespace' "$ERR"

mkfifo "$TMP/pipe"
exec 3<>"$TMP/pipe"
start pipe 3<&-
exec 3<&-
ended 'a closed pipe ends an idle watch' "$spawned" 2
said 'with one message' 'pipe was closed' "$TMP/pipe.err"
exec 3<>"$TMP/pipe"
start pipe -j --stack --subject ktext_fixture_key
# A pipe holds 16 pages.
flip $((50 * $(getconf PAGESIZE) / 4096))
wait_for blocked "$spawned"
kill -TERM "$spawned"
ended 'SIGTERM ends a watch whose reader has stalled' "$spawned" 0
exec 3<&-

load ktext ring_kb=64
start lapped -j --subject ktext_fixture_key
lapped=$spawned
start late -j
late=$spawned
kill -STOP $lapped $late
wait_for stopped $lapped
wait_for stopped $late
flip 150
run ktextctl status -j
overwritten=$(sed 's/.*"overwritten":\([0-9]*\).*/\1/' "$OUT")
made=$(sed 's/.*"records":\([0-9]*\).*/\1/' "$OUT")
kill -CONT $lapped
wait_for grep -q '"op"' "$TMP/lapped"

# The position after the first gap in a file.
gap_end()
{
	awk -F '[:,]' '/"gap"/ { print $4 + $6; exit }' "$1"
}

check "a lapped watch goes on from the ring's oldest record" \
	test "$overwritten" -gt 0 -a "$(gap_end "$TMP/lapped")" -ge "$overwritten"
check_status 'query goes on after a gap' 0 ktextctl query
check_grep 'and prints it' '^-- gap: [0-9]+ records lost between'

rmmod ktext || die 'unloading ktext under its readers'
ended 'unloading ends watch' $lapped 2
said 'with one message' 'module was unloaded' "$TMP/lapped.err"
check_status 'without the module, a command fails' 2 ktextctl watch
said 'and names the cure' 'not loaded.*modprobe ktext' "$ERR"

load ktext
kill -CONT $late
ended 'a new instance is not taken for the old' $late 2
said 'with one message' 'module was unloaded' "$TMP/late.err"
check 'what went with the old one is a gap' test "$(gap_end "$TMP/late")" -ge "$made"
finish
