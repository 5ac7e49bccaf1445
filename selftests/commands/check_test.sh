#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# check finds what a fixture has left behind before it fires, and is silent for its corrected twin.
# vm: --power-cut --env LEAVES=dangling
# arch: amd64 arm64
# time: 70
# shellcheck source=selftests/lib/ktap.sh
. "$(dirname "$0")/lib/ktap.sh"

T=/sys/kernel/tracing
M=$KTEXT_MODULES
KEEPER=/sys/module/ktext_keeper/parameters

# found JQ: a value for each problem in $OUT, on one line.
found()
{
	answer "select(.type == \"finding\" and .problem) | $1" cat "$OUT" | sort | paste -sd,
}

# around NAME STATUS SCRIPT [OPTION]...
around()
{
	check_status "$1" "$2" ktextctl check -j --settle 100ms "${@:4}" -- sh -ec "$3"
}

load ktext
load ktext_fixture
insmod "$M/ktext_keeper.ko" || die 'loading the keeper'

check_status 'a sound kernel passes' 0 ktextctl check -k "$KTEXT_VMLINUZ"
check_grep 'in one line, which says how far that reaches' '^No problems\. Not looked at: function pointers'
check_status "a command's own status is kept" 7 ktextctl check -- sh -c 'exit 7'

around 'a run that leaves a kprobe on fails' 1 "
	echo 'p:suite/link vfs_link' >>$T/kprobe_events
	echo 1 >$T/events/suite/enable
	echo 1 >$FIXTURE/key
	insmod $M/ktext_small.ko"
check_eq 'for that alone' 'left_on vfs_link suite:link sh' "$(found '"\(.kind) \(.subject) \(.symbol) \(.comm)"')"
check_eq 'and its key and its module are notes' 'ktext_fixture_key ktext_small' \
	"$(answer 'select(.problem == false).subject' cat "$OUT" | sort | paste -sd' ')"
check_status 'so does the history since before it' 1 ktextctl check --since start --format ktap -o "$TMP/ktap"
check_grep 'as a case of KTAP' '^not ok [0-9] nothing is left on # kprobe suite:link on vfs_link' "$TMP/ktap"
check_status 'unless it is allowed' 0 \
	ktextctl check --since start --allow 'suite:*' --format ktap -o "$TMP/ktap"
check_grep 'which the new report says' '^# allowed +kprobe suite:link' "$TMP/ktap"
around 'what was on before a run is no fault of it' 0 "echo 0 >$T/events/suite/enable; rmmod ktext_small"

around 'a stray write is foreign, even in a module that has no file' 1 "echo 1 >$FIXTURE/scribble"
check_eq 'and is named' 'foreign ktext_fixture_victim' "$(found '"\(.kind) \(.symbol)"')"
echo 0 >$FIXTURE/scribble

kinds=kprobe,inner,kretprobe,tracepoint callbacks=ftrace,direct,fprobe
around 'modules that take all off again pass' 0 "
	for kinds in $kinds $callbacks; do
		insmod $M/ktext_leaver.ko kinds=\$kinds tidy=1
		rmmod ktext_leaver
	done
	insmod $M/ktext_culprit.ko bug=staticcall tidy=1
	rmmod ktext_culprit"
# Each module takes the address of the one before, while check is reading the history.
for _ in {1..12}; do
	for options in 'culprit bug=staticcall' 'leaver kinds=kprobe,tracepoint'; do
		insmod "$M/ktext_${options% *}.ko" "${options#* }" tidy=1
		rmmod "ktext_${options% *}"
	done
done &
churner=$!
while kill -0 $churner 2>/dev/null; do ktextctl check -j; done >"$TMP/during"
check_grep 'check runs while they come and go' '"type":"check"' "$TMP/during"
check_not 'and none of them dangles then' grep '"dangling"' "$TMP/during"
check_status 'they pass verify too' 0 ktextctl verify
check_not 'and the module logs nothing' grep 'is being unloaded' <(dmesg)

if [[ -e $M/ktext_patch_slow.ko ]]; then
	spawn sh -c "echo wait >$KEEPER/run"
	wait_for grep -q keeper_wait "/proc/$spawned/stack"
	insmod "$M/ktext_patch_slow.ko"
	check_status 'a livepatch that a task holds up is stuck' 1 ktextctl check
	check_grep 'and that task is named' "^STUCK +livepatch ktext_patch_slow .* held up by sh\\[$spawned\\]$"
	during=$(answer '.time_ns / 1e9' ktextctl status -j)
	check_status 'dis does not say that it has replaced the code' 0 ktextctl dis --len 9 keeper_wait
	check_grep 'but that some tasks still run that' 'some tasks still run'
	kill -KILL $spawned
	wait_for grep -qx 0 /sys/kernel/livepatch/ktext_patch_slow/transition
	check_status 'once the task has gone, it passes' 0 ktextctl check
	check_eq 'hooks has its state at each moment' 'transition active' \
		"$(answer .state ktextctl hooks -j --at "$during" keeper_wait) $(
			answer .state ktextctl hooks -j keeper_wait)"
else
	skip 'a livepatch that a task holds up' 'this kernel has no livepatches'
fi

insmod "$M/ktext_culprit.ko" bug=inline tidy=1
check_eq 'hooks lists an inline jump' 'inline keeper_sled+0x10 culprit_callback insmod' \
	"$(answer 'select(.kind == "inline") | "\(.kind) \(.target) \(.handler) \(.comm)"' ktextctl hooks -j)"
check_status 'which is foreign' 1 ktextctl check
check_grep 'once' '^1 problem\.'
check_grep 'with its writer' '^FOREIGN +keeper_sled\+0x10 jumps to culprit_callback \[ktext_culprit\], written by insmod'
run ktextctl verify --disk -k "$KTEXT_VMLINUZ" -k "$M"
check_grep 'verify --disk has its operation' 'keeper_sled\+0x10 .*, which op [0-9]+ wrote'
rmmod ktext_culprit
check_eq 'and is gone once its bytes are back' '' "$(answer 'select(.kind == "inline").id' ktextctl hooks -j)"

# From here on the kernel is one call away from a crash.
spawn ktextctl watch --cause module >"$TMP/watch"
wait_for test -s "$TMP/watch"
start_recording "$TMP/run.ktext"
leftovers=
for options in "leaver kinds=$kinds heap=1" "leaver kinds=$callbacks heap=1" 'culprit bug=inline' \
	'culprit bug=staticcall'; do
	name=ktext_${options%% *}
	# shellcheck disable=SC2086
	insmod "$M/$name.ko" ${options#* } || die "loading $options"
	rmmod "$name" &
	remover=$!
	wait $remover
	case $options in
	*kprobe*)	what='kprobe kprobe kretprobe tracepoint' ;;
	*inline)	what=inline ;;
	*staticcall)	what=$(is_arm64 || echo static) ;;
	*)		what=$(dmesg | grep 'leaver: \(ftrace\|direct\|fprobe\) gives' | tail -n 3 |
				sed -n 's/direct/ftrace/; s/.*leaver: \(.*\) gives 0/\1/p') ;;
	esac
	for kind in $what; do leftovers+="$kind $name $remover"$'\n'; done
done
# Its code may get any of those addresses.
insmod "$M/ktext_heir.ko"
leftovers=$(printf %s "$leftovers" | sort | paste -sd,)
DANGLING='select(.kind == "dangling") | "\(.text | split(" ")[0]) \(.module) \(.pid)"'

check_status 'what dangles fails the check' 1 ktextctl check -j
check_eq 'and each is put down to its module and its unloader' "$leftovers" "$(found "$DANGLING")"
check_status 'it fails verify' 1 ktextctl verify -j
check_eq 'with the same' "$leftovers" "$(found "$DANGLING")"
kill $recorder
wait $recorder
check_status 'and a recording' 1 ktextctl check -j -i "$TMP/run.ktext"
check_eq 'with the same again' "$leftovers" "$(found "$DANGLING")"
wait_for grep -q 'ktext_heir loaded' "$TMP/watch"
check_eq 'watch has printed each at its unload' "$leftovers" \
	"$(sed -nE '/^DANGLING/{s/^DANGLING +([a-z]+) .*\[(.*)\], .*\[(.*)\]$/\1 \2 \3/; p}' "$TMP/watch" |
		sort | paste -sd,)"
check_eq 'hooks marks them' dangling "$(answer .state ktextctl hooks -j ktext_leaver | sort -u)"
check_eq 'but not while their module lived' active "$(answer .state ktextctl hooks -j ktext_leaver --at \
	"$(answer 'select(.module) | .since_ns / 1e9 + 0.0001' ktextctl hooks -j cpuhp_multi_enter)" | sort -u)"
run ktextctl dis --no-disk vfs_link
check_grep 'so does dis' 'kretprobe leaver_handler \[ktext_leaver\] +\(dangling'
run ktextctl dis --no-disk keeper_sled
check_grep 'for a jump too' '\(dangling: culprit_callback \[ktext_culprit\] has been freed\)'
run ktextctl sites ktext_keeper_call
unless_arm64 "$NO_CALLS" check_grep 'and sites' 'culprit_callback, dangling: ktext_culprit has been freed'
dmesg | grep 'is being unloaded' >"$TMP/logged"
check_eq 'the module has logged a line for each unload' "$(is_arm64 && echo 2 || echo 3)" "$(wc -l <"$TMP/logged")"
check_grep 'with names' 'ktext_leaver is being unloaded, but leaver_handler is still attached to' "$TMP/logged"
check_not 'and no address' grep -E '[0-9a-f]{12}' "$TMP/logged"
finish
