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
inject run mono "$KERNEL" '0 build 0 0 /boot/vmlinux' '102000 sample ffffffff9a000001'
check_grep "and a build ID that perf has noted under the file's name" 'another build ID' "$ERR"
inject run mono "$KERNEL" '103100 symbol ffffffffc0000100 16 bpf_prog_1' \
	'103200 sample ffffffff9a000001'
check_grep 'and a program where there was none' 'programs or trampolines where there' "$ERR"
inject run mono "$KERNEL" '103100 poke ffffffff9a000004' '103200 sample ffffffff9a000001'
check_grep 'and a change that was not made' 'changes to the code that were not made' "$ERR"
inject run mono 1021{10..29}' sample ffffffffb7000001'
check_grep "and with the kernel's address hidden, samples that are in no code" 'no code' "$ERR"
story 'old 5 module 0 0xffffffffc0300000 32 5 0 other c3' | moments_tool "$TMP/two" || die writing
inject two mono "$KERNEL" '0 map ffffffffc0200000 32 [lasting]' '0 map ffffffffc0400000 32 [other]' \
	{90000,102000}' sample ffffffff9a000001'
check_grep 'modules count even in a profile that starts before the history' 'its modules' "$ERR"
inject two mono "$KERNEL" '0 map ffffffffc0200000 32 [lasting]' '0 map ffffffffc0300000 32 [other]' \
	{90000,102000}' sample ffffffff9a000001'
check_eq 'but one of them may have been reloaded in between' 0 "$status"
inject run mono "$KERNEL" '102000 sample ffffffff9a000001'
story 'clock 5000' | moments_tool "$TMP/later" || die writing
check_status 'and so is another date' 2 ktextctl inject -i "$TMP/later" --force -o "$TMP/out" "$TMP/in"
check_grep 'as that' 'another date' "$ERR"
check_status 'what is no profile is refused' 2 ktextctl inject -i "$TMP/run" -o "$TMP/new" "$TMP/run"
check_status 'a cache that cannot be made is an error' 2 \
	ktextctl inject -i "$TMP/run" -o "$TMP/new" --buildid-dir "$TMP/in/cache" "$TMP/in"
check_not 'which leaves no profile' test -e "$TMP/new"

inject run mono "$KERNEL" '101100 sample ffffffffc0000001 ffffffffc0000100' \
	'101200 sample ffffffffc0000001 ffffffff9a000001'
check_grep 'frames are counted too' '; 4 kernel frames: 1 could not be named$'
inject run mono "$KERNEL" '101100 sample ffffffffc0000001 fffffffffffffe00 deadbeefdeadbeef'
check_grep "but not a user's, whatever their value" '; 1 kernel frame: 0 could not be named$'
printf '[report]\ndir = no\n[buildid]\n\tdir = %s # moved\r\n' "$TMP/my cache" >"$HOME/.perfconfig"
inject run mono "$KERNEL" '101100 sample ffffffffc0000001'
check_grep "perf's configuration says where the cache is" "in $TMP/my cache,"
check_eq 'and perf finds the code there' alpha_function "$(names)"
rm "$HOME/.perfconfig"

story '' | sed '/^symbol 2 /d' | moments_tool "$TMP/nameless" || die writing
inject nameless mono "$KERNEL" '0 map ffffffffc0100000 8192 /lib/lasting.ko' \
	'102000 sample ffffffffc0100001'
check_grep "a module whose symbols are lost keeps perf's own file" 'MMAP.*/lib/lasting.ko$' \
	<(perf script --show-mmap-events -F ip -i "$TMP/out")

tiny/build "$TMP/tiny" || die 'building a kernel'
moments_tool "$TMP/small" <<EOF || die writing
build 1 $(readelf -n "$TMP/tiny/vmlinux" | sed -n 's/.*Build ID: //p')
section 1 0xffffffff9a000000 256 .text
symbol 1 0xffffffff9a000000 _text
old 1 vmlinux 0 0xffffffff9a000000 256 1 0 vmlinux 90
listed
op static_key idle
EOF
printf '%s\n' "${KERNEL/32/256}" '101000 sample ffffffff9a000074' |
	profile_tool "$TMP/small" mono >"$TMP/in"
line=$(addr2line -se "$TMP/tiny/vmlinux" 0xffffffff81000074)
# has_line NAME OPTION...: of inject.
has_line()
{
	rm -r "$HOME/.debug"
	run ktextctl inject -i "$TMP/small" --force -o "$TMP/out" "${@:2}" "$TMP/in"
	(cd / && timeout 60 perf script -G -F ip,srcline -i "$TMP/out") >"$OUT"
	check_grep "$1" " $line$"
}
has_line 'with -k, perf has the source lines of vmlinux' -k "$TMP/tiny"
check_fails 'and not without' has_line planted
cd "$TMP/tiny" || exit
has_line 'unless perf would have found the file by itself'
check_fails 'which --no-lines rules out' has_line planted --no-lines
finish
