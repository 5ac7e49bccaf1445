#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# query and the filters, on the recording that story_tool.c describes.
# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

story=$TMP/story.ktext
story_tool "$story" || die 'writing the recording'

query()
{
	ktextctl query -i "$story" "$@"
}

# picks EXPECTED OPTION...
picks()
{
	expected=$1
	shift
	run query -j "$@"
	check_eq "$* picks $expected" "0 $expected" \
		"$status $(jq -rs 'map(.id // .type | tostring) | join(" ")' "$OUT")"
}

picks '1 2 3 4 5 6 gap 9'
picks '1 2 6 gap' --cause static_key
picks '3 5 gap' --cause module --cause kprobe
picks '2 gap' --cause static_key --via tracepoint
picks '1 2 4 6 gap' --subject 'sched*'
picks '5 gap' --subject 'keys[3]'
picks '2 4 5 gap' --pid 20
picks '2 4 5 gap' --comm 'p*'
picks '3 gap' --comm a_very_long_name_indeed
picks '1 gap 9' --isolated
picks '2 3 4 5 6 gap 9' --not --isolated
picks '3 5 gap 9' --not --subject schedstats --not --subject sched_switch
picks '1 6 gap' --cause static_key --not --comm perf
picks '1 5 6 gap' --symbol alpha
picks '1 2 gap' --symbol beta
picks '1 2 4 5 6 gap' --symbol '*a'
picks '3 4 gap' --module my-mod
picks '3 4 gap 9' --not --module vmlinux
picks '1 6 gap' --addr 0xffffffff81000005
picks '1 5 6 gap' --addr FFFFFFFF81000000-0xffffffff81000010
picks 'gap' --addr 0xffffffff81000006-0xffffffff8100000f
picks '2 gap' --addr beta+0x6-beta+0x8
picks '4 gap' --addr 'gamma+0x4/0x40 [my-mod]'
picks '3 4' --since 103 --until 104.5
picks '1 2' --until 102.000000
picks '1' --until 102.000000000
picks '3 4' --since op:2 --until op:4
picks '9' --since -1.5s
picks 'gap 9' --since -2.5s
picks '1 2' --since start --until 2026-01-31T14:05:02.5Z
picks '6 gap 9' -n 2
picks '5 6' -n 2 --until op:6

query -j --stack --changes >"$TMP/all"
value()
{
	jq -c "$1" "$TMP/all"
}
check_eq 'an operation has its fields' \
	'{"type":"op","id":1,"request":1,"time_ns":101000000500,"duration_ns":1000,'\
'"cause":"static_key","subject":"schedstats","action":"enable","via":null,"pid":10,"tid":10,'\
'"comm":"sysctl","cpu":0,"work":null,"asker":null,"sites":2,"sync_rounds":3,"cross_calls":6,'\
'"old_target":null,"new_target":null,"ppid":1,"parent_comm":"systemd",'\
'"cgroup":"/tuned.service","cpus":[1,2],"isolated_cpus":[2],"nohz_full_cpus":[],"detail":null,'\
'"owner":null,"tlb_flushes":null,"flushed_cpus":null,"wall_ns":null,"log_ns":null,'\
'"subject_kind":"key","subject_name":"schedstats","function":null}' \
	"$(value 'select(.id == 1) | del(.stack)')"
check_eq 'what is unknown is null' '[null,null,null,null,null]' \
	"$(value 'select(.id == 9) | [.pid, .subject, .sites, .duration_ns, .cpus]')"
check_eq 'a change names its place and its target' \
	'["0xffffffffc0000000","gamma","my_mod","0f1f440000","e8fbffffc0","call alpha"]' \
	"$(value 'select(.op == 4) | [.addr, .symbol, .module, .old, .new, .new_insn]')"
check_eq 'an instruction changed in part is shown whole' '["48","mov %rsp,%rbp","int3"]' \
	"$(value 'select(.op == 5) | [.old, .old_insn, .new_insn]')"
check_eq 'a return address belongs to the caller' '["alpha+0x40","beta.isra.0+0x9"]' \
	"$(value 'select(.id == 1) | .stack | map(.symbol)')"
check_eq 'a hostile name is text in JSON' '"\u001b[2J\"\n\\xff"' "$(value 'select(.id == 6).comm')"
check_eq '--changes lists every site of an operation' 2 \
	"$(query -j --symbol alpha --until op:1 --changes | grep -c '"change"')"
check_eq '--matching lists only those asked for' '"alpha+0x4"' \
	"$(query -j --symbol alpha --until op:1 --matching | jq 'select(.op).symbol')"

run query
check_eq 'text sets a request together' 'OP 1 2 4 3 5 6 gap: 9' \
	"$(awk '{ print $2 }' "$OUT" | xargs)"
check_grep 'and marks what follows' ' 4  static_call  \\_ sched_switch -> alpha \(tracepoint\)'
check_grep 'a line has the cost and the victim' \
	'^101.000000 +1  static_key +schedstats on +2 +6 +1.0us  sysctl\[10\] isolated:2$'
check_grep 'a worker names its asker' 'kworker/0:1\[7\] in kprobe_optimizer for perf\[20\]$'
check_grep 'a hostile name is text on a terminal' '\\x1b\[2J"\\x0a\\xff\[60\]$'

run query --symbol nothing
check_grep 'a symbol that never was gets a warning' "no symbol .* matches 'nothing'" "$ERR"
check_status 'a window that runs backwards is refused' 2 query --since 105 --until 102

run ktextctl status -j -i "$story"
check_eq 'status says what a recording holds' \
	'["0000000000000abc","complete",7,6,2,1,6,"full"]' \
	"$(jq -c '[.instance, .state, .ops, .sites, .regions, .gaps, .lost, .coverage]' "$OUT")"
story_tool "$TMP/reduced" reduced || die 'writing a recording that lacks a tap'
run ktextctl status -i "$TMP/reduced"
check_grep 'and which tap was missing' 'absent +MISSING: names'
finish
