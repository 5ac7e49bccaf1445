#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# verify finds what was planted, raises no false alarm, and calls no gap clean.
# suite: capture
# time: 30

# shellcheck source=selftests/lib/ktap.sh
. "$(dirname "$0")/lib/ktap.sh"

# findings TYPE: from $OUT.
findings()
{
	sed -n "s/^{\"type\":\"$1\",\"addr\":\"[^\"]*\",\"symbol\":\"\([^\"]*\)\".*/\1/p" "$OUT"
}

# The bytes of images that a recording gives verify to compare.
compared()
{
	ktextctl verify -j -i "$1" | jq 'select(.type == "verify").bytes'
}

if is_arm64; then
	both='"expected":"10","found":"11","expected_insn":"add x16, x16, #0",'
	both+='"found_insn":"add x17, x16, #0"'
	faults=(bad_key) stale=ktext_fixture_stale_branch flood='-n 40 cycle schedstats'
else
	both='"expected":"90","found":"fc","expected_insn":"nop","found_insn":"cld"'
	faults=(bad_key bad_call) stale='ktext_fixture_stale_branch ktext_fixture_stale_caller'
	flood='-n 200 cycle call'
fi

# The module must keep all of the mix, or --live rightly says that it cannot tell.
load ktext ring_kb=65536 images_kb=131072
load ktext_fixture
defer "echo 0 | tee $FIXTURE/scribble $FIXTURE/bad_key >$FIXTURE/bad_call"
ktextctl record -q --settle 0 -o "$TMP/base" -- true || die 'recording'

ktextctl record -q --settle 0 -o "$TMP/stray" -- \
	sh -c "\"$WORKLOAD\" cycle function; \"$WORKLOAD\" on key; echo 1 >$FIXTURE/scribble" ||
	die 'recording'
"$WORKLOAD" off key
check_status 'a recorder that runs throughout sees a stray write' 1 ktextctl verify -j -i "$TMP/stray"
check_eq 'and no other' ktext_fixture_victim+0x10 "$(findings mismatch)"
before=op:$(ktextctl query -i "$TMP/stray" -j --subject ktext_fixture_key | jq "select(.type == \"op\").id")
check_status 'dis cannot tell whether it had come by an earlier moment' 3 \
	ktextctl dis -i "$TMP/stray" --no-disk --at "$before" ktext_fixture_victim
check_grep 'for that byte alone' '1 unknown byte at ktext_fixture_victim\+0x10'
# symbol NAME: the low bits of its address, which the shell can subtract.
symbol()
{
	awk -v name="$1" '$3 == name { print "0x" substr($1, 5) }' /proc/kallsyms
}

text=$(($(symbol _etext) - $(symbol _stext)))
check 'its last snapshot has all of the text' test "$(compared "$TMP/stray")" -gt $text
check 'and stores only a little of it again' \
	test $(($(stat -c %s "$TMP/stray") - $(stat -c %s "$TMP/base"))) -lt 262144
check 'as does one in which nothing happened' test "$(stat -c %s "$TMP/base")" -lt $((text * 3 / 4))

"$WORKLOAD" cycle key call kprobe function filter module || die 'patching'
check_status 'a byte altered by no kernel mechanism fails --live' 1 \
	ktextctl verify -j -i "$TMP/base" --live
check_eq 'at that byte alone, despite later patches' ktext_fixture_victim+0x10 "$(findings mismatch)"
check_grep 'with both instructions' "$both"
echo 0 >"$FIXTURE/scribble"

for fault in "${faults[@]}"; do
	echo 1 >"$FIXTURE/$fault" || die "planting $fault"
done
check_status 'sites that disagree with their tables fail plain verify' 1 ktextctl verify -j
check_eq 'those alone' "$stale" \
	"$(findings mismatch | sed 's/+.*//' | sort | paste -sd ' ')"
echo 0 >"$FIXTURE/bad_key"
echo 0 >"$FIXTURE/bad_call"

spawn "$WORKLOAD" -s "${KTEXT_SEED:-2}" -j 2 mix >"$TMP/mix"
mix=$spawned
defer "\"\$WORKLOAD\" off all"
wait_for grep -q started "$TMP/mix"
for round in $(seq "${KTEXT_ROUNDS:-2}"); do
	check_status "beside the mix, sites are clean ($round)" 0 ktextctl verify
	check_grep 'and it says what it left out' '^clean: compared [0-9]{4,} sites.*not checked'
	check_status "beside the mix, all text is clean ($round)" 0 \
		ktextctl verify -i "$TMP/base" --live
	check_grep 'megabytes of it' '^clean: compared [0-9]+ changes and [0-9]{7,} bytes'
done
kill "$mix"
check 'the mix ran to its end' wait "$mix"

# A stopped recorder is lapped, and the key flips while it is.
load ktext ring_kb=64
check_status 'a recording of another load cannot go live' 2 ktextctl verify -i "$TMP/base" --live
cat >"$TMP/lap" <<EOF
kill -STOP \$PPID
"$WORKLOAD" on key && "$WORKLOAD" $flood
kill -CONT \$PPID
EOF
defer "\"\$WORKLOAD\" off key"
ktextctl record -q --settle 0 -o "$TMP/lapped" -- sh "$TMP/lap" 2>"$ERR" || die 'recording a gap'
check_status 'a gap with no mismatch cannot tell' 3 ktextctl verify -j -i "$TMP/lapped"
check_eq 'the sites that changed in the gap are listed as unknown' 2 \
	"$(findings unknown_change | grep -c '^ktext_fixture_branch')"
check_status 'dis has the new bytes from the snapshot after the gap' 0 \
	ktextctl dis -i "$TMP/lapped" --raw --len 32 ktext_fixture_branch
"$KCORE" read ktext_fixture_branch 32 >"$TMP/kcore"
check 'as /proc/kcore has them' cmp "$OUT" "$TMP/kcore"

finish
