#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Real crashes are explained from the log and a recording, from a dump alone, and live.
# runs: host
# arch: amd64 arm64
# time: 60

# shellcheck source=selftests/lib/ktap.sh
. selftests/lib/ktap.sh

PATH=$PWD/user:$PATH:/usr/sbin
work=$(mktemp -d "$PWD/build/explain-test.XXXXXX")
kernel=$(selftests/vm/kernel dir "$KERNEL")
files=(-k "$kernel/vmlinuz" -k "build/${kernel##*/}/modules")
[[ ${KTEXT_KEEP-} ]] || defer "rm -rf '$work'"

qmp()
{
	python3 selftests/lib/qmp.py "$TMP/qmp" "$@"
}

# On arm64, a task that dies at a trap leaves a state of which RCU and the next context switch warn.
SEQUELS='(?!)' # matches nothing
! is_arm64 || SEQUELS='^warning in (ct_|__switch_to)'

# faults FILTER: of the array of the other reports in $OUT.
faults()
{
	jq -rs --arg sequels "$SEQUELS" \
		"map(select(.type == \"fault\" and (.verdict | test(\$sequels) | not))) | $1" "$OUT"
}

# fault N FILTER
fault()
{
	faults ".[$1 - 1] | $2"
}

# explains_all SOURCE: $OUT has what "explain -j" says of the first six reports.
explains_all()
{
	local n=0 name addr symbol

	for name in module bpf trampoline; do
		read -r addr symbol _ <"$work/$name.oracle"
		n=$((n + 1))
		check_eq "$1: a call into a freed $name" "freed 0x$addr $symbol+0x0 true" \
			"$(fault $n '"\(.state) \(.addr) \(.symbol) \(.certain)"')"
	done
	check_eq "$1: it names who freed the module" 'ktext_small workload' \
		"$(fault 1 '"\(.module) \(.comm)"')"
	check_eq "$1: any name that the log has for it is stale" true \
		"$(fault 1 '.log_is_stale == (.log_symbol != null)')"
	check_eq "$1: a NULL dereference blames no patch" 'unchanged agrees false true' \
		"$(fault 4 '"\(.state) \(.code) \(.involved) \(.certain)"')"
	check_eq "$1: nor does a warning" 'warning ktext_fixture_warn_set false' \
		"$(fault 5 '"\(.report) \(.symbol | split("+")[0]) \(.involved)"')"
	check_eq "$1: a stray write is corruption" 'corrupt ktext_fixture_victim+0x10 differs' \
		"$(fault 6 '"\(.state) \(.symbol) \(.code)"')"
}

# has_old_bytes SOURCE FILE
has_old_bytes()
{
	local name addr time

	for name in module bpf trampoline; do
		read -r addr _ time <"$work/$name.oracle"
		run ktextctl dis -i "$2" --raw --len 16 --at "$time" "0x$addr"
		check_same "$1: the $name had the bytes that /proc/kcore showed" "$work/$name.bytes" "$OUT"
	done
}

# equals_live NAME FILE
equals_live()
{
	{
		ktextctl query -i "$2" -j --changes
		ktextctl hooks -i "$2" -j
		ktextctl dis -i "$2" --raw --len 4096 schedule | od -An -tx1
		ktextctl resolve -i "$2" - <"$work/addresses"
	} >"$OUT" 2>"$ERR"
	check_same "${2##*/} answers as the kernel did" "$work/$1.live" "$OUT"
}

# The kernel allocates nothing for itself in the movable zone, so no history ends the dump.
spawn selftests/vm/run --expect-panic --memory 768M --append movablecore=128M \
	--share "$work" --console "$work/console" \
	--qemu -device --qemu vmcoreinfo --qemu -qmp --qemu "unix:$TMP/qmp,server=on,wait=off" -- \
	selftests/commands/explain/in-guest "$PWD/build/kselftest/ktext/tools" >"$TMP/guest" 2>&1
until grep -qs 'end Kernel panic' "$work/console"; do
	kill -0 "$spawned" 2>/dev/null || { fail 'the guest runs' "$TMP/guest"; finish; }
	for name in whole wrapped; do
		[[ -e $work/$name.wanted ]] || continue
		rm -f "$work/$name.dump"
		qmp "$([[ $name == whole ]] && echo elf || echo kdump-zlib)" "$work/$name.dump" || die dumping
		rm "$work/$name.wanted"
	done
	sleep 0.2
done
qmp elf "$work/panic.dump" || die dumping
qmp quit
check 'the guest panics' wait "$spawned"

cp "$work/live.json" "$OUT"
explains_all live
# Nothing ties a warning of the idle task to the oops before it, so there is no telling.
verdict=0
! is_arm64 || ! grep -q 'WARNING:.* ct_' "$work/log" || verdict=3

# check_explained NAME ARGUMENT...
check_explained()
{
	check_status "$1" $verdict ktextctl explain -j "${@:2}"
	check_eq 'with each crash for certain' '6 true' "$(faults '"\(length) \(all(.certain))"')"
}

check_explained 'a log and a recording are explained' -i "$work/run.ktext" "$work/log"
explains_all recording
has_old_bytes recording "$work/run.ktext"
check_explained 'and so is the recording alone' -i "$work/run.ktext"
explains_all 'its own log'
zstd -dc "$work/run.ktext" >"$TMP/unpacked"
check_grep 'it has kept the reports' 'Call [Tt]race:' "$TMP/unpacked"
check_not 'and nothing else of the log' grep -aq 'loading out-of-tree' "$TMP/unpacked"
check_explained 'and so is a dump alone' "${files[@]}" -i "$work/whole.dump"
explains_all dump
has_old_bytes dump "$work/whole.dump"

run ktextctl explain -i "$work/run.ktext" "$work/console"
check_grep 'the text says what it was' '^  [0-9a-f]{16} was ktext_small_function\+0x0 \[ktext_small\]'
check_grep 'and who freed it' '^  unloaded [0-9.]+m?s earlier by workload\[[0-9]+\], op [0-9]+$'
check_grep 'and where the code had no part' ': no change to the code had a part'
check_grep "the module's own report has the last owner" \
	'ktext: no code at the fault: it was ktext_small_function\+0x[01] \[ktext_small\]' "$work/console"
read -r addr _ <"$work/module.oracle"
run ktextctl explain -j -i "$work/run.ktext" "$work/log"
freed=$(fault 1 .op)
check_eq 'and so has resolve' "null ktext_small_function ktext_small $freed" \
	"$(ktextctl resolve -j -i "$work/run.ktext" --at "op:$freed" "0x$addr" |
		jq -r '"\(.symbol) \(.was.symbol) \(.was.module) \(.was.op)"')"

sed -E 's/(CPU: .* )[0-9]+\.[0-9]+(\S* #)/\15.10\2/' "$work/log" >"$TMP/other"
check_status "another kernel's log is refused" 2 ktextctl explain -i "$work/run.ktext" "$TMP/other"
check_grep 'as that' 'names another kernel' "$ERR"
check_empty 'and is not explained' "$OUT"
sed -E 's/^\[[ 0-9.]*\] //' "$work/log" >"$TMP/other"
run ktextctl explain -j -i "$work/run.ktext" "$TMP/other"
explains_all 'a log without its stamps'

equals_live whole "$work/whole.dump"
equals_live wrapped "$work/wrapped.dump"
check_grep 'that ring had wrapped' '"type":"gap"'
for input in run.ktext whole.dump; do
	check_status "check fails on $input" 1 ktextctl check -j "${files[@]}" -i "$work/$input"
	check_eq 'for four crashes and the stray write' 'crash crash crash crash foreign' \
		"$(jq -r --arg sequels "$SEQUELS" \
			'select(.problem == true and (.text | test($sequels) | not)).kind' "$OUT" |
			sort | paste -sd' ')"
done
check_status 'a dump is saved as a recording' 0 ktextctl record -i "$work/whole.dump" -o "$work/small"
check "which is small" test "$(stat -c %s "$work/small")" -lt $((16 << 20))
run ktextctl explain -j "${files[@]}" -i "$work/small"
explains_all 'saved dump'
check_status "verify finds the stray write in a dump" 1 ktextctl verify -j -i "$work/whole.dump"
check_eq 'and nothing else' ktext_fixture_victim \
	"$(jq -r 'select(.type == "mismatch").symbol | split("+")[0]' "$OUT" | sort -u)"

run ktextctl explain -j -i "$work/panic.dump"
op=$(fault 0 .unfinished_op)
check_eq 'a panic in the middle of a batch reads as that' 'panic true' "$(fault 0 '"\(.report) \(.involved)"')"
unfinished=$(ktextctl query -i "$work/panic.dump" -j --changes -n 1 --subject ktext_fixture_key |
	jq -r --argjson op "$op" 'select(.id == $op).subject, select(.op == $op).new[:2]')
check_eq 'and names the operation' ktext_fixture_key "$(head -n 1 <<<"$unfinished")"
unless_arm64 'arm64 patches without a trap' \
	check_eq 'whose sites hold a trap' cc "$(tail -n 1 <<<"$unfinished")"
check_status 'verify cannot tell, as that ring had wrapped' 3 ktextctl verify -j -i "$work/panic.dump"
check_not 'and does not take those sites for damage' grep 'mismatch.*ktext_fixture_branch' "$OUT"

# refused_after NAME OFFSET BYTE MESSAGE: that byte of the anchor, and of any copy, is changed.
refused_after()
{
	local at

	for at in $anchors; do
		printf %b "$3" | dd of="$work/panic.dump" bs=1 seek=$((at + $2)) conv=notrunc status=none
	done
	check_status "$1 is refused" 2 ktextctl query -i "$work/panic.dump"
	check_grep 'as that' "$4" "$ERR"
}

anchors=$(python3 -c 'import mmap, re, sys
for found in re.finditer(b"ktext.s anchor", mmap.mmap(0, 0, prot=mmap.PROT_READ)):
    print(found.start())' <"$work/panic.dump")
chmod u+w "$work/panic.dump"
refused_after 'a dump from a newer module' 24 '\x7f' 'upgrade ktextctl'
refused_after 'a dump without ktext' 0 x 'has no history'

makedumpfile -R "$work/kdump.dump" <"$work/wrapped.dump" >/dev/null || die 'unflattening'
equals_live wrapped "$work/kdump.dump"
for cut in whole:{4K,700M} wrapped:{100K,30M} kdump:{4K,1M,30M}; do
	head -c "${cut#*:}" "$work/${cut%:*}.dump" >"$work/cut.dump"
	check_status "a dump that is cut ($cut) is refused" 2 ktextctl query -i "$work/cut.dump"
	check_grep 'as that' 'cut short' "$ERR"
done

# filter FILE OPTION...
filter()
{
	rm -f "$work/$1"
	makedumpfile --message-level 0 "${@:2}" "$work/whole.dump" "$work/$1" >/dev/null 2>&1
}

! is_arm64 || skip_all "makedumpfile cannot read QEMU's dumps of arm64"
ktextctl query -j -i "$work/whole.dump" >"$TMP/whole"
chmod u+w "$work/whole.dump"
selftests/commands/explain/as_vmcore.py "$work/whole.dump" || die 'rewriting the headers'
for form in '-l -d 1' '-E -d 17'; do
	read -ra options <<<"$form"
	filter roomy.dump "${options[@]}" || die "makedumpfile $form"
	equals_live whole "$work/roomy.dump"
	# The last pages of memory have some of the kernel's first page tables.
	filter full.dump "${options[@]}" -L $(($(stat -c %s "$work/roomy.dump") - (2 << 20)))
	run ktextctl query -j -i "$work/full.dump"
	check_same "a dump that ran out of room ($form) gives its history" "$TMP/whole" "$OUT"
	run ktextctl verify -j -i "$work/full.dump"
	check_eq 'verify comes to a verdict, and takes no unwritten page for a change' verify \
		"$(answer 'select(.type == "verify" or (.type == "mismatch" and
			(.symbol // "" | startswith("ktext_fixture_victim") | not))).type' cat "$OUT")"
	filter full.dump "${options[@]}" -L 6M
	check_status 'one that ends before the history is refused' 2 ktextctl query -i "$work/full.dump"
	check_grep 'as that' 'ran out of room' "$ERR"
done
makedumpfile -l -d 1 --split "$work/whole.dump" "$work"/piece{1,2} >/dev/null 2>&1
check_status 'a piece of a split dump is refused' 2 ktextctl query -i "$work/piece2"
check_grep 'as that' 'makedumpfile --reassemble' "$ERR"
finish
