#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The module compiles without a warning for each way to configure a kernel, or else names what it
# needs. No kernel is linked, so a symbol that one would not export goes unnoticed.
# runs: host
# suite: long
# kernels: debug
# time: 500
. selftests/lib/ktap.sh

source=$(selftests/vm/kernel tree) || die "fetching Linux's source"
work=$(mktemp -d "$PWD/build/configs-test.XXXXXX")
defer "rm -r '$work'"
mkdir "$work"/{kernel,ktext}
cp -R Kbuild include module "$work/ktext"

kbuild()
{
	MAKEFLAGS='' make -s -j"$(nproc)" -C "$source" O="$work/kernel" LLVM=-19 "$@"
}

# An option is NAME, to set it, or !NAME.
config_lines()
{
	printf '%s\n' "$@" | sed -E 's/^!(.*)/# CONFIG_\1 is not set/; t; s/.*/CONFIG_&=y/'
}

# compile OPTION...: on top of those in $base. Kconfig drops in silence what it cannot have.
compile()
{
	local option

	# shellcheck disable=SC2086 # it is a list
	config_lines $base "$@" >"$work/wanted"
	kbuild KCONFIG_ALLCONFIG="$work/wanted" allnoconfig || return 1
	for option; do
		if [[ $option == !* ]]; then
			! grep -x "CONFIG_${option#!}=y" "$work/kernel/.config"
		else
			grep -qx "CONFIG_$option=y" "$work/kernel/.config"
		fi || { echo "$option did not take"; return 1; }
	done
	kbuild modules_prepare || return 1
	kbuild M="$work/ktext" KCFLAGS=-Werror ktext.o
}

builds()
{
	check_status "it builds with $*" 0 compile "$@"
}

# refused NEED OPTION...
refused()
{
	check_status "it stops with ${*:2}" 2 compile "${@:2}"
	check "and first says that it is about $1" grep -q "ktext .*CONFIG_$1" <(grep -m1 error: "$ERR")
}

least='64BIT EXPERT MODULES DEBUG_KERNEL KALLSYMS KALLSYMS_ALL FTRACE FUNCTION_TRACER DYNAMIC_FTRACE
	KPROBES JUMP_LABEL NET UNWINDER_ORC'
usual="$least SMP MULTIUSER PRINTK BUG SYSFS PROC_FS CPU_MITIGATIONS MITIGATION_RETPOLINE
	MITIGATION_RETHUNK $(sed -n '/DEBUG_INFO/d; s/^CONFIG_\(.*\)=y/\1/p' selftests/config)"

base=$least
builds !SMP !BUG !PRINTK !SYSFS !MODULE_UNLOAD !BPF_SYSCALL !BPF_JIT !CGROUPS !DEBUG_FS !SECCOMP \
	!FUNCTION_GRAPH_TRACER !DYNAMIC_DEBUG
builds SMP BPF_JIT !BPF_SYSCALL
builds BPF_SYSCALL !BPF_JIT !BPF_EVENTS
refused DYNAMIC_FTRACE !DYNAMIC_FTRACE
refused FUNCTION_TRACER !FUNCTION_TRACER
refused KPROBES !KPROBES
refused KALLSYMS_ALL !KALLSYMS_ALL
refused JUMP_LABEL !JUMP_LABEL
refused NET !NET
refused UNWINDER_ORC !UNWINDER_ORC UNWINDER_GUESS

base=$usual
builds !SMP !NO_HZ_FULL
builds !LIVEPATCH !FPROBE !FTRACE_SYSCALLS !CGROUP_BPF !PREEMPT_DYNAMIC CC_OPTIMIZE_FOR_SIZE
# Distributions.
builds MAXSMP NUMA CPUSETS MODVERSIONS X86_KERNEL_IBT CPU_SUP_INTEL MITIGATION_CALL_DEPTH_TRACKING \
	MITIGATION_ITS MITIGATION_SLS SECURITY SECURITY_LOCKDOWN_LSM BPF_LSM BPF_JIT_ALWAYS_ON
builds PREEMPT_RT !UNWINDER_ORC UNWINDER_FRAME_POINTER
# Hardened kernels.
builds RANDSTRUCT_FULL FORTIFY_SOURCE HARDENED_USERCOPY INIT_STACK_ALL_ZERO ZERO_CALL_USED_REGS \
	LIST_HARDENED STACKPROTECTOR STACKPROTECTOR_STRONG !PROC_KCORE
builds LTO_CLANG_THIN CFI_CLANG X86_KERNEL_IBT TRIM_UNUSED_KSYMS !LIVEPATCH
# Fuzzers.
builds KCOV KCOV_INSTRUMENT_ALL KCOV_ENABLE_COMPARISONS KASAN KASAN_INLINE UBSAN PROVE_LOCKING \
	DEBUG_VIRTUAL DEBUG_OBJECTS
builds KCSAN
builds KMSAN

echo 'static int unused_on_purpose;' >>"$work/ktext/module/main.c"
check_status 'a planted warning is found' 2 compile KMSAN
finish
