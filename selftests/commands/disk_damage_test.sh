#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# verify --disk agrees with the kernel's log of alternatives, and names bits that were flipped
# before ktext was loaded, or in a dump.
# runs: host
# kernels: 6.1 6.12 7
# suite: long
# time: 80

# shellcheck source=selftests/lib/ktap.sh
. selftests/lib/ktap.sh
# shellcheck source=selftests/lib/disk.sh
. selftests/lib/disk.sh

# Code that an emulated AMD CPU never runs, and the fixture's, which nothing does.
COLD='^(xen_|intel_pmu|p4_|knc_|zhaoxin|sgx_|tdx_|hv_|ktext_fixture_(branch|direct))'

judge()
{
	python3 -B selftests/commands/disk/judge.py "$1" "$work" "${@:2}" >"$TMP/judged" || echo crashed >>"$TMP/judged"
}

boot --emulate --memory 768M --append 'debug-alternative log_buf_len=16M no_hash_pointers' \
	--qemu -device --qemu vmcoreinfo --qemu -qmp --qemu "unix:$TMP/qmp,server=on,wait=off"
recording=$work/clean.ktext
run ktextctl verify --disk -j -i "$recording" "${files[@]}"
is_clean 'all is explained at first'
check_not 'and every alternative is as predicted' grep -E '"(alternative|paravirt)".*"exact":false' "$OUT"
size=$((0x$(awk '/_etext/ { print $1 }' "$work/limits") - 0x$(awk '/_stext/ { print $1 }' "$work/limits")))
ktextctl dis -i "$recording" --raw --len "$size" _stext >"$work/text"
judge log "$work/text"
check_empty "which is as the kernel's own log has it" "$TMP/judged"
tr '\220' '\221' <"$work/text" | tr '\146' '\147' >"$work/wrong"
judge log "$work/wrong"
check_grep 'and other bytes would not be' 'in the log' "$TMP/judged"

# The last byte of one instruction for each class, and of one that nothing has patched.
{
	ktextctl dis -j -i "$recording" "${files[@]}" --len 1200000 perf_msr_probe
	ktextctl dis -j -i "$recording" "${files[@]}" ktext_fixture_direct_caller
	ktextctl dis -j -i "$recording" "${files[@]}" ktext_fixture_branch
} >"$work/insns"
grep '"patched_by":"' "$work/insns" | grep '"module":null' >"$work/sites"
jq -rn --arg cold "$COLD" '[inputs | select(.symbol // "" | test($cold))] |
	unique_by([.module, .patched_by])[] |
	"\(.addr) \(.bytes | length / 2 - 1) \(.module // "vmlinux") \(.patched_by)"' "$work/insns" |
	while read -r addr last what; do
		printf '0x%x %s\n' $((addr + last)) "$what"
	done >"$work/flips"
diag "$(cut -d' ' -f2- "$work/flips" | paste -sd,)"
for what in 'vmlinux '{null,kaslr,ftrace_site,return_thunk,alternative,paravirt,static_call} \
	'ktext_fixture '{null,relocation,ftrace_site,static_key}; do
	check_grep "a bit is flipped in $what" " $what\$" "$work/flips"
done
rm "$work/flips.wanted"
await dump
python3 selftests/lib/qmp.py "$TMP/qmp" elf "$work/dump" || die dumping
release dump

check_status 'flips from before the load fail the check' 1 \
	ktextctl verify --disk -j -i "$work/flipped.ktext" "${files[@]}"
judge missed "$work/flips" "$OUT"
check_empty 'each is named, and nothing else' "$TMP/judged"
run ktextctl dis -i "$work/flipped.ktext" "${files[@]}" ktext_fixture_direct_caller
check_grep 'dis marks such a byte too' '<- load: unexplained$'
check_status 'in a series that was never tested, there is no telling' 3 \
	ktextctl verify --disk -j -i "$work/untested.ktext" "${files[@]}"
check_grep 'but the bytes are shown' '"type":"unknown_change"'

run ktextctl verify --disk -j -i "$work/dump" "${files[@]}"
is_clean 'a dump with the bits put back is clean'
legal=$(jq -s 'map(select(.exact == false).sites) | add' "$OUT")
chmod u+w "$work/dump"
judge flip "$work/dump" "$work/sites"
mv "$TMP/judged" "$work/flips"
check_status 'one with 200 flips is not' 1 ktextctl verify --disk -j -i "$work/dump" "${files[@]}"
judge missed "$work/flips" "$OUT"
check_not 'it has no false mismatch' grep -v ^missed "$TMP/judged"
check_eq 'and each flip is reported, or else counted as another legal form' "$(wc -l <"$TMP/judged")" \
	"$(($(jq -s 'map(select(.exact == false).sites) | add' "$OUT") - legal))"
diag "$(wc -l <"$TMP/judged") flips made another legal form"
finish
