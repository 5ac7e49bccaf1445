#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A file of format version 1 must read the same for ever: never record it anew.
#
# version1.ktext is "workload cycle key call filter module kprobe-opt" on Debian's
# 6.12, less each block of more than 20,000 bytes: vmlinux has no text or symbols.

# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

# shows NAME REGEX COMMAND [ARG]...
shows()
{
	name=$1 regex=$2 command=$3
	shift 3
	run ktextctl "$command" -i store/version1.ktext "$@"
	check_grep "$name" "$regex"
}

shows 'every operation and change' '^29 +42$' \
	query --sql 'SELECT count(*), (SELECT count(*) FROM changes) FROM ops'
check_empty 'it is complete' "$ERR"
shows 'it names no machine, so it is from x86-64' '"arch":"x86_64","page_size":4096' status -j
shows 'an operation' \
	'"id":2,"request":2,"time_ns":45890111825,"duration_ns":11639124,"cause":"static_key"' \
	query -j --stack --until op:2
check_grep 'its task' '"action":"enable","via":null,"pid":187,"tid":187,"comm":"workload","cpu":0'
check_grep 'its cost' '"sites":2,"sync_rounds":3,"cross_calls":3,.*"cpus":\[1\]'
check_grep 'its parent' '"ppid":186,"parent_comm":"ktextctl","cgroup":"/"'
check_grep 'its stack' '"addr":"0xffffffffc05c937a","symbol":"key_set\+0x1a"'
shows 'a changed call' 'call ktext_fixture_target_a  ->  call ktext_fixture_target_b' \
	query --changes --cause static_call
shows 'the snapshot, rolled on' '0xffffffffc05c9919 .* eb11 .*op 2 ' \
	dis --at op:2 ktext_fixture_branch
shows 'a call in the snapshot' 'call ktext_fixture_target_a' dis --at start ktext_fixture_caller
shows 'a freed program' '0xffffffffc02be679 .* push %rbp' dis --at 46.0 0xffffffffc02be670
shows 'an unloaded module' 'ktext_small_function .*b30d137b56282018683bf6a0f669ca1cc5f840d4' \
	resolve --at 46.08 0xffffffffc060d010
shows 'a lifetime' '0xffffffffc060f000 +110 +kprobe +46.238676 +46.628678 .*optimized\+0x10' regions
shows 'a site table' 'key +2 +ktext_fixture_key ' sites
check_status 'it replays' 0 ktextctl verify -i store/version1.ktext
finish
