#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# dis, diff, resolve, regions and verify -i, on recordings that moments_tool writes.

# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

LONG=_R$(printf 'x%.0s' {1..498})
FRAMED=554889e531c0c9c3

# The comments give each record's time.
story()
{
	cat <<EOF
build 1 b1d0
section 1 0xffffffff9a000000 96 .text
symbol 1 0xffffffff9a000000 first
symbol 1 0xffffffff9a000010 twin
symbol 1 0xffffffff9a000020 twin
symbol 1 0xffffffff9a000028 helper.isra.0
symbol 1 0xffffffff9a000030 $LONG
old 1 vmlinux 0 0xffffffff9a000000 96 1 0 vmlinux 0f1f44000066904889e54883c001c3
old 2 bpf 1 0xffffffffc0100000 256 0 0 pack cc
listed
op static_key some_key
change 0xffffffff9a000005 6690 eb07
# 101, and its end at 102
op module my_mod
birth 3 module 0 0xffffffffc0000000 32 2 0 my_mod 31c0c3
build 2 abcd
section 2 0xffffffffc0000010 0 .text.unlikely
section 2 0xffffffffc0000000 0 .text
symbol 2 0xffffffffc0000000 mod_func
symbol 2 0xffffffffc0000010 twin
# 103, 104
op module my_mod
death 3
# 105, 106
op bpf prog
change 0xffffffffc0100040 cccccccccccccccc $FRAMED
birth 4 bpf 0 0xffffffffc0100040 8 0 0 bpf_prog_1_$(printf 'a\033b')
# 107, 108, 109
op bpf prog
death 4
change 0xffffffffc0100040 $FRAMED cccccccccccccccc
# 110, 111, 112
op kprobe first+0x7
birth 5 kprobe 0 0xffffffffc0000000 16 0 0xffffffff9a000007 slot 4889e5cc
change 0xffffffff9a000007 48 cc
# 113, 114, 115
EOF
}

# record NAME [LINE]...: the story, and then these lines.
record()
{
	local name=$1

	shift
	{
		story
		printf '%s\n' "$@"
	} | moments_tool "$TMP/$name" || die "writing $name"
}

# on_file NAME COMMAND ARGUMENT...
on_file()
{
	ktextctl "$2" -i "$TMP/$1" "${@:3}"
}

# expect NAME STATUS FILTER EXPECTED FILE COMMAND ARGUMENT...: FILTER is jq's.
expect()
{
	run on_file "$5" "$6" -j "${@:7}"
	check_eq "$1" "$2 $4" "$status $(jq -c "$3" "$OUT" | paste -sd ' ')"
}

# raw NAME EXPECTED FILE ARGUMENT...
raw()
{
	run on_file "$3" dis --raw "${@:4}"
	check_eq "$1" "$2" "$status $(od -An -v -tx1 "$OUT" | tr -d ' \n')"
}

# refused NAME STATUS MESSAGE FILE COMMAND ARGUMENT...
refused()
{
	run on_file "${@:4}"
	if [ "$status" = "$2" ] && grep -qE -e "$3" "$ERR" && [ ! -s "$OUT" ]; then
		pass "$1"
	else
		fail "$1 (exit status $status)" "$OUT" "$ERR"
	fi
}

record plain
record gap 'gap 10' listed 'snapshot 0xffffffff9a000000 e8fb000000eb07cc89e54883c001c3'
record blind 'gap 10'
FTRACE_DEAD=1 record dead
record lost 'op module big' 'birth 6 module 0 0xffffffffc0200000 16 3 0 big lost'
record scribbled 'snapshot 0xffffffff9a000000 0f1f440000eb07cc89e54883c002c3'
FAR=0xffffffffc0400000
record far_scribble "old 6 module 0 $FAR 4 3 0 far 909090c3" "symbol 3 $FAR far_func" \
	'op static_key some_key' 'change 0xffffffff9a000005 eb07 6690' "snapshot $FAR 90fc90c3"
record put_back 'op static_key some_key' 'change 0xffffffff9a000005 eb07 6690' \
	'op static_key some_key' 'change 0xffffffff9a000005 6690 eb07'
record put_back_unseen 'op static_key some_key' 'change 0xffffffff9a000005 eb07 6690' \
	'op static_key some_key' 'change 0xffffffff9a000005 eb07 6690'
record overwritten 'op static_key some_key' 'change 0xffffffff9a000005 eb08 6690'

raw 'dis: the start' '0 6690' plain --at start --len 2 first+5
raw 'dis: just before a change' '0 6690' plain --at 100.999999999 --len 2 first+5
raw 'dis: at the time of a change' '0 eb07' plain --at 101 --len 2 first+5
raw 'dis: after an operation' '0 eb0748' plain --at op:1 --len 3 first+5
raw 'dis: a program since freed' "0 $FRAMED" plain --at op:4 0xFFFFFFFFC0100040
raw 'dis: a module since unloaded' '0 31c0c3' plain --at op:2 --len 3 mod_func '[my-mod]'
raw 'dis: its address reused' '0 4889e5' plain --len 3 ffffffffc0000000
expect 'dis: marks what wrote each instruction, and decodes on past a probe' 0 \
	'[.bytes, .op]' '["0f1f440000",null] ["eb07",1] ["cc89e5",6] ["4883c001",null] ["c3",null]' \
	plain dis --len 15 first
expect 'dis: the last instruction is whole' 0 .bytes '"0f1f440000"' plain dis --len 2 first
run on_file plain dis first+5
check_grep 'dis: names targets, the operation, and the instruction asked for' \
	'^> 0xffffffff9a000005 .* jmp +first\+0xe +<- op 1 static_key some_key'
run on_file plain dis --at op:4 0xffffffffc0100040
check_grep 'dis: a name cannot act on the terminal' '^bpf_prog_1_a\\x1bb:'
refused 'dis: lists the owners of a name' 2 'ffffffff9a000020 +twin' plain dis twin
refused 'dis: says when a name was there' 2 'from 103.000000 to 105.000000' plain dis mod_func
refused 'dis: freed memory' 2 'no code at' plain dis --at 106 0xffffffffc0000000
refused 'dis: a range that runs out of code' 2 'no code at 0xffffffff9a000060' \
	plain dis --raw --len 200 first
refused 'dis: a range that wraps' 2 'past the last' plain dis --len 9 0xfffffffffffffffe
refused 'dis: a time outside the history' 2 'runs from 100.0+ to' plain dis --at 5 first
refused 'dis: an operation that there was not' 2 'no operation 99' plain dis --at op:99 first
refused 'dis: a file that is named is opened, whatever the code' 2 'cannot open absent' \
	plain dis -k absent --at op:4 0xffffffffc0100040
refused 'dis: and is not ignored by a history that cannot use it' 2 'does not say how' \
	plain dis -k tiny --at op:4 0xffffffffc0100040
refused 'dis: a number without 0x' 2 'needs 0x' plain dis 1234
refused 'dis: a moment in a gap' 3 'in a gap' gap dis --at 120 first
refused 'dis: bytes that a gap hides' 3 'hides' blind dis --raw first
refused 'dis: bytes of a lost image' 3 'hides' lost dis --raw 0xffffffffc0200000
raw 'dis: before a gap' '0 0f' gap --at op:1 --len 1 first
raw 'dis: after a gap and its snapshot' '0 e8' gap --len 1 first
expect 'dis: a gap hides the writer' 3 '[.op, .op_known]' '[null,false]' gap dis --len 5 first

expect 'diff: the net change' 0 '[.diff // .symbol, .name // .old, .new, .op]' \
	'["added","slot",null,null] ["first+0x5","6690","eb07",1] ["first+0x7","4889e5","cc89e5",6]' \
	plain diff
expect 'diff: a region that went' 0 '[.diff, .name]' '["removed","my_mod"]' \
	plain diff --since op:2 --until op:5
expect 'diff: what came and went is not shown' 0 . '' plain diff --since op:1 --until op:5
expect 'diff: a site that was put back is not shown' 0 . '' put_back diff --since op:6
expect 'diff: the same change twice does not cancel' 0 '[.symbol, .old, .new, .op]' \
	'["first+0x5","eb07","6690",8]' put_back_unseen diff --since op:6
expect 'diff: a write that only a later copy shows, far from any change' 0 \
	'select(.addr == "0xffffffffc0400001") | [.old, .new, .op]' '["90","fc",null]' \
	far_scribble diff --since op:6
expect 'diff: what differs after a gap has no operation' 3 \
	'select(.type != "unknown_bytes") | [.type, .new, .op]' \
	'["gap",null,null] ["change","e8fb000000",null]' gap diff --since op:6
expect 'diff: bytes that a gap hides' 3 'select(.symbol == "first") | [.type, .size]' \
	'["unknown_bytes",96]' blind diff --since op:6
expect 'diff: a gap outside the moments' 0 .op 1 gap diff --until op:1
expect 'diff: ftrace had shut itself down' 3 .op 1 dead diff --until op:1
refused 'diff: moments in the wrong order' 2 'later than' plain diff --since end --until start

expect 'regions: every owner of an address' 0 '[.name, .born_ns, .died_ns]' \
	'["my_mod",103000000000,105000000000] ["slot",113000000000,null]' \
	plain regions 0xffffffffc0000004
expect 'regions: at a moment' 0 .id '1 2 3' plain regions --at op:2
expect 'regions: ftrace had shut itself down' 3 .id '2 4' dead regions 0xffffffffc0100044
expect 'regions: likewise at a moment' 3 .id '1 2 3' dead regions --at op:2
expect 'regions: nested' 0 .id '2 4' plain regions 0xffffffffc0100044
expect 'regions: by a symbol that is gone' 0 .id '3 5' plain regions mod_func
expect 'regions: a gap may hide some' 3 'select(.type == "gap").lost' 10 gap regions
expect 'regions: listed anew after a gap' 0 .id '1 2 5' gap regions --at end
expect 'regions: not listed after a gap' 3 '.id // empty' '1 2 5' blind regions --at end

expect 'resolve: takes out KASLR' 0 '[.symbol, .build_id, .file_addr]' \
	'["first+0x5","b1d0","0xffffffff81000005"]' plain resolve 0xffffffff9a000005
expect 'resolve: takes out the base of a section' 0 '[.module, .build_id, .section, .file_addr]' \
	'["my_mod","abcd",".text.unlikely","0x0000000000000002"]' \
	plain resolve --at 104 0xffffffffc0000012
expect 'resolve: every owner of a name' 0 .addr \
	'"0xffffffff9a000010" "0xffffffff9a000020" "0xffffffffc0000010"' plain resolve --at 104 twin
expect 'resolve: the size tells namesakes apart' 0 .addr '"0xffffffff9a000021"' \
	plain resolve twin+0x1/0x8
expect 'resolve: a decorated name' 0 .symbol '"helper.isra.0" "helper.isra.0+0x1"' \
	plain resolve helper helper.isra.0+1
expect 'resolve: a long name' 0 .symbol "\"$LONG+0x2\"" plain resolve "$LONG+0x2"
expect 'resolve: the origin of a slot' 0 '[.origin, .origin_symbol, .frame]' \
	'["0xffffffff9a000007","first+0x7",null]' plain resolve 0xffffffffc0000001
expect 'resolve: frame state' 0 '.frame | [.base, .offset, .fp_offset]' \
	'["sp",0,null] ["sp",8,0]' plain resolve --at op:4 0xffffffffc0100040 0xffffffffc0100041
expect 'resolve: a name that needs escaping' 0 '[.symbol, .kind]' '["bpf_prog_1_a\u001bb+0x1","bpf"]' \
	plain resolve --at op:4 0xffffffffc0100041
run on_file plain resolve --at op:4 0xffffffffc0100041 first+5
check_eq 'resolve: as text' '0xffffffffc0100041  bpf_prog_1_a\x1bb+0x1  kind=bpf  frame=prologue ra=sp+8 fp=sp+0
0xffffffff9a000005  first+0x5  kind=vmlinux build_id=b1d0 file_addr=0xffffffff81000005' "$(<"$OUT")"
expect 'resolve: a gap leaves only vmlinux certain' 3 .certain 'true false' \
	blind resolve first 0xffffffffc0000000

printf '%s 0xffffffffc0000001\n' 102.9 103 104.999 105 op:6 >"$TMP/samples"
expect 'resolve: a reused address, sample by sample' 0 .symbol \
	'null "mod_func+0x1" "mod_func+0x1" null "slot+0x1"' plain resolve - <"$TMP/samples"
expect 'resolve: a sample from after the recording' 3 '[.symbol, .certain]' '[null,false]' \
	plain resolve - <<<'999 0xffffffffc0000001'
printf '%b' '\xef\xbb\xbf0XFFFFFFFF9A000001\r\n\r\n \n[  812.304112] Call Trace:\n' \
	'[  812.304113][ T161]  <TASK>\n[  812.304114]  ? first+0x2/0x10\r\n' \
	'RIP: 0010:first+0x3/0x10\n [<ffffffff9a000004>] first+0x4/0x10\n' \
	'103\tmod_func+0x1/0x10 [my_mod abcd]\nFFFFFFFF9A000005' >"$TMP/samples"
expect 'resolve: a list as people save it' 0 .symbol \
	'"first+0x1" "first+0x2" "first+0x3" "first+0x4" "mod_func+0x1" "first+0x5"' \
	plain resolve - <"$TMP/samples"
{
	printf 'first+\nnobody\nop:99 first\nfir\0st\n'
	printf 'x%.0s' {1..70000}
	printf '\nfirst\n'
} >"$TMP/samples"
expect 'resolve: a bad line is answered too' 2 '.symbol // .line' '1 2 3 4 5 "first"' \
	plain resolve - <"$TMP/samples"

coproc on_file plain resolve -
echo first+1 >&"${COPROC[1]}"
read -r -t 120 _ answer _ <&"${COPROC[0]}"
check_eq 'resolve: answers while its input is still open' first+0x1 "$answer"
input=${COPROC[1]}
exec {input}>&-
wait

FINDING='select(.found) | [.type, .symbol, .expected, .found]'
expect 'verify: a sound recording' 0 '[.result, .changes]' '["clean",4]' plain verify
expect 'verify: a snapshot that differs' 1 "$FINDING" '["mismatch","first+0xd","01","02"]' \
	scribbled verify
run on_file scribbled verify
check_grep 'verify: shows the whole instruction' 'found +02 +add +.0x0?2, ?%rax'
expect 'verify: old bytes that differ' 1 "$FINDING" '["mismatch","first+0x6","07","08"]' \
	overwritten verify
expect 'verify: a difference after a gap' 3 "$FINDING" \
	'["unknown_change","first","0f1f44","e8fb00"]' gap verify
expect 'verify: a gap is never clean' 3 '.result // empty' '"unknown"' blind verify

finish
