#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# explain and resolve, on what people paste from logs and from other tools.

# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

export TZ=UTC
LOGS=commands/logs

# The comments give each record's time. The log's clock is 300 ms ahead of that.
story()
{
	cat <<EOF
$1
clock 1769868188
build 1 b1d0
section 1 0xffffffff9a000000 48 .text
symbol 1 0xffffffff9a000000 first
symbol 1 0xffffffff9a000010 worker
symbol 1 0xffffffff9a000020 last
old 1 vmlinux 0 0xffffffff9a000000 48 1 0 vmlinux 0f1f44000066904889e54883c001c390e800000000
old 2 module 0 0xffffffffc0100000 32 2 0 early c3
listed
hooks_listed
op module early
birth 3 module 4 0xffffffffc0000000 32 2 0 early 31c0c3
symbol 2 0xffffffffc0000000 early_init
death 3
# 101, 102, 103
op module alpha
birth 4 module 0 0xffffffffc0000000 32 3 0 alpha 31c0c3
build 3 abcd1234
symbol 3 0xffffffffc0000000 alpha_other
symbol 3 0xffffffffc0000010 alpha_callback
memory 3 0xffffffffc0002000 4096 core
data 3 0xffffffffc0002040 24 alpha_block
# 104, 105
op static_key some_key
change 0xffffffff9a000005 6690 eb07
# 106, 107
op module alpha
death 4
# 108, 109
op static_key idle
op static_key idle
op static_key idle
op static_key idle
${2-}
EOF
}

export STORY_RELEASE=6.12.0 ATTACHMENTS=1
story 'logclock 300' | moments_tool "$TMP/run" || die writing
story '' | moments_tool "$TMP/unstamped" || die writing
story 'logclock 300' | sed 's/^# 108.*/gap 1/' | moments_tool "$TMP/gap" || die writing

# explains NAME EXPECTED FILTER LOG [SED [RECORDING]]: EXPECTED starts with the exit status.
explains()
{
	sed -E "${5-}" "$LOGS/$4" >"$TMP/log"
	run ktextctl explain -j -i "$TMP/${6-run}" "$TMP/log"
	check_eq "$1" "$2" "$status $(jq -c "select(.type == \"fault\") | $3" "$OUT")"
}

explains 'a call into a module that has gone' \
	'0 ["freed","alpha_callback+0x0","alpha",4,"early_init+0x10",true,true,112100000000]' \
	'[.state, .symbol, .module, .op, .log_symbol, .log_is_stale, .certain, .time_ns]' freed
run ktextctl explain -i "$TMP/run" <"$LOGS/freed"
check_eq 'the verdict comes first' \
	'112.400000  page fault in alpha_callback+0x0: it jumped into a module that had been unloaded (alpha)' \
	"$(head -n 1 "$OUT")"
check_grep 'the text says how long before' '^  unloaded 4.1s earlier'
check_grep 'and that the name is stale' 'early_init\+0x10 \[early\], but that name is stale$'
for form in 's/$/\r/' 's/^/> > /' 's/^/<4>/' 's/^/# /' 's/^/Jan 31 14:05:00 host kernel: /' \
	's/\]/][   T12]/' 's/^(\[[^]]*\])/\x1b[32m\1\x1b[0m/' '1s/^/\xef\xbb\xbf/' \
	's/^\[ *([0-9]+)\.([0-9]+)\] /6.12.0-amd64,4,10,\1\2,-;/' 's/^\[[^]]*\]/2026-01-31T15:05:00+0100 h k:/' \
	's/^\[ *([0-9]+)\.([0-9]+)\] /4,10,\1\2,-;/' 's/^\[[^]]*\]/[Sat Jan 31 14:05:00 2026]/'; do
	explains "the log as $form" '0 ["freed","alpha_callback+0x0"]' '[.state, .symbol]' freed "$form"
done
iconv -t UTF-16 "$LOGS/freed" >"$TMP/log"
check_status 'the log in UTF-16' 0 ktextctl explain -i "$TMP/run" "$TMP/log"
explains 'a history with no stamps of the log is certain far from any change' '0 "freed"' \
	.state freed '' unstamped
explains 'and not near one' '3 false' .certain freed 's/112\.4/108.1/' unstamped
explains 'where the stamps tell, that is certain' '0 "freed"' .state freed 's/112\.4/108.4/'
explains 'a log with no times is not' '3 false' .certain freed 's/^\[[^]]*\] //'
explains 'nor is a report from after the history' '3 false' .certain freed 's/112\./999./'
explains 'nor one after a gap' '3 false' .certain freed '' gap
explains 'an address that held no code in this history may have before it' '3 ["none",null]' \
	'[.state, .involved]' freed \
	's/c0000010/c0900010/; s/bfffffe6/c08fffe6/; s/early_init.*/0xffffffffc0900010/'

explains 'a NULL dereference next to a patch blames none' '0 ["unchanged","agrees",false]' \
	'[.state, .code, .involved]' null
check_eq 'a frame at the end of a function is a return address' '"worker+0x10"' \
	"$(jq 'select(.type == "frame").symbol' "$OUT")"
explains 'a fault in a patched instruction' '0 ["patched",3,true]' '[.state, .op, .involved]' \
	null 's/first\+0x7/first+0x5/; s/eb 07 <48>/<eb> 07 48/'
explains 'bytes that differ' '0 ["corrupt","differs"]' '[.state, .code]' null 's/89 e5/89 e6/'
explains 'a KASAN report' '0 ["KASAN report","first+0xa",false]' '[.report, .symbol, .involved]' kasan
cat "$LOGS"/{null,kasan,freed} >"$TMP/log"
check_eq 'each report of a log is explained' 3 \
	"$(ktextctl explain -j -i "$TMP/run" "$TMP/log" | grep -c '"type":"fault"')"

data='s/NULL pointer dereference, address: 0+/unable to handle page fault for address: ffffffffc0002048/'
explains "a write to a module's data after its end" '0 ["unchanged",true]' '[.state, .involved]' null \
	"s/BUG: kernel /BUG: /; $data"
check_eq 'has that variable as its suspect' 'freed_data alpha_block+0x8 alpha 4' \
	"$(jq -r 'select(.type == "suspect") | "\(.why) \(.symbol) \(.module) \(.op)"' "$OUT")"
explains 'a pointer to it in a register stops the crash from being cleared' '3 null' .involved null \
	's/RBX: [0-9a-f]+/RBX: ffffffffc0002040/'
while IFS='|' read -r cause edit; do
	explains "no crash is cleared if $cause" '3 [null,true]' "[.involved, (.doubt | test(\"$cause\"))]" \
		null "$edit"
done <<'EOF'
nothing shows that the report is from this boot|/Kernel Offset/d
lacks some of its registers|/R13/d
lacks its Code line|/0f 1f 44/d
has no call trace|/Call Trace/,/<.TASK/d
does not know one of the log's names|s/worker/stranger/
date for the report is not that of this boot|s/^/2025-12-26T07:21:29+00:00 host kernel: /
EOF

# A date that names no zone is the machine's, wherever it is read.
story '' | STORY_ZONE=CET-1 moments_tool "$TMP/zoned" || die writing
for zone in UTC XXX+0:00:05; do
	TZ=$zone explains "a date with no zone, read in $zone" '0 112000000000' .time_ns freed \
		's/^\[[^]]*\]/Jan 31 15:05:00 host kernel:/' zoned
done

story 'logclock 300' "$(sed '/Kernel Offset/d; s/^/log /' "$LOGS/null")" |
	OWN_LOG=1 moments_tool "$TMP/logged" || die writing
run ktextctl explain -j -i "$TMP/logged"
check_eq 'a recording that has its own log needs no other' '0 false' \
	"$status $(jq 'select(.type == "fault").involved' "$OUT")"
ktextctl record -i "$TMP/logged" -o "$TMP/copy" 2>/dev/null
check_status 'and nor does a copy of it' 0 ktextctl explain -i "$TMP/copy"
explains 'that log makes a fragment whole' '0 false' .involved null '/RIP: 0010/!d' logged
explains 'a report that it lacks is doubted' '3 false' .certain freed 's/112\.4/111.4/' logged
check_status 'a recording without a log asks for one' 2 ktextctl explain -i "$TMP/run"

mkfifo "$TMP/follow"
spawn sh -c "ktextctl explain -i '$TMP/run' - <'$TMP/follow' >'$TMP/followed'"
exec {follow}>"$TMP/follow"
cat "$LOGS/freed" >&$follow
check 'a log that goes on is answered as each report ends' wait_for grep -qs 'page fault' "$TMP/followed"
exec {follow}>&-

# reports NAME EXPECTED LINE...: the titles of the reports in a warning and those lines after it.
reports()
{
	printf '[  112.400000] %s\n' 'WARNING: CPU: 0 PID: 1 at x.c:1' 'RIP: 0010:first+0x7/0x10' \
		'Call Trace:' ' worker+0x5/0x10' ' </TASK>' '---[ end trace 0 ]---' "${@:3}" >"$TMP/log"
	run ktextctl explain -j -i "$TMP/run" "$TMP/log"
	check_eq "$1" "$2" "$(jq -r 'select(.type == "fault").report' "$OUT" | paste -sd,)"
}

while IFS='|' read -r title heading; do
	reports "a report of its own: $heading" "warning,$title" "$heading" 'Call Trace:' ' worker+0x5/0x10'
done <<'EOF'
RCU stall|rcu: INFO: rcu_preempt self-detected stall on CPU
hard lockup|watchdog: CPU0: Watchdog detected hard LOCKUP on cpu 0
soft lockup|watchdog: BUG: soft lockup - CPU#0 stuck for 26s! [sh:1]
hung task|INFO: task x:1 blocked for more than 120 seconds.
KMSAN report|BUG: KMSAN: uninit-value in first+0x7/0x10
KFENCE report|BUG: KFENCE: use-after-free read in first+0x7/0x10
UBSAN report|UBSAN: shift-out-of-bounds in x.c:1:2
warning|WARNING: x.c:1 at first+0x7/0x10, CPU#0: sh/1
panic|Kernel panic - not syncing: sysrq triggered crash
EOF
reports 'the panic after an oops is part of it' 'warning,page fault' 'Oops: 0002 [#1]' \
	'RIP: 0010:first+0x7/0x10' 'Kernel panic - not syncing: Oops: Fatal exception'
reports 'a heading with no trace is no report' warning 'BUG: Bad rss-counter state mm:0 val:1'
reports "arm64's marks" warning,'hung task' 'INFO: task x:1 blocked for more than 1 seconds.' \
	'Call trace:' ' worker+0x5/0x10'{,' (P)',' (K)',' (F)'}
check_eq 'lose no frame' 5 "$(grep -c '"type":"frame"' "$OUT")"
printf '[  112.400000] %s\n' 'Kernel panic - not syncing: asked to' 'dev: at 0xffff8d220128d0c0' \
	'Kernel Offset: 0x19000000 from 0xffffffff81000000' >"$TMP/log"
run ktextctl explain -j -i "$TMP/run" "$TMP/log"
check_eq "a number in another message is not the place of a panic" 'fault null' \
	"$(jq -r '"\(.type) \(.addr)"' "$OUT")"
explains 'a kernel that is linked at another address is this one' '0 false' .involved null \
	's/0x19000000 from 0xffffffff81000000/0x19e00000 from 0xffffffff80200000/'

explains 'a log of another release is refused' '2 ' . freed 's/6\.12\.0/6.12.1/'
explains 'and one of another build' '2 ' . null 's|first\+0x7/0x10|first+0x7/0x20|'
explains 'and one of another boot' '2 ' . freed "\$a Kernel Offset: 0x2000000 from 0xffffffff81000000"
explains 'and one that lists a module that had gone' '2 ' . freed 's/in: early/in: alpha/'
explains 'a log with no report is an error' '2 ' . freed '/BUG|Oops|RIP|Trace|CPU|worker/d'
check_grep 'which says so' 'has no oops' "$ERR"

# resolves NAME EXPECTED FILTER LINES [OPTION]...
resolves()
{
	printf '%b\n' "$4" >"$TMP/lines"
	run ktextctl resolve -j -i "$TMP/run" "${@:5}" - <"$TMP/lines"
	check_eq "$1" "$2" "$status $(jq -c "$3" "$OUT" | paste -sd ' ')"
}

resolves 'a dead address has its last owner' '0 [null,"alpha_callback+0x1","alpha",108000000000,4,"module"]' \
	'[.symbol, .was[]]' 0xffffffffc0000011
resolves "a module's data is named" '0 ["alpha_block+0x8","alpha","data"]' '[.symbol, .module, .kind]' \
	'105 0xffffffffc0002048'
resolves 'and so is what it was' '0 [null,"alpha_block+0x8","data",4]' \
	'[.symbol, .was.symbol, .was.kind, .was.op]' 0xffffffffc0002048
resolves 'a variable is found by its name' '0 "0xffffffffc0002040"' .addr '105 alpha_block'
resolves 'a live one has none' '0 null' .was '105 0xffffffffc0000011'
while IFS= read -r line; do
	resolves "pasted: $line" '0 "alpha_callback+0x1"' .symbol "$line"
done <<'EOF'
   sh  161 [000]   106.000000:  250000 cpu-clock:  ffffffffc0000011 [unknown] ([unknown])
   sh-161  [001] d..1.  106.000000: probe: (alpha_callback+0x1/0x10 [alpha])
sh 161 106.000000: cpu-clock:\n\tffffffffc0000011 [unknown] ([unknown])\n\t7f5d2c8e1240 write+0x10 (/usr/lib/libc.so.6)
Jan 31 14:04:54 host kernel: RIP: 0010:0xffffffffc0000011
2026-01-31T14:04:54,000000+00:00 RIP: 0010:0xffffffffc0000011
time;address\n106,0;"0xFFFFFFFFC0000011"
| 106.0 | ffffffffc0000011 |
> [  106.300000][ T161]  [<ffffffffc0000011>] alpha_callback+0x1/0x10 [alpha abcd1234]
EOF

# The owner is alpha only at the time in the line, and not at the end.
A=0xffffffffc0000011
while IFS= read -r line; do
	resolves "the time is read: $line" '0 106500000000' .time_ns "${line//ADDR/$A}"
done <<'EOF'
ADDR 106.5
106.5s ADDR
106500 ms ADDR
106500000000ns,ADDR
106.5 ADDR sshd
t=106.5 pid=17 addr=ADDR
time: 106.5, addr: ADDR
{"type":"change","op":3,"time_ns":106500000000,"addr":"ADDR"}
"106,5",ADDR
[<ffffffffc0000011>] 106.5
time,addr,weight\n106.5,ADDR,17
pid\tTime (ms)\taddr\n17\t106500\tADDR
\ttime\taddr\n0\t106.5\tADDR
A title,,\n,,\ncpu,addr,time_us\n3,ADDR,106500000
sep=;\ntime;addr\n106,500;<b>ADDR</b>
time,addr\r106.5,ADDR\r
Sat, 31 Jan 2026 15:04:54.5 +0100;ADDR
sh 161 106.800000: cpu-clock:\r\r\n\tffffffffc0000011 [unknown] ([unknown])\r
EOF
resolves 'start is a time on either side' '0 100000000000 100000000000' .time_ns \
	"start\tfirst\n$A start"
resolves 'a CR ends a line' '0 104000000000 106000000000' .time_ns "104 $A\r106 $A\r"
while IFS='|' read -r cause line; do
	resolves "refused: $line" '2 true' "select(.message).message | test(\"$cause\")" \
		"${line//ADDR/$A}"
done <<'EOF'
more than one of its fields|106.5 ADDR 17
comma|106,5 ADDR
comma|"106,500",ADDR
exponent|1.065E+02,ADDR
add the unit|106500000000,ADDR
add the unit|106500000000 ADDR
cannot be read|14:04:54 ADDR
cannot be read|106.5x ADDR
cannot be read|time,addr\nN/A,ADDR
may be the time|ADDR 106
may be the time|Zeit;Adresse\n106;ADDR
is empty|,ADDR
is empty|time,addr\n,ADDR
is empty|time\taddr\n\tADDR
has no time|106 ADDR\n ADDR
has no time|106,ADDR\nADDR,NULL
is no time|yesterday ADDR
is no time|NaN,ADDR
is no time|#N/A;ADDR
may divide thousands|time\taddr\n106,500\tADDR
stamp cannot be read|[  +0.000012] ADDR
stamp cannot be read|[Sa Jän 31 14:04:54 2026]  alpha_callback+0x1/0x10 [alpha]
must come before|ADDR [106.5]
more than one address|ADDR ADDR
more after the address|106 ADDR+0x8
more after the address|106 alpha_callback+1c
only a build ID|106 alpha_callback [alpha abcdxyz]
EOF
for line in "pid,addr\n106,$A" "$A t alpha_callback\t[alpha]"; do
	resolves "no time: $line" '0 null' .symbol "$line"
done
resolves '--at stands in for a stamp that cannot be read' '0 "alpha_callback+0x1"' .symbol \
	"[  +0.000012] $A" --at 106
resolves "a bare number is not on the log's clock" '0 null "alpha_callback+0x1"' .symbol \
	'108.2 ffffffffc0000011\n[108.2] ffffffffc0000011'
resolves '--at overrides the stamps of a log' '0 "alpha_callback+0x1"' .symbol \
	'[  112.400000] ffffffffc0000011' --at 106
resolves 'a frame is a return address, and the program counter is not' \
	'0 ["first+0x7",false] ["worker+0x10",true]' '[.symbol, .return_address]' "$(<"$LOGS/null")"
resolves 'a size that does not match is an error' '2 "error"' .type 'first+0x1/0x11'
resolves 'and so is a build ID' '2 "error"' .type '106 alpha_callback+0x1/0x10 [alpha abcd9999]'
resolves 'and a line that is no header and has no address' '2 "error"' .type 'what is this?'
check_status 'option values take any case, and - for _' 0 \
	ktextctl query -i "$TMP/run" --cause Static-Key --since '1 hour ago' --until NOW
check_grep 'and match' some_key
finish
