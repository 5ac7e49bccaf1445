#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# After each kind of patching, the replay equals memory on every executable page.
# The guest records and takes checksums; the host replays. KTEXT_SEED picks the mix.
# runs: host
# suite: capture
# time: 45

TOOLS=$PWD/build/kselftest/ktext/tools
SEED=${KTEXT_SEED:-1}
# Each step is followed by a comparison, and what is switched on stays on.
STEPS=(
	'on key call schedstats' 'on tracepoint' 'on preempt' 'on kprobe kprobe-ftrace'
	'on kprobe-opt' 'on function' 'off function' 'on graph' 'on filter seccomp'
	'on fentry xdp tailcall' 'on livepatch' 'on module' 'on bigmodule' 'on hotplug'
	'off hotplug' 'off module bigmodule' 'off all'
)
NOT_ON_ARM64='preempt|kprobe-opt|livepatch'

save()
{
	"$TOOLS/pagesum" save >"$KTEXT_SHARE/$1.sums"
}

# start NAME: returns once the snapshot is taken.
start()
{
	mkfifo "/tmp/$1.in" "/tmp/$1.out"
	ktextctl record -q --settle 0 -o "/tmp/$1.ktext" -- sh -c 'echo; read -r _' \
		<"/tmp/$1.in" >"/tmp/$1.out" &
	recorder=$!
	exec 3>"/tmp/$1.in"
	read -r _ <"/tmp/$1.out"
}

stop()
{
	echo >&3
	wait "$recorder"
	cp "/tmp/$1.ktext" "$KTEXT_SHARE"
}

in_guest()
{
	set -e
	for module in ktext_pages ktext ktext_fixture; do
		insmod "$KTEXT_MODULES/$module.ko"
	done

	start steps
	save start
	for i in "${!STEPS[@]}"; do
		# shellcheck disable=SC2086 # a step is several words
		"$TOOLS/workload" ${STEPS[i]} || [[ $? == 4 && ${STEPS[i]} =~ $NOT_ON_ARM64 && $(uname -m) == aarch64 ]]
		save "$i"
	done
	echo 1 >/sys/kernel/debug/ktext_fixture/scribble
	save scribbled
	echo 0 >/sys/kernel/debug/ktext_fixture/scribble
	stop steps

	mkfifo /tmp/mix
	"$TOOLS/workload" -s "$SEED" -j 2 mix >/tmp/mix &
	mix=$!
	read -r _ </tmp/mix
	start mix
	kill "$mix"
	wait "$mix"
	save mix
	stop mix
}

if [ "${1:-}" = guest ]; then
	in_guest
	exit
fi

# shellcheck source=selftests/lib/ktap.sh
. selftests/lib/ktap.sh

SHARE=$(mktemp -d "$PWD/build/replay-test.XXXXXX")
defer "[ \$ktap_failed = 1 ] || rm -r '$SHARE'"
check_status 'the guest records' 0 selftests/vm/run --timeout 1500 --share "$SHARE" \
	--env KTEXT_SEED="$SEED" -- "$0" guest
[ "$status" = 0 ] || finish

# replays RECORDING CHECKSUMS
replays()
{
	"$TOOLS/pagesum" check "$SHARE/$1.ktext" <"$SHARE/$2.sums" 2>&1
}

check 'at the start' replays steps start
for i in "${!STEPS[@]}"; do
	check "after: ${STEPS[i]}" replays steps "$i"
done
check "after a mix (seed $SEED) that ran on two CPUs as the recording began" replays mix mix
check 'the steps verify' ktextctl verify -i "$SHARE/steps.ktext"
check 'the mix verifies' ktextctl verify -i "$SHARE/mix.ktext"
run ktextctl query -i "$SHARE/mix.ktext" -j
check_grep 'the mix did patch while it was recorded' '"comm":"workload"'

run replays steps scribbled
check_eq 'the comparison finds the one page that was altered behind its back' '1 1' \
	"$status $(grep -c differs "$OUT")"

# As if the recording lacked a death: its last range is taken out of the list of pages.
awk 'NF == 2 { last = NR } { lines[NR] = $0 } END { for (i = 1; i < last; i++) print lines[i] }' \
	"$SHARE/start.sums" >"$SHARE/freed.sums"
run replays steps freed
check_eq 'and a region that outlives its pages' '1 1 0' \
	"$status $(grep -c -m 1 'has gone' "$OUT") $(grep -c differs "$OUT")"

finish
