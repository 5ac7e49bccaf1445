#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# With IBT, calling an unexported function through a pointer is a BUG, and QEMU
# does not emulate IBT. So read the code of the two files that make such calls.
# runs: host
# suite: capture
# arch: amd64
# time: 1
. selftests/lib/ktap.sh

# disassemble NAME: the code of NAME.c, wherever that is under module/, goes to $OUT.
# The search is among the sources, because the build tree keeps the objects of moved files.
disassemble()
{
	local sources

	mapfile -t sources < <(find module -name "$1.c")
	((${#sources[@]} == 1)) || die "module/ has ${#sources[@]} files called $1.c, not one"
	objdump -dr "$KTEXT_MODULES/../${sources[0]%.c}.o" >"$OUT" || die "disassembling $1.o"
}

# Calls and jumps through a register or a retpoline. Those through memory are the
# kernel's own paravirt operations.
INDIRECT='(call|jmp) +\*%|__x86_indirect_thunk'

for file in imports kallsyms; do
	disassemble $file
	check_not "$file.c makes no indirect call" grep -E "$INDIRECT" "$OUT"
	check_grep "$file.c calls through static calls" 'PLT32.*__SCT__ktext_'
done
# The rest of the module calls its own functions and its subscribers through pointers.
objdump -dr "$KTEXT_MODULES/ktext.ko" >"$OUT" || die 'disassembling ktext.ko'
check_grep 'the same search finds the indirect calls of other files' "$INDIRECT"
finish
