#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# export --format elf on a made-up history, as binutils read the result.

# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

cd "$TMP" || exit
moments_tool run <<EOF || die writing
section 1 0xffffffff9a000000 4 .text
symbol 1 0xffffffff9a000000 first
old 1 vmlinux 0 0xffffffff9a000000 4 1 0 vmlinux 6690c3cc
listed
op module alpha
birth 2 module 0 0xffffffffc0000000 3 2 0 alpha 31c0c3
symbol 2 0xffffffffc0000000 alpha_function
op static_key key
change 0xffffffff9a000000 6690 eb00
op module alpha
death 2
op ftrace odd
birth 3 ftrace 0 0xffffffffc0000000 2 0 0 $(printf 'a\033b') 90c3
op module lost
birth 4 module 0 0xffffffffc0001000 2 4 0 lost lost
symbol 4 0xffffffffc0001000 lost_function
gap 5
listed
op static_key key
EOF

# code WHEN STATUS: leaves each symbol and each instruction's bytes in $code.
code()
{
	check_status "at $1, the status is $2" "$2" \
		ktextctl export -i run --format elf --at "$1" --force -o elf
	code=$(objdump -d elf | awk -F '\t' '/>:$/ { sub(/.* /, ""); print } NF > 2 { print $2 }' |
		tr -d ' ' | paste -sd ' ')
}

code op:1 0
check_eq 'it has vmlinux and the module' '<first>: 6690 c3 cc <alpha_function>: 31c0 c3' "$code"
check_eq 'and is private' 600 "$(stat -c %a elf)"
code op:4 0
check_eq "later it has the change, and the address's next owner in text that is safe" \
	'<first>: eb00 c3 cc <a\x1bb>: 90 c3' "$code"
code op:5 3
check_grep 'it says how much it has left out' 'left out 2 bytes' "$ERR"
check_eq 'and has no value for that' '<first>: eb00 c3 cc <a\x1bb>: 90 c3' "$code"

rm elf
in_gap=$(ktextctl query -i run -j | jq 'select(.type == "gap") | .since_ns / 1e9 + 2')
check_status 'a moment in a gap cannot be written' 3 \
	ktextctl export -i run --format elf --at "$in_gap" -o elf
check_status 'nor one outside the history' 2 ktextctl export -i run --format elf --at 5 -o elf
check_status '--at goes with no other format' 2 ktextctl export -i run --format perf --at op:1 -o elf
check_not 'none of those leaves a file' test -e elf
check_status 'the input is never replaced' 2 ktextctl export -i run --format elf --force -o run
finish
