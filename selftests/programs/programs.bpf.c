// SPDX-License-Identifier: GPL-2.0
/* BPF programs, most of which do nothing. The Makefile builds an object for each ONLY_ name. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

/* The type of the context matters only to freplace, which compares it with its host's. */
#define PROGRAM(section, name) SEC(section) int name(struct __sk_buff *ctx)

const char gpl[] SEC("license") = "GPL";

#if defined(ONLY_first)
PROGRAM("fentry/vfs_mknod", first)
{
	return 0;
}
#elif defined(ONLY_second)
PROGRAM("fentry/vfs_mknod", second_with_a_rather_long_name)
{
	return 0;
}
#elif defined(ONLY_spinning)
static long spin(__u32 round, __u64 *end)
{
	return bpf_ktime_get_ns() > *end;
}

static long spin_again(__u32 round, __u64 *end)
{
	__u64 copy = *end;

	bpf_loop(1 << 23, spin, &copy, 0);
	return spin(round, end);
}

/* It takes long enough for the watchdog or RCU to report a stall. */
PROGRAM("fentry/vfs_mknod", spinning)
{
	__u64 end = bpf_ktime_get_ns() + 27000000000;

	bpf_loop(1 << 23, spin_again, &end, 0);
	return 0;
}
#elif defined(ONLY_leaving)
PROGRAM("fexit/vfs_mknod", leaving)
{
	return 0;
}
#elif defined(ONLY_patched)
PROGRAM("fentry/cmdline_proc_show", beside_a_patch)
{
	return 0;
}
#elif defined(ONLY_modify)
PROGRAM("fmod_ret/security_path_chroot", modify)
{
	return 0;
}
#elif defined(ONLY_lsm)
PROGRAM("lsm/path_chroot", guard)
{
	return 0;
}
#elif defined(ONLY_multi)
PROGRAM("kprobe.multi/vfs_mk*", wildcard)
{
	return 0;
}
#elif defined(ONLY_multi_exit)
PROGRAM("kretprobe.multi/vfs_mk*", wildcard_exit)
{
	return 0;
}
#elif defined(ONLY_kprobe)
PROGRAM("kprobe/vfs_mknod", through_perf)
{
	return 0;
}
#elif defined(ONLY_raw)
PROGRAM("raw_tp/task_rename", raw_rename)
{
	return 0;
}
#elif defined(ONLY_event)
PROGRAM("tp/task/task_rename", event_rename)
{
	return 0;
}
#elif defined(ONLY_each_op)
PROGRAM("tp/ktext/op", each_op)
{
	__u64 stack[16];

	return bpf_get_stack(ctx, stack, sizeof(stack), 0) > 0;
}
#elif defined(ONLY_each_change)
PROGRAM("tp/ktext/change", each_change)
{
	return bpf_printk("%pS", bpf_get_current_task()) > 0;
}
#elif defined(ONLY_syscall)
PROGRAM("tp/syscalls/sys_enter_chroot", on_chroot)
{
	return 0;
}
#elif defined(ONLY_cgroup)
PROGRAM("cgroup/sysctl", on_sysctl)
{
	return 1;
}
#elif defined(ONLY_uprobe)
PROGRAM("uprobe//bin/bash:execute_command", on_command)
{
	return 0;
}
#elif defined(ONLY_iterator)
PROGRAM("iter/task", each_task)
{
	return 0;
}
#elif defined(ONLY_host)
PROGRAM("socket", host_with_a_rather_long_name)
{
	return 0;
}
#elif defined(ONLY_guest)
PROGRAM("freplace", guest)
{
	return 0;
}
#elif defined(ONLY_congestion)
struct tcp_congestion_ops {
	int (*ssthresh)(struct __sk_buff *ctx);
	int (*cong_avoid)(struct __sk_buff *ctx);
	int (*undo_cwnd)(struct __sk_buff *ctx);
	char name[16];
};

PROGRAM("struct_ops/a", threshold)
{
	return 0;
}

PROGRAM("struct_ops/b", avoid)
{
	return 0;
}

PROGRAM("struct_ops/c", undo)
{
	return 0;
}

SEC(".struct_ops") struct tcp_congestion_ops tiny = { threshold, avoid, undo, "tiny" };
#endif
