// SPDX-License-Identifier: GPL-2.0
/* The workloads that compile BPF. The programs are too short to need a compiler. */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/if_link.h>
#include <linux/seccomp.h>
#include <net/if.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "system.h"
#include "workload.h"

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define MOVE(reg, value)                                                              \
	{                                                                             \
		.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = (reg), .imm = (value) \
	}
#define EXIT                               \
	{                                  \
		.code = BPF_JMP | BPF_EXIT \
	}

static void release(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

int workload_filter(bool on)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0x6b, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, 0x6b747874),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog program = { LENGTH(code), code };
	static int fd = -1;

	release(&fd);
	if (!on)
		return 0;
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)))
		return -errno;
	return 0;
}

/* A filter goes only with its task, so a child takes it and waits to be hung up on. */
static void __attribute__((noreturn)) hold_seccomp(int fd)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0x6b747874, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { LENGTH(code), code };
	int err = prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) ? -errno : 0;

	/* The parent's other descriptors keep other workloads on. */
	dup2(fd, 0);
	close_range(1, ~0U, 0);
	_exit(write(0, &err, sizeof(err)) < 0 || read(0, &err, sizeof(err)) < 0);
}

int workload_seccomp(bool on)
{
	static int fd = -1;
	static pid_t child;
	int pair[2], err;

	if (fd >= 0) {
		shutdown(fd, SHUT_RDWR);
		release(&fd);
		child_wait(child);
	}
	if (!on)
		return 0;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair))
		return -errno;
	child = fork();
	if (!child)
		hold_seccomp(pair[1]);
	close(pair[1]);
	if (child < 0) {
		close(pair[0]);
		return -EAGAIN;
	}
	fd = pair[0];
	return recv(fd, &err, sizeof(err), MSG_WAITALL) == sizeof(err) ? err : -EIO;
}

bool fentry_available(void)
{
	return file_exists("/sys/kernel/btf/vmlinux");
}

int fentry_attach(const char *function)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FENTRY);
	struct bpf_insn code[] = { MOVE(BPF_REG_0, 0), EXIT };
	static struct btf *btf;
	int program, link, id;

	if (!fentry_available())
		return -EOPNOTSUPP;
	btf = btf ?: btf__parse_raw("/sys/kernel/btf/vmlinux");
	if (!btf)
		return -errno;
	id = btf__find_by_name_kind(btf, function, BTF_KIND_FUNC);
	if (id < 0)
		return id;
	options.attach_btf_id = id;
	program = bpf_prog_load(BPF_PROG_TYPE_TRACING, "ktext_fentry", "GPL", code, LENGTH(code),
				&options);
	if (program < 0)
		return program;
	link = bpf_raw_tracepoint_open(NULL, program);
	close(program);
	return link;
}

int workload_fentry(bool on)
{
	static int link = -1;

	release(&link);
	if (!on)
		return 0;
	link = fentry_attach("bpf_fentry_test1");
	return link < 0 ? link : 0;
}

int workload_xdp(bool on)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .flags = XDP_FLAGS_SKB_MODE);
	struct bpf_insn code[] = { MOVE(BPF_REG_0, XDP_PASS), EXIT };
	static int link = -1;
	int program;

	release(&link);
	if (!on)
		return 0;
	program = bpf_prog_load(BPF_PROG_TYPE_XDP, "ktext_xdp", "GPL", code, LENGTH(code), NULL);
	if (program < 0)
		return program;
	link = bpf_link_create(program, if_nametoindex("lo"), BPF_XDP, &options);
	close(program);
	return link < 0 ? link : 0;
}

/* With a constant index the tail call is a direct jump, which each update of @map patches. */
static int load_caller(int map)
{
	struct bpf_insn code[] = {
		{ BPF_LD | BPF_DW | BPF_IMM, BPF_REG_2, BPF_PSEUDO_MAP_FD, 0, map },
		{},
		MOVE(BPF_REG_3, 0),
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_tail_call },
		MOVE(BPF_REG_0, 0),
		EXIT,
	};

	return bpf_prog_load(BPF_PROG_TYPE_SOCKET_FILTER, "ktext_caller", "GPL", code, LENGTH(code),
			     NULL);
}

int workload_tailcall(bool on)
{
	struct bpf_insn code[] = { MOVE(BPF_REG_0, 1), EXIT };
	static int map = -1, caller = -1;
	int callee, err, index = 0;

	if (map >= 0)
		bpf_map_delete_elem(map, &index);
	release(&caller);
	release(&map);
	if (!on)
		return 0;
	map = bpf_map_create(BPF_MAP_TYPE_PROG_ARRAY, "ktext_calls", sizeof(index), sizeof(callee),
			     1, NULL);
	if (map < 0)
		return map;
	caller = load_caller(map);
	if (caller < 0)
		return caller;
	callee = bpf_prog_load(BPF_PROG_TYPE_SOCKET_FILTER, "ktext_callee", "GPL", code,
			       LENGTH(code), NULL);
	if (callee < 0)
		return callee;
	err = bpf_map_update_elem(map, &index, &callee, BPF_ANY);
	close(callee);
	return err;
}
