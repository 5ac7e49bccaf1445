#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A user's own build tree, made with Clang, needs no word about its compiler.
# runs: host
# suite: long
# kernels: debug
# time: 240
. selftests/lib/ktap.sh

tree=$(realpath "$(selftests/vm/kernel dir "$KERNEL")/build")
KTEXT_CACHE=$(realpath "${KTEXT_CACHE:-build/cache}")
export KTEXT_CACHE
unset KERNEL

# A checkout of its own, with ktextctl and the tests as they are built already.
copy=$(mktemp -d "$PWD/build/tree-test.XXXXXX")
defer "rm -r '$copy'"
cp -a --parents Makefile Kbuild include module user selftests build/{user,selftests} "$copy"
cd "$copy" || die 'copying the checkout'

check_status 'make module KDIR=' 0 make -j2 module KDIR="$tree"
check_not 'kbuild finds the compiler that it expects' grep 'compiler differs' "$OUT" "$ERR"
run readelf -p .comment ktext.ko
check_grep 'which is Clang' 'clang version'

check_status 'make test KERNEL=' 0 make test KERNEL="$tree" TESTS=refusal
check_grep 'runs on that tree' '^ok +tree-[0-9]+ +refusal'

# Types a command once the guest shows its prompt.
typist()
{
	until [[ -e $TMP/ended ]] || grep -aqs '# $' "$TMP/screen"; do
		sleep 1
	done
	echo 'cat /proc/version; ktextctl status; exit'
	until [[ -e $TMP/ended ]]; do
		sleep 1
	done
}

typist | {
	script -qfec "make vm KDIR='$tree'" "$TMP/screen" >/dev/null
	echo $? >"$TMP/ended"
}
check_eq 'make vm KDIR= ends well' 0 "$(<"$TMP/ended")"
check_grep 'and booted that tree' "Linux version $(<"$tree/include/config/kernel.release") .*clang" \
	"$TMP/screen"
check_grep 'with ktext loaded' '^coverage' "$TMP/screen"
finish
