#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# With IBT, calling an unexported function through a pointer is a BUG, and QEMU
# does not emulate IBT. So read the code of the two files that make such calls.
# runs: host
# suite: capture
# time: 1
set -u

objects=$KTEXT_MODULES/../module
cases=0

# Calls and jumps through a register or a retpoline. Those through memory are the
# kernel's own paravirt operations.
indirect()
{
	objdump -dr "$objects/$1.o" | grep -cE '(call|jmp) +\*%|__x86_indirect_thunk'
}

static()
{
	objdump -dr "$objects/$1.o" | grep -c 'PLT32.*__SCT__ktext_'
}

check()
{
	local name=$1

	shift
	"$@" || printf 'not '
	echo "ok $((++cases)) $name"
}

echo "1..5"
for file in imports kallsyms; do
	check "$file.c makes no indirect call" [ "$(indirect $file)" = 0 ]
	check "$file.c calls through static calls" [ "$(static $file)" -gt 0 ]
done
check "the check sees the notifier chains' indirect calls" [ "$(indirect notifier)" -gt 0 ]
