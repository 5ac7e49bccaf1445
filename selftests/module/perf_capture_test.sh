#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A real perf beside ktext: it sees no patch that the recording lacks, it agrees on
# the time, and its samples in ktext's trampolines carry their names. That costs it no module.
# runs: host
# suite: capture
# arch: amd64
# time: 35
# shellcheck disable=SC2016
. selftests/lib/ktap.sh

command -v perf >/dev/null || skip_all 'needs perf'
export LC_ALL=C

# Each perf starts disabled, and answers on a pipe once it is really recording.
cat >"$TMP/guest.sh" <<'END'
set -e
cd /tmp
workload=$KTEXT_TOP/build/kselftest/ktext/tools/workload

start_perf()
{
	rm -f control ack
	mkfifo control ack
	perf record -q -a -k mono --no-buildid --no-bpf-event --synth no -D -1 \
		--control fifo:control,ack "$@" &
	perf=$!
	echo enable >control
	read -r _ <ack
}

stop_perf()
{
	echo stop >control
	wait $perf
}

# Samples come by the second, however fast the machine is.
keep_taps_busy()
{
	"$workload" -j 1 -t 4 mix call
	echo 1 >/sys/module/ktext_busy_a/parameters/spin
}

insmod "$KTEXT_MODULES/ktext_fixture.ko"
insmod "$KTEXT_MODULES/ktext_busy_a.ko"
start_perf -o early.data --kcore -e cpu-clock -F 2000
insmod "$KTEXT_MODULES/ktext.ko"
# On a fast machine those seconds overrun the ring.
mkfifo started
ktextctl record -o whole --since start 2>started &
recorder=$!
exec 3<started
grep -q 'recording to' <&3
keep_taps_busy
stop_perf

start_perf -o late.data --kcore -e cpu-clock -F 2000
ktextctl announce
keep_taps_busy
stop_perf
cp /proc/kallsyms kallsyms
kill $recorder
wait $recorder

# An empty ring, to see how much of it one storm takes.
rmmod ktext
insmod "$KTEXT_MODULES/ktext.ko"
start_perf -o pokes.data --kcore -m 16M -e dummy
ktextctl record -o recording --settle 0s -- sh -c "'$workload' cycle preempt || [ \$? = 4 ] &&
	'$workload' cycle storm"
stop_perf
ktextctl status -j >status.json
cp -r early.data late.data pokes.data kallsyms whole recording status.json "$KTEXT_SHARE"
chmod -R a+rX "$KTEXT_SHARE"
END
# With one CPU no batch waits for another to take its turn.
run selftests/vm/run --cpus 1 --timeout 1800 --share "$TMP" -- sh "$TMP/guest.sh"
[ "$status" = 0 ] || { fail 'the guest records' "$OUT" "$ERR"; finish; }
cd "$TMP" || die "entering $TMP"

perf script -f -i pokes.data --show-text-poke-events --ns -F time,ip >pokes.txt

# "time address old new" for each write that replaces bytes. The rest are code coming or going.
awk '/PERF_RECORD_TEXT_POKE/ { time = $1; gsub(/[.:]/, "", time); addr = $3; old = ""
		wanted = $(NF - 3) == $NF && $NF <= 16 }
	wanted && sub(/.*Old bytes:/, "") { gsub(/ /, ""); old = $0 }
	wanted && sub(/.*New bytes:/, "") { gsub(/ /, ""); print time, "0x" addr, old, $0 }' \
	pokes.txt >pokes
ktextctl query -i recording -j --changes >query.json || die 'reading the recording'

# fields TYPE NAME...: those members of each object of that type, in the JSON that it reads.
fields()
{
	type=$1
	shift
	jq -r --arg type "$type" 'select(.type == $type) | [.[$ARGS.positional[]]] | join(" ")' \
		--args "$@" || echo "jq: exit status $?"
}

fields change addr old new <query.json | sort >changes
fields op time_ns duration_ns <query.json | sort -n >ops

# has_no_gap NAME FILE
has_no_gap()
{
	check_eq "$1" '' "$(fields gap lost <"$2")"
}

# has_no_unknown_cause NAME FILE
has_no_unknown_cause()
{
	check_eq "$1" false "$(jq -s 'any(.cause == "unknown")' "$2")"
}

# missing CHANGES: the pokes that this file lacks, each as often as it lacks it.
missing()
{
	cut -d ' ' -f 2- pokes | sort | comm -23 - "$1"
}

# untimely SHIFT: how many pokes, if that many ns later, would lie outside every operation.
untimely()
{
	awk -v shift="$1" 'NR == FNR { start[++n] = $1; end[n] = $1 + $2; next }
		{ t = $1 + shift; while (i < n && end[i] < t) i++ }
		t < start[i] || t > end[i] { count++ }
		END { print count + 0 }' ops pokes
}

diag "perf saw $(wc -l <pokes) patched sites, ktext $(wc -l <changes) changes"
check 'perf saw the storm' test "$(wc -l <pokes)" -gt 20000
has_no_gap 'the recording has no gap' query.json
echo '{"type":"gap","lost":7}' >gap.json
check_fails 'that check notices a gap' has_no_gap gap gap.json
head -c 20 query.json >torn.json
check_fails 'and a line that jq cannot read' has_no_gap torn torn.json
check_eq 'it has every site that perf saw, with the same bytes' '' "$(missing changes | head)"
awk 'NR == 100 { $3 = "00" } 1' changes | sort >altered
check_eq 'the comparison notices one wrong change' 1 "$(missing altered | wc -l)"
check_eq "perf's times lie within the operations" 0 "$(untimely 0)"
check 'the comparison notices a clock that is a millisecond off' test "$(untimely 1000000)" -gt 0
has_no_unknown_cause 'no cause is unknown' query.json
sed '/"type":"op"/ { s/"cause":"[^"]*"/"cause":"unknown"/; q; }' query.json >unknown.json
check_fails 'that check notices one unknown cause' has_no_unknown_cause unknown unknown.json
check_fails 'and a line that jq cannot read' has_no_unknown_cause torn torn.json
check 'the default ring has room for twice as much' \
	jq -e '.overwritten == 0 and 2 * .ring_used < .ring_size' status.json

ktextctl query -i whole -j >whole.json || die 'reading the history of the profiles'
has_no_gap 'the history of the profiles has no gap' whole.json
ktextctl regions -i whole >regions.txt

# unless_packed NAME REGEX FILE
unless_packed()
{
	if grep -q execmem_cache regions.txt; then
		skip "$1" "where text is packed, perf's own maps of modules overlap"
	else
		check_grep "$@"
	fi
}

for when in early late; do
	perf script -f -i $when.data -F ip,sym >kcore.txt
	check_grep "$when perf, by kcore: an older module keeps its names" ' busy_a_multiply$' kcore.txt
	perf script -f -i $when.data --kallsyms kallsyms -F ip,sym >$when.txt
	diag "$when perf: $(grep -c ' ktext_tramp_' $when.txt) samples in the trampolines"
	unless_packed "$when perf, by kallsyms: that module keeps its names" ' busy_a_multiply$' $when.txt
	unless_packed "$when perf, by kallsyms: samples carry a trampoline's own name" \
		' ktext_tramp_(text_poke|cause)$' $when.txt
	HOME=$TMP ktextctl inject -i whole -o $when.fixed $when.data >/dev/null 2>&1
	HOME=$TMP perf script -i $when.fixed -F ip,sym >fixed.txt
	check_grep "$when perf: so they do after inject" ' ktext_tramp_(text_poke|cause)$' fixed.txt
done
check_grep "late perf, by kcore: they have the kernel's name" ' ftrace_trampoline$' kcore.txt
diag "late perf: $(grep -c ' ktext_count_write' kcore.txt) samples in the count of writes"
# perf knows only the modules that were loaded when it started.
check_grep "late perf: the module's own symbols resolve" \
	' (ktext_count_write|ktext_taps_dispatch|record_sites|core_syncing)$' kcore.txt
finish
