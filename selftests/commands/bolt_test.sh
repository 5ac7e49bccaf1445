#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "sites -k" and "verify -k" before and after llvm-bolt has rewritten a kernel:
# the one named as an argument, or else one in miniature.
# runs: host
# kernels: once
# time: 5
# shellcheck source=selftests/lib/ktap.sh
. selftests/lib/ktap.sh

bolt=$(printf '%s\n' /usr/lib/llvm-*/bin/llvm-bolt | sort -V | tail -n 1)
[[ -x $bolt ]] || bolt=$(command -v llvm-bolt) || skip_all 'llvm-bolt is not installed'

[[ $# -gt 0 ]] || selftests/unit/tiny/build "$TMP" || die 'building'
objcopy --strip-debug "${1:-$TMP/vmlinux}" "$TMP/before" || die 'copying the kernel'
cd "$TMP" || exit 1

# Either pass that is left out may delete a static call, and BOLT 19 then fails.
rewrite()
{
	"$bolt" "$1" -o "$2" --dump-static-calls --eliminate-unreachable=0 \
		--simplify-conditional-tail-calls=0 "${@:3}" >"$1.log" 2>&1
}

# Both print a line for each entry of the static-call table: the site, and its key.
theirs()
{
	awk '/CallAddress:/ { site = $2 } /KeyAddress:/ { print site, $2 }' "$1.log" | sort
}

ours()
{
	ktextctl sites --calls -jlk "$1" | jq -rn 'foreach inputs as $line (null;
		if $line.type == "site" then . else $line.addr end;
		select($line.role == "call" or $line.role == "tail_call") | "\($line.addr) \(.)")' | sort
}

# The dump shows a key with the flags that are in its low bits.
agree()
{
	diff <(theirs "$1" | sed 's/[1-3]$/0/; s/[9ab]$/8/') <(ours "$2")
}

rewrite before after --reorder-blocks=reverse || die "BOLT: $(tail -n 3 before.log)"
# Only its reading of the table is wanted, so it is given next to nothing to rewrite.
rewrite after again --max-funcs=1
diag "$(theirs before | wc -l) static-call sites, of which BOLT moved $(
	comm -23 <(theirs before) <(theirs after) | wc -l)"

check 'BOLT finds static calls' test "$(theirs before | wc -l)" -ge 5
check 'before: the sites are those that BOLT dumps' agree before before
check 'after: the sites are those that BOLT dumps' agree after after
check_not 'sites have moved, and the comparison notices' agree before after
ktextctl sites -jk before >before.json
ktextctl sites -jk after >after.json
check_same 'every key and call keeps its state and its number of sites' before.json after.json
check_status 'before: each entry points at a fitting instruction' 0 ktextctl verify -k before
check_status 'after: each entry points at a fitting instruction' 0 ktextctl verify -k after

# As if BOLT had moved the code and forgotten the tables.
objcopy --dump-section .rodata=tables before copy
read -r offset < <(objdump -h after | awk '$2 == ".rodata" { print $6 }')
dd if=tables of=after bs=1M seek=$((16#$offset)) oflag=seek_bytes conv=notrunc status=none
check_status 'stale tables are caught' 1 ktextctl verify -k after
finish
