#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# After inject, the kernel's own perf names and annotates every sample of a real profile.
# runs: host
# kernels: 6.1 6.12 7 arm64
# arch: amd64 arm64
# time: 70
# needs: ownperf perf source

# shellcheck source=selftests/lib/ktap.sh
. selftests/lib/ktap.sh

here=$PWD/selftests/exports/inject
PATH=$PWD/user:$PATH
work=$(mktemp -d "$PWD/build/inject-test.XXXXXX")
[[ ${KTEXT_KEEP-} ]] || defer "rm -rf '$work'"
export HOME=$work/home DEBUGINFOD_URLS=''
perf=$KTEXT_OWNPERF guest_perf=$KTEXT_OWNPERF objdump=objdump
[[ -z $(selftests/vm/kernel foreign "$KERNEL") ]] || guest_perf=perf
kinds='.ktext_busy_a, .ktext_busy_b, .shared, .seccomp, .socket, .trampoline'
if is_arm64; then
	objdump=aarch64-linux-gnu-objdump constant='cmp\s+x7, #0x381, lsl #12' call=bl
	operands='s/\s*#.*//; s/\s*\/\/.*//; s/^(b\.\S+|adrp|ldr|str|add)\s.*/\1/'
	patched='nop|ret|udf|mov x9, x30|\.inst|\.word'
else
	kinds+=', .ftrace' constant='cmp.*\$0x381000' call=call
	operands='s/-?0x[0-9a-f]*\(%rip\)/RIP/; s/\s*#.*//; s/^(j\S+|call)\s.*/\1/'
	patched='nop|call|jmp|ret|int3|endbr|osp |cs |ud|xchg %ax'
fi

run selftests/vm/run --share "$work" -- "$here/in-guest" "$PWD/build/kselftest/ktext/tools" "$guest_perf"
((status == 0)) || { fail 'the guest makes its profiles' "$OUT" "$ERR"; finish; }
# shellcheck disable=SC2016 # The guest expands it.
selftests/vm/run --cold --share "$work" -- sh -ec 'insmod "$KTEXT_MODULES/ktext.ko"
	ktextctl record -q --settle 0 -o "$KTEXT_SHARE/other.ktext" -- true' || die 'another boot'
cd "$work" || exit

# judge NAME: of the samples on standard input. It leaves the counts in $OUT.
judge()
{
	run python3 "$here/judge.py" "$work" "$1" "$KTEXT_MODULES"
}

samples()
{
	"$perf" script -G -F comm,pid,ip,sym -i "$1" 2>"$TMP/perf"
}

is_right()
{
	diag "$(<"$OUT")"
	if [[ $(jq '.wrong == 0 and (del(.shared) | add) > 0' "$OUT") == true ]]; then
		pass "$1"
	else
		fail "$1" "$ERR"
	fi
}

judge plain <plain.script
check 'the judge fails the untouched profile' jq -e '.wrong > 100' "$OUT"
check 'which has samples in each kind of code, and two modules at one address' jq -e \
	"[$kinds] | all(. > 0)" "$OUT"
judge plain <live.script
is_right 'as root on the same machine, from the live history, every sample is right'

for name in plain rich; do
	before=$(find $name.data -type f -exec cksum {} +)
	check_status "$name: inject" 0 ktextctl inject -i run.ktext -o $name.fixed $name.data
	check_grep "$name: it counts the samples" \
		"^$(samples $name.data | wc -l) samples, .* 0 could not be named, and 0 outside"
	disorder=$(grep 'out of order events' "$TMP/perf")
	check_eq "$name: the input is as it was" "$before" "$(find $name.data -type f -exec cksum {} +)"
	judge $name < <(samples $name.fixed)
	is_right "$name: on another machine, every sample is right"
	# An x86 perf says this of any arm64 profile.
	! is_arm64 || sed -i '/^unwind: target platform=arm64/d' "$TMP/perf"
	# perf record itself may write an event too late, and perf then says the same of the input.
	[[ -z $disorder ]] || sed -i "/^Warning:\$/d; /^$disorder\$/d" "$TMP/perf"
	check_empty "$name: perf has nothing to warn of" "$TMP/perf"
	for file in data fixed; do
		"$perf" script -F comm,tid,time,event,ip,sym,dso -i $name.$file 2>/dev/null |
			sed -E 's/(ffff[0-9a-f]{12}) .*/\1/' >"$TMP/$file"
	done
	check_same "$name: all but the names in the kernel is the same" "$TMP/data" "$TMP/fixed"
done
"$perf" script -F ip,sym -i rich.fixed 2>/dev/null | grep -A3 ' busy_b_' >"$OUT"
check_grep 'call chains lead out of a module that has gone' ' (spin|param_attr_store)$'
check_not 'through no unknown frame' grep 'ffff.*unknown' "$OUT"
check_eq 'the files are private' 600 "$(stat -c %a home/.debug/ktext/*/elf plain.fixed | sort -u)"

# loses_nothing NAME JQ BEFORE AFTER: @JQ says what else must hold of the counts.
loses_nothing()
{
	run python3 "$here/frames.py" "${@:3}"
	diag "$(<"$OUT")"
	if [[ $(jq ".lost == 0 and $2" "$OUT") == true ]]; then pass "$1"; else fail "$1" "$ERR"; fi
}

before=$(du -sk home/.debug | cut -f 1)
run ktextctl inject -i run.ktext -o chains.fixed chains.data
check_grep 'the last line counts frames' \
	"; $(grep -cE '^\s+ffff' chains.script) kernel frames: 0 could not be named$"
grown=$(($(du -sk home/.debug | cut -f 1) - before))
check "the cache grows by less than 3 MiB for a profile, here $grown KiB" test $grown -lt 3072
"$perf" script -F ip,sym -i chains.fixed >"$TMP/after" 2>/dev/null
loses_nothing 'no frame loses its name' '.named > 100' chains.script "$TMP/after"
check_grep 'not even in init text' ' start_kernel$' "$TMP/after"
sed 's/ start_kernel$/ [unknown]/' "$TMP/after" >"$TMP/planted"
check_fails 'that check notices one that does' loses_nothing planted true chains.script "$TMP/planted"

ktextctl inject -i run.ktext -o waits.fixed waits.data >/dev/null
check_grep 'perf sched timehist has the names of frames' ' <- ' timehist.before
"$perf" sched timehist -i waits.fixed 2>/dev/null | awk -F ' <- ' '{ print NF }' >"$TMP/after"
check_same 'and as many after inject' "$TMP/after" <(awk -F ' <- ' '{ print NF }' timehist.before)
check_grep 'perf lock has the callers' ' mutex +[a-z_]+.*\+0x' lock.before
grep -a '+0x' lock.before | sort >"$TMP/before"
check_same 'and the same after inject' "$TMP/before" \
	<("$perf" lock contention -i waits.fixed 2>&1 | grep -a '+0x' | sort)

# Each source line in a module must be the one that addr2line has for that place in its file. By
# default, perf 7 finds none in any module.
printf '[addr2line]\nstyle = addr2line\n' >home/.perfconfig
ktextctl inject -i run.ktext -k "$KTEXT_MODULES" -o lines.fixed plain.data >/dev/null
"$perf" script -F ip,sym,symoff,srcline -S busy_a_multiply,busy_a_divide -i lines.fixed 2>/dev/null |
	awk '/ busy_a_/ { place = $2 } /:[0-9]+$/ { print place, $1 }' | sort -u >"$OUT"
cut -d ' ' -f 1 "$OUT" | while IFS=+ read -r name offset; do
	start=$(nm "$KTEXT_MODULES/ktext_busy_a.ko" | sed -n "s/ t $name$//p")
	line=$("${objdump%objdump}addr2line" -s -j .text -e "$KTEXT_MODULES/ktext_busy_a.ko" \
		"$(printf %x $((16#$start + offset)))")
	echo "$name+$offset ${line%% *}"
done >"$TMP/addr2line"
rm home/.perfconfig
check_same 'with -k, a module that has gone has its source lines' "$OUT" "$TMP/addr2line"

read -r start size _ < <(nm -S "$KTEXT_MODULES/ktext_busy_a.ko" | grep ' busy_a_multiply$')
# On arm64 ftrace's pointer for the next function follows, and may read as any two instructions.
most=$((16#$size))
! is_arm64 || most=$((most / 4))

# Without addresses, and without what the loader and the patching code fill in.
instructions()
{
	sed -nE 's/^[ 0-9.]*:? *[0-9a-f]+:\s+(\S.*)/\1/p' |
		sed -E "$((most + 1)),\$d; $operands; s/\s+/ /g" | grep -Ev "^($patched)"
}

"$perf" annotate --objdump "$objdump" --stdio --no-source -i plain.fixed busy_a_multiply 2>"$ERR" | instructions >"$OUT"
# --disassemble=NAME stops early at a function that does not start its section.
"$objdump" -d -j .text --no-show-raw-insn --start-address=$((16#$start)) \
	--stop-address=$((16#$start + 16#$size)) "$KTEXT_MODULES/ktext_busy_a.ko" |
	instructions >"$TMP/objdump"
check_same 'the annotation of an unloaded function is its disassembly' "$TMP/objdump" "$OUT"
run "$perf" annotate --objdump "$objdump" --stdio -i plain.fixed "$(samples plain.fixed | grep -om1 'seccomp:.*')"
check_grep 'a filter is annotated' "$constant"
run "$perf" annotate --objdump "$objdump" --stdio -i plain.fixed __seccomp_filter
check_grep 'and so is vmlinux' "$call.* <[a-z_]"

archive=$KTEXT_SOURCE/tools/perf/perf-archive.sh
mkdir -p elsewhere/.debug
PATH=${perf%/*}:$PATH check 'perf archive packs the files' bash "$archive" plain.fixed
tar -xf plain.fixed.tar.bz2 -C elsewhere/.debug
judge plain < <(HOME=$work/elsewhere samples plain.fixed)
is_right 'and with only those, every sample is right'

check_status 'a profile that starts before the history' 0 \
	ktextctl inject -i run.ktext -o early.fixed early.data
check_grep 'has such samples counted' ' [1-9][0-9]* outside the history'
# perf itself loses some names on the way, so only those that it had are compared.
paste <(awk '{ print $4 }' early.script) <(samples early.fixed | awk '{ print $4 }') |
	grep -E '^(busy_a_|bpf_trampoline)' | sort -u >"$OUT"
check_eq "and they keep perf's names" '' "$(awk '$1 != $2' "$OUT")"
check_grep 'such as that of a module' busy_a_multiply
check_grep 'and of a trampoline that is in no history' bpf_trampoline

# refuses NAME MESSAGE ARGUMENT...
refuses()
{
	check_status "$1 is refused" 2 ktextctl inject -o refused "${@:3}"
	check_grep 'with the cause or the cure' "$2" "$ERR"
}

refuses 'pipe mode' 'perf inject -i - -o' -i run.ktext pipe.data
[[ $KERNEL != 6.1 ]] || perf=$KTEXT_PERF
"$perf" inject -i - -o piped.data <pipe.data
check_status 'and that cure works' 0 ktextctl inject -i run.ktext -o piped.fixed piped.data
refuses 'another clock' 'perf record -k mono' -i run.ktext raw.data
refuses 'its own output' 'made already' -i run.ktext plain.fixed
refuses 'another boot' 'another boot' -i other.ktext early.data
head -c 100000 plain.data >cut.data
refuses 'a profile that is cut' 'cut short' -i run.ktext cut.data
check_not 'none of those leaves a file' test -e refused
check_status 'the input is never replaced' 2 ktextctl inject -i run.ktext --force -o plain.data plain.data
finish
