#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# inject on made-up histories and profiles, as the installed perf reads the result.

# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

export HOME=$TMP DEBUGINFOD_URLS=''
KERNEL='0 map ffffffff9a000000 32 [kernel.kallsyms]_text'

# The comments give each record's time.
story()
{
	cat <<EOF
$1
build 1 b1d0
section 1 0xffffffff9a000000 32 .text
symbol 1 0xffffffff9a000000 first
old 1 vmlinux 0 0xffffffff9a000000 32 1 0 vmlinux c3
old 2 module 0 0xffffffffc0100000 32 2 0 lasting c3
symbol 2 0xffffffffc0100000 lasting_function
listed
op module alpha
birth 3 module 0 0xffffffffc0000000 32 3 0 alpha 31c0c3
symbol 3 0xffffffffc0000000 alpha_function
death 3
birth 4 bpf 0 0xffffffffc0000000 32 0 0 $(printf 'a\033/b') c3
# 101, 102, 103, and the operation's end at 104
gap 5
listed
op static_key idle
op static_key idle
# The gap is from 104 to 110.
EOF
}

story 'logclock 700' | moments_tool "$TMP/run" || die writing
story '' | moments_tool "$TMP/unstamped" || die writing

# inject RECORDING CLOCK LINE...
inject()
{
	printf '%s\n' "${@:3}" | profile_tool "$TMP/$1" "$2" >"$TMP/in" || die 'writing the profile'
	run ktextctl inject -i "$TMP/$1" --force -o "$TMP/out" "$TMP/in"
}

names()
{
	perf script -G -F ip,sym -i "$TMP/out" | awk '{ print $2 }' | paste -sd ' '
}

inject run mono "$KERNEL" {101100,101900,102500,103100}' sample ffffffffc0000001'
check_eq 'each owner of an address in turn, in text that is safe' \
	'alpha_function alpha_function [unknown] a\x1b/b' "$(names)"
check_grep 'one that has none is counted' '^4 samples, 4 in the kernel: 1 could not be named'
chmod -R a+rX "$HOME/.debug"
inject run mono "$KERNEL" {101100,101900,102500,103100}' sample ffffffffc0000001'
check_eq 'the code is private, even in a cache that others can read' 600 \
	"$(find "$HOME/.debug" -type f -printf '%m\n' | sort -u)"
inject run default "$KERNEL" {101100,101900,102500,103100}' sample ffffffffc0000001'
check_eq "perf's default clock is the log's" '[unknown] alpha_function alpha_function [unknown]' "$(names)"
inject unstamped default "$KERNEL" '101100 sample ffffffffc0000001'
check_grep 'a history without that clock asks for the other' 'perf record -k mono' "$ERR"
check_eq 'and fails' 2 "$status"

inject run mono "$KERNEL" '0 map ffffffffc0100000 8192 [lasting]' \
	'102000 sample ffffffffc0100001' '105000 symbol ffffffffc0000000 16 perfs_own' \
	'106000 sample ffffffffc0000001' '106001 sample ffffffffc0100001' \
	'111000 sample ffffffffc0000001' '111001 sample ffffffffc0100001' '111002 sample ffffffff9a000001'
check_eq "perf's own names hold in a gap, and only there" \
	'lasting_function perfs_own lasting_function a\x1b/b lasting_function first' "$(names)"
check_grep 'those samples are counted' ' 0 could not be named, and 2 outside the history'
check_grep 'and the gap is told of' 'incomplete' "$ERR"

inject run mono "${KERNEL/9a/9c}" '102000 sample ffffffff9c000001'
check_grep 'a kernel at another address is of another boot' 'another boot' "$ERR"
inject run mono "$KERNEL" '0 map ffffffffc0200000 32 [lasting]' '102000 sample ffffffff9a000001'
check_grep 'and so is a module' 'another boot' "$ERR"
inject run mono "$KERNEL" '102000 sample ffffffff9a000001'
story 'clock 5000' | moments_tool "$TMP/later" || die writing
check_status 'and so is another date' 2 ktextctl inject -i "$TMP/later" --force -o "$TMP/out" "$TMP/in"
check_grep 'as that' 'another date' "$ERR"
check_status 'what is no profile is refused' 2 ktextctl inject -i "$TMP/run" -o "$TMP/new" "$TMP/run"
check_status 'a cache that cannot be made is an error' 2 \
	ktextctl inject -i "$TMP/run" -o "$TMP/new" --buildid-dir "$TMP/in/cache" "$TMP/in"
check_not 'which leaves no profile' test -e "$TMP/new"
finish
