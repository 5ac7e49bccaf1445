#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A file of each version of the format must read the same for ever: never record one anew.
#
#   version1        "workload cycle key call filter module kprobe-opt" on Debian's 6.12, less
#                   each block of more than 20,000 bytes: vmlinux has no text or symbols
#   version1-whole  what the first release's story_tool wrote
#   version1-redo   the same, killed in its last commit after it had written the first page
#   version2-parts  two parts in one file, with a step of the clock, a BPF program and a gap

# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

# shows NAME REGEX COMMAND [ARG]...
shows()
{
	name=$1 regex=$2 command=$3
	shift 3
	run ktextctl "$command" -i "$file" "$@"
	check_grep "$name" "$regex"
}

file=store/samples/version1.ktext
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
check_status 'it replays' 0 ktextctl verify -i $file

ktextctl record -q -i $file -o "$TMP/new"
for question in 'query -j --changes --stack' 'regions -j' 'sites -j' 'dis --at 46.0 0xffffffffc02be670'; do
	# shellcheck disable=SC2086
	ktextctl $question -i $file >"$TMP/before" 2>&1
	# shellcheck disable=SC2086
	ktextctl $question -i "$TMP/new" >"$TMP/after" 2>&1
	check_same "converted, it gives the same $question" "$TMP/before" "$TMP/after"
done
check 'zstd takes a recording for a sound file' zstd -qt "$TMP/new"

for file in store/samples/version1-whole.ktext store/samples/version1-redo.ktext; do
	shows "$file has everything" '^7 +6 +2 +1$' query --sql \
		'SELECT count(*), (SELECT count(*) FROM changes), (SELECT count(*) FROM regions),
			(SELECT count(*) FROM gaps) FROM ops'
	shows 'and its text' '0xffffffff81000004 .* eb1a ' dis --at op:1 alpha
	shows 'and is complete' '"state":"complete"' status -j
done
head -c -1 $file >"$TMP/torn"
run ktextctl query -j -i "$TMP/torn"
check_not 'the redo record was needed for that' grep -q '"type":"op"' "$OUT"
head -c 40000 $file >"$TMP/torn"
check_status 'a database that lacks pages is refused' 2 ktextctl query -i "$TMP/torn"
check_grep 'as truncated' truncated "$ERR"

# tamper WHAT SQL
tamper()
{
	cp store/samples/version1-whole.ktext "$TMP/tampered"
	sqlite3 "$TMP/tampered" "$2" || die "$2"
	run ktextctl query --changes -i "$TMP/tampered"
	check_eq "$(printf %.40s "$2"): refused" "2 1" "$status $(grep -c "$1" "$ERR")"
}

tamper 'its header' 'PRAGMA user_version = 2'
tamper 'not a ktext recording' 'PRAGMA application_id = 0'
tamper 'its schema' 'DROP TABLE directory; CREATE VIEW directory(id, data) AS
	WITH r(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM r) SELECT max(n), 0 FROM r'
tamper 'its schema' 'ALTER TABLE blocks ADD bomb AS (zeroblob(1e9))'
tamper 'its schema' 'CREATE TRIGGER t AFTER INSERT ON blocks BEGIN SELECT 1; END'
tamper 'its directory' 'DELETE FROM directory WHERE id = 2'
tamper 'is damaged' 'DELETE FROM blocks'
# A zstd frame that claims to hold a terabyte.
tamper 'is damaged' "UPDATE blocks SET data = x'28b52ffde00000000000010000'"

export TZ=UTC
file=store/samples/version2-parts.ktext
shows 'both parts' '^4 +4 +3 +1$' query --sql \
	'SELECT count(*), (SELECT count(*) FROM changes), (SELECT count(*) FROM regions),
		(SELECT count(*) FROM gaps) FROM ops'
shows 'a date before the clock was set' '^2026-01-31 14:05:01.* first' query --time wall
check_grep 'and one after' '^2026-01-31 15:05:11.* first'
shows 'a date finds its operation' '"id":3,' query -j -n 1 --until '2026-01-31 15:05:07'
shows 'a life across the parts' '0xffffffffc0000000 +2 +bpf +103\.0+ +106\.0+ +bpf_prog_a' regions
shows 'its code' '0xffffffffc0000001 .* ret' dis --at 105 bpf_prog_a
check_status 'it can come through a pipe' 0 sh -c "cat $file | ktextctl dis -i - --at op:1 alpha"
check_grep 'with the same answer' '0xffffffff81000000 .* eb00 '
finish
