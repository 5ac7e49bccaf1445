// SPDX-License-Identifier: GPL-2.0
/*
 * links KIND PIN
 * Attaches a program that does nothing through a link that libbpf is too old for, or needs an
 * object for, and pins that link. It exits with 4 if the kernel has no such link.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bpf/bpf.h>

#define LOOPBACK 1

/* The start of the attributes of BPF_LINK_CREATE. */
struct request {
	__u32 program, target, attach_type, flags;
	__u32 family, hook, priority;
};

/* The numbers are those of linux/bpf.h in Linux 6.6. */
static const struct kind {
	const char *name;
	int program_type, result;
	struct request request;
} kinds[] = {
	{ "xdp", BPF_PROG_TYPE_XDP, XDP_PASS, { 0, LOOPBACK, BPF_XDP } },
	{ "tc", BPF_PROG_TYPE_SCHED_CLS, -1, { 0, LOOPBACK, 46 } },
	{ "netfilter", 32, 1, { 0, 0, 45, 0, 2, 1, 10 } },
	{ "cgroup", BPF_PROG_TYPE_CGROUP_SYSCTL, 1, { 0, 0, BPF_CGROUP_SYSCTL } },
};

static int attach(const struct kind *kind, const char *pin)
{
	const struct bpf_insn code[] = { { BPF_ALU64 | BPF_MOV | BPF_K, .imm = kind->result },
					 { BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = kind->request.attach_type);
	struct request request = kind->request;
	long link;

	request.program = bpf_prog_load(kind->program_type, kind->name, "GPL", code, 2, &options);
	if (kind->program_type == BPF_PROG_TYPE_CGROUP_SYSCTL)
		request.target = open("/sys/fs/cgroup", O_RDONLY);
	link = syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
	if (link < 0)
		return errno == EINVAL || errno == EBADF || errno == E2BIG ? 4 : 1;
	return !!bpf_obj_pin((int)link, pin);
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 3 && i < sizeof(kinds) / sizeof(*kinds); i++)
		if (!strcmp(argv[1], kinds[i].name))
			return attach(&kinds[i], argv[2]);
	fputs("usage: links xdp|tc|netfilter|cgroup PIN\n", stderr);
	return 2;
}
