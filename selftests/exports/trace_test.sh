#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf decodes a processor trace across each kind of change, branch for branch as QEMU ran it.
# The arguments go to inject.
# runs: host
# arch: amd64
# time: 35
# needs: ownperf

# shellcheck source=selftests/lib/ktap.sh
. selftests/lib/ktap.sh

here=$PWD/selftests/exports/trace
PATH=$PWD/user:$PATH
work=$(mktemp -d "$PWD/build/trace-test.XXXXXX")
[[ ${KTEXT_KEEP-} ]] || defer "rm -rf '$work'"
export HOME=$work/home DEBUGINFOD_URLS=''
perf=$KTEXT_OWNPERF

# A second serial port leads to QEMU's monitor, through which the guest switches the log on and off.
# perf takes the records that it would for intel_pt: with --kcore, it asks for the pokes.
options=()
for word in -D "$work/qemu.log" -chardev "socket,id=qmp,path=$TMP/qmp,server=on,wait=off" \
	-mon chardev=qmp,mode=control -chardev "socket,id=port,path=$TMP/qmp" -serial chardev:port; do
	options+=(--qemu "$word")
done
# shellcheck disable=SC2016 # The guest expands it.
run selftests/vm/run --emulate --cpus 1 --share "$work" "${options[@]}" -- sh -ec 'cd /tmp
	insmod "$KTEXT_MODULES/ktext.ko"
	insmod "$KTEXT_MODULES/ktext_fixture.ko"
	ktextctl record -q -o before.ktext --settle 0 -- true
	ktextctl record -q -o run.ktext -- "$0" record -q -a -N --kcore --sample-identifier -e dummy \
		-o plain.data -- "$KTEXT_TOP/build/kselftest/ktext/tools/traced" /dev/ttyS1 >cases
	cp -r cases ./*.ktext plain.data "$KTEXT_SHARE"' "$perf"
((status == 0)) || { fail 'the guest runs each case' "$OUT" "$ERR"; finish; }
cd "$work" || exit
"$here/encode.py" qemu.log cases >trace.json || die 'encoding the log'
diag "$(jq -r '"\(length) cases, \(map(.branches | length) | add) branches"' trace.json)"
check 'each of 13 cases has branches' jq -e 'length == 13 and all(.branches | length > 100)' trace.json

# splice IN OUT [no-pokes]
splice()
{
	"$here/splice.py" trace.json "$@" >times.json || die "splicing the trace into $1"
}

# wrong FILE [OPTION]...: the cases that perf does not decode exactly.
wrong()
{
	"$perf" script -f --itrace=b --ns -F time,ip,addr -i "$@" 2>"$TMP/perf" |
		"$here/judge.py" trace.json times.json 2>"$TMP/judge" || echo 'the judge has failed'
}

# check_exact NAME FILE [OPTION]...
check_exact()
{
	if [[ -z $(wrong "${@:2}") ]]; then pass "$1"; else fail "$1" "$TMP/judge" "$TMP/perf"; fi
}

# The changes to vmlinux, of which perf has all.
pokes()
{
	"$perf" script -f --no-itrace --show-text-poke-events --ns -F time -i "$1" 2>/dev/null |
		awk '/TEXT_POKE/ && $3 < "ffffffffc" && $(NF - 3) { print $1, $3 }'
}

splice plain.data/data trace.data
cp -r plain.data untouched.data
cp trace.data untouched.data/data
wrong untouched.data >"$OUT"
diag "from the untouched file and its kcore, perf gets these wrong: $(<"$OUT")"
check_grep 'the untouched file fails with code that is born meanwhile' \
	'socket_filter .*fentry module next_module seccomp'
check_not 'and the judge passes what perf can do alone' grep -E 'plain|static_key' "$OUT"

check_status 'inject takes the trace' 0 \
	ktextctl inject -i run.ktext "$@" -o fixed.data untouched.data
check_grep 'and says so' '^a processor trace'
check_exact 'perf then decodes every case exactly' fixed.data
pokes untouched.data >"$TMP/pokes"
check_same "perf's own pokes are kept, with their times, and none is repeated" "$TMP/pokes" \
	<(pokes fixed.data)
"$perf" script -f --itrace=b -F ip,sym -i fixed.data 2>/dev/null | awk '$1 ~ /^ffff/ { print $2 }' |
	sort -u >"$OUT"
check_not 'every branch has a name' grep -F '[unknown]' "$OUT"
check_grep 'such as that of a filter' '^seccomp:'

splice plain.data/data unpoked.data no-pokes
ktextctl inject -i run.ktext "$@" -o unpoked.fixed unpoked.data >/dev/null
check_exact 'where perf has no pokes at all, they are added' unpoked.fixed

check_status 'a trace that the history does not cover is refused' 2 \
	ktextctl inject -i before.ktext -o refused trace.data
check_grep 'with the cure' "run perf inside 'ktextctl record" "$ERR"

ktextctl export -i run.ktext --format perf -o export.data || die 'exporting the records'
ktextctl export -i run.ktext --format elf --at start -o start.elf || die 'exporting the code'
splice export.data exported.data
check_exact 'the export alone lets perf decode every case' exported.data -k start.elf
splice export.data unpoked.export no-pokes
wrong unpoked.export -k start.elf >"$OUT"
check_grep 'and without its pokes, no case with a change' \
	'static_key tracepoint kprobe kprobe_jump ftrace socket_filter ebpf fentry module'

# gdb_code FILE FUNCTION, and dis_code WHEN FUNCTION: each instruction's address and bytes.
gdb_code()
{
	gdb -nx -batch -ex "disassemble /r $2" "$1" |
		awk -F '\t' 'NF > 2 { sub(/ <.*/, "", $1); gsub(/ /, "", $2); print $1, $2 }' | tr -d ' '
}

dis_code()
{
	answer '.addr + .bytes' ktextctl dis -i run.ktext -j --no-disk --at "$1" "$2"
}

# last_op SUBJECT ACTION
last_op()
{
	answer "select(.action == \"$2\") | \"op:\\(.id)\"" \
		ktextctl query -i run.ktext -j --subject "$1" | tail -n 1
}

at=$(last_op function_trace_call enable)
check_status 'export writes the code of a moment' 0 \
	ktextctl export -i run.ktext --format elf --at "$at" -o traced.elf
dis_code "$at" __task_pid_nr_ns >"$TMP/dis"
check_same 'gdb shows a patched function as dis does' "$TMP/dis" \
	<(gdb_code traced.elf __task_pid_nr_ns)
check_fails 'and the code of another moment differs' check_same planted "$TMP/dis" \
	<(gdb_code start.elf __task_pid_nr_ns)
run gdb -nx -batch -ex 'disassemble __task_pid_nr_ns' traced.elf
check_grep 'it names the trampoline that is called there' 'call .*<ftrace_trampoline>'
check_empty 'and has nothing to warn of' "$ERR"
at=$(last_op ktext_busy_a create)
ktextctl export -i run.ktext --format elf --at "$at" -o module.elf || die 'exporting a module'
dis_code "$at" busy_a_multiply >"$TMP/dis"
check_same 'likewise a function that has been unloaded' "$TMP/dis" \
	<(gdb_code module.elf busy_a_multiply)
run objdump -d -j .text.ktext_busy_a module.elf
check_grep "objdump finds that module's section, and names its variables" '# ffff.* <sink>'
finish
