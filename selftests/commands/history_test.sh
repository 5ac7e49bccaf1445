#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Time travel on the running kernel, with no recorder, against /proc/kcore and /proc/kallsyms.
# suite: capture
# time: 13

# shellcheck source=selftests/lib/ktap.sh
. "$(dirname "$0")/lib/ktap.sh"

# field NAME: from the last line of $OUT.
field()
{
	sed -n "\$s/.*\"$1\":\"\?\([^\",}]*\).*/\1/p" "$OUT"
}

# last_op FILTER...
last_op()
{
	run ktextctl query -j -n 1 "$@"
	echo "op:$(field id)"
}

# A later check expects $flip, so it would pass on no output if that had no number.
find_flip()
{
	flip=$(last_op --subject ktext_fixture_key)
	[[ $flip != op: ]] || die 'finding the flip'
}

# is_named_then_only NAME: reads what resolve said of the small module, then and now.
is_named_then_only()
{
	check_eq "$1" 'ktext_small_function null' "$(jq -r .symbol | paste -sd' ')"
}

# same_bytes FILE ARGUMENT...
same_bytes()
{
	[[ -s $1 ]] && ktextctl dis --raw --len "$(wc -c <"$1")" "${@:2}" | cmp - "$1"
}

is_freed()
{
	ktextctl resolve -j "$1" | grep -q '"symbol":null'
}

load ktext_fixture
load ktext_small
small=$("$KCORE" sym ktext_small_function)
"$KCORE" read "$small" 32 >"$TMP/small"
load ktext

"$KCORE" read ktext_fixture_branch 32 >"$TMP/off"
on key
find_flip
check_fails 'a query that prints nothing would end the test' with_silent_ktextctl find_flip
"$KCORE" read ktext_fixture_branch 32 >"$TMP/on"
unload ktext_small
check_not 'the flip changed the function' cmp -s "$TMP/off" "$TMP/on"
check 'dis shows it as it was at the start' same_bytes "$TMP/off" --at start ktext_fixture_branch
check 'and as it is now' same_bytes "$TMP/on" ktext_fixture_branch
run ktextctl dis ktext_fixture_branch
check_eq 'with both sites marked' 2 "$(grep -c "<- op ${flip#op:} static_key ktext_fixture_key" "$OUT")"
run ktextctl diff -j --since start --until "$flip"
check_eq 'diff shows those two' 2 "$(grep -c '"symbol":"ktext_fixture_branch' "$OUT")"

check 'dis shows a module that is older than ktext and has been unloaded' \
	same_bytes "$TMP/small" --at "$flip" 'ktext_small_function [ktext_small]'
run ktextctl resolve -j - <<<"$flip $small
end $small"
check_grep 'resolve names it as of then' \
	'"symbol":"ktext_small_function","module":"ktext_small".*"build_id":"[0-9a-f]{40}"'
is_named_then_only 'and not as of now' <"$OUT"
tac "$OUT" >"$TMP/swapped"
check_fails 'the comparison notices swapped answers' is_named_then_only swapped <"$TMP/swapped"

ko=${KTEXT_MODULES:-}/ktext_small.ko
[ -e "$ko" ] || ko=$(modinfo -n ktext_small)
run ktextctl resolve -j --at "$flip" "$small"
if command -v readelf >/dev/null; then
	readelf -Wns "$ko" >"$TMP/elf"
	check_grep 'its build ID is that of the file' "Build ID: $(field build_id)\$" "$TMP/elf"
	check_grep 'and so is its file address' \
		": $(field file_addr | cut -c 3-) .* ktext_small_function\$" "$TMP/elf"
	run ktextctl resolve -j --at "$flip" -k "$ko" ktext_small_function+0x9
	line=$(addr2line -e "$ko" -j .text "$(field file_addr)")
	case $line in
	*.c:[1-9]*) check_eq 'with -k, so is its line' "${line%% *}" "$(field file):$(field line)" ;;
	*) skip 'with -k, so is its line' 'the module has no debug info' ;;
	esac
else
	skip 'build ID, file address and line' 'binutils is not installed'
fi

on fentry
run ktextctl regions -j --at end
grep '"name":"bpf_prog_[0-9a-f]*_ktext_fentry"' "$OUT" >"$TMP/region" || die 'finding the program'
mv "$TMP/region" "$OUT"
prog=$(field addr) size=$(field size) name=$(field name)
"$KCORE" read "$prog" "$size" >"$TMP/prog"
attached=$(last_op)
off fentry
wait_for is_freed "$prog"
check 'dis shows a BPF program since freed' same_bytes "$TMP/prog" --at "$attached" "$name"
run ktextctl resolve -j --at "$attached" "$prog"
offset=0
! is_arm64 || offset=null
check_grep 'resolve gives its frame state' "\"frame\":\{\"base\":\"sp\",\"offset\":$offset,\"fp_offset\":null"

on kprobe
run ktextctl regions -j --at end
slot=$(sed -n 's/.*"addr":"\([^"]*\)".*"origin":"0x.*/\1/p' "$OUT" | tail -n 1)
run ktextctl resolve -j "$slot"
check_eq "a kprobe's slot has its origin" ktext_fixture_plain+0x10 "$(field origin_symbol)"
off kprobe

# Every 50th function, where no other symbol shares its address.
set_value /proc/sys/kernel/kptr_restrict 0
awk '$3 == "_etext" { exit }
	$1 != addr && alone && ++n % 50 == 0 { print addr, name }
	{ alone = $1 != addr && $1 ~ /^ffff/ && $2 ~ /[tT]/; addr = $1; name = $3 }' \
	/proc/kallsyms >"$TMP/kallsyms"
echo 2 >/proc/sys/kernel/kptr_restrict
cut -d ' ' -f 1 "$TMP/kallsyms" | ktextctl resolve - | awk '{ print substr($1, 3), $2 }' >"$TMP/names"
check 'there are names to compare' test "$(wc -l <"$TMP/kallsyms")" -gt 200
check 'they are those of /proc/kallsyms, even when it hides them' diff "$TMP/kallsyms" "$TMP/names"
check_eq 'and kptr_restrict is left alone' 2 "$(cat /proc/sys/kernel/kptr_restrict)"

"$WORKLOAD" -n 10 cycle bigmodule || die 'loading the large module'
check_eq 'ten loads of a large module leave the flip in query' "$flip" \
	"$(last_op --subject ktext_fixture_key)"
run ktextctl regions -j
check_eq 'and regions has all ten lives' 10 \
	"$(grep -c '"name":"ktext_big".*"init":false.*"died_ns":[0-9]' "$OUT")"

finish
