#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# verify --disk explains a healthy kernel that is full of modules and hooks, live and recorded.
# runs: host
# suite: capture
# time: 40

# shellcheck source=selftests/lib/ktap.sh
. selftests/lib/ktap.sh
# shellcheck source=selftests/lib/disk.sh
. selftests/lib/disk.sh

boot mix
release flips
recording=$work/clean.ktext
is_clean 'nothing is unexplained beside the mix' "$work/live.json"
run ktextctl verify --disk -j -i "$recording" "${files[@]}"
is_clean 'nor in a recording, with hooks from before the load'
cat "$OUT" - <<<'{"type":"mism' >"$TMP/torn"
check_fails 'a line that jq cannot read is not clean' is_clean torn "$TMP/torn"
cat "$OUT" - <<<'{"type":"mismatch"}' >"$TMP/mismatch"
check_fails 'nor is a mismatch beside a clean verdict' is_clean mismatch "$TMP/mismatch"
check_fails 'nor is an empty answer' is_clean empty /dev/null
check_eq 'every module was checked' "$(($(<"$work/nr_modules") + 1))" \
	"$(jq -r 'select(.type == "explained").object' "$OUT" | sort -u | wc -l)"
explains alternative static_key kprobe
check_grep 'a kprobe in a module is explained' '"object":"ktext_fixture","by":"kprobe"'
check_grep 'generated code is listed by owner' '"type":"generated","kind":"bpf","owner":"bpf_trampoline'
case $KERNEL in
calldepth)	explains call_depth ;;
its)		explains its_thunk ;;
esac

# There, a module's calls depend on the bytes before their targets in vmlinux.
if [[ $KERNEL == calldepth ]]; then
	python3 -c 'import sys
data = bytearray(sys.stdin.buffer.read())
data[len(data) // 6] ^= 1
sys.stdout.buffer.write(data)' <"$recording" >"$work/damaged"
	check_status "with some of the kernel's code lost, there is no telling" 3 \
		ktextctl verify --disk -i "$work/damaged" "${files[@]}"
	check_grep 'nor of the modules that call into it' \
		'^not checked: [0-9]+ bytes? of [^v][^ ]*, as a gap or a lost image'
fi

run ktextctl dis -i "$recording" "${files[@]}" vfs_read
check_grep 'dis marks what was patched at boot' '<- boot: (ftrace_site|return_thunk)$'
check_status 'sites does not ignore a file that it has no need of' 2 \
	ktextctl sites --keys -i "$recording" -k "$work/absent"
run ktextctl sites --keys -i "$recording" "${files[@]}" -k "$KTEXT_MODULES/ktext_big.ko"
check_grep 'a module that was never loaded gets a warning' 'ktext_big.ko is not used' "$ERR"
check_status 'with the files, sites knows of every call whether it has changed' 0 \
	ktextctl sites -j --changed --calls -i "$recording" "${files[@]}"
unless_arm64 "$NO_CALLS" check_eq 'sites takes defaults from the files' \
	'ktext_fixture_call ktext_fixture_target_a ktext_fixture_target_b' \
	"$(jq -r 'select(.module == "ktext_fixture") | "\(.name) \(.default_target) \(.target)"' "$OUT")"

check_status 'a module with no file cannot tell' 3 \
	ktextctl verify --disk -i "$recording" -k "$kernel/vmlinuz" -k "$kernel/lib/modules"
check_grep 'and is named' '^not checked: [0-9]+ bytes of ktext_fixture, as it has no file'
check_not 'with no mismatch' grep mismatch "$OUT"

# with_other_id FILE COPY
with_other_id()
{
	python3 -c 'import re, sys
sys.stdout.buffer.write(re.sub(b"(\x14\0\0\0\3\0\0\0GNU\0)....", b"\\1none", sys.stdin.buffer.read(),
                               flags=re.S))' <"$1" >"$2"
}

with_other_id "$KTEXT_MODULES/ktext_fixture.ko" "$TMP/other.ko"
with_other_id "$(selftests/vm/kernel vmlinux "$KERNEL")" "$work/other"
check_status "another build's module is refused" 2 \
	ktextctl verify --disk -i "$recording" "${files[@]}" -k "$TMP/other.ko"
check_grep 'as that' 'another build ID' "$ERR"
check_status 'and so is its kernel' 2 ktextctl verify --disk -i "$recording" -k "$work/other"
check_grep 'as that' 'another build ID' "$ERR"
head -c 3M "$kernel/vmlinuz" >"$work/other"
check_status 'and a vmlinuz that is cut short' 2 ktextctl verify --disk -i "$recording" -k "$work/other"
finish
