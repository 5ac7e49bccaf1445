/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests must know of the architecture that they are built for. */
#ifndef SELFTESTS_ARCH_H
#define SELFTESTS_ARCH_H

#ifdef __aarch64__
#define HAS_STATIC_CALLS 0
#define HAS_KPROBES_ON_FTRACE 0
#define ROUNDS_PER_BATCH 1
#define SYSCALL_PREFIX "__arm64_sys_"
#define SYSCALL_ENTRY "do_el0_svc"
#define WRITE_TAP "__set_fixmap"
#define WRITE_TAPS_STEM WRITE_TAP
#define WIPE_TAP "bpf_arch_text_invalidate"
#define BPF_TARGET_TAP WRITE_TAP
#define SYNC_TAP "kick_all_cpus_sync"
#define CALL_INTERRUPTS "IPI1:"
#define SPIN_HINT ""
#define LOWEST_TEXT 0xfff0000000000000ULL
#else
#define HAS_STATIC_CALLS 1
#define HAS_KPROBES_ON_FTRACE 1
#define ROUNDS_PER_BATCH 3
#define SYSCALL_PREFIX "__x64_sys_"
#define SYSCALL_ENTRY "do_syscall_64"
#define WRITE_TAP "__text_poke"
#define WRITE_TAPS_STEM "text_poke"
#define WIPE_TAP "text_poke_set"
#define BPF_TARGET_TAP "__jump_label_update"
#define SYNC_TAP "do_sync_core"
#define CALL_INTERRUPTS "CAL:"
#define SPIN_HINT "pause"
#define LOWEST_TEXT 0xffffffff80000000ULL
#endif

#endif
