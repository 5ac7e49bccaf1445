// SPDX-License-Identifier: GPL-2.0
/*
 * Generated code for the frame test to step through. Loads BPF programs of each
 * shape, runs COMMAND, and then runs each program. getsockname() and listen() go
 * through BPF trampolines, shutdown() and bind() through whatever the caller has
 * hooked them with, and getsid() marks the end.
 */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <err.h>
#include <linux/filter.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "lib/arch.h"
#include "lib/system.h"

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

#define INSN(...) ((struct bpf_insn){ __VA_ARGS__ })
#define ALU(op, dst, imm) INSN(BPF_ALU64 | BPF_##op | BPF_K, dst, 0, 0, imm)
#define ALU_REG(op, dst, src) INSN(BPF_ALU64 | BPF_##op | BPF_X, dst, src, 0, 0)
#define STORE(offset, src) INSN(BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, src, offset, 0)
#define LOAD(dst, offset) INSN(BPF_LDX | BPF_MEM | BPF_DW, dst, BPF_REG_10, offset, 0)
#define LOAD_LENGTH(dst) INSN(BPF_LDX | BPF_MEM | BPF_W, dst, 1, offsetof(struct __sk_buff, len), 0)
#define JUMP_IF(op, dst, imm, by) INSN(BPF_JMP | BPF_##op | BPF_K, dst, 0, by, imm)
#define HELPER(name) INSN(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_##name)
#define CALL(by) INSN(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, by)
/* It takes two slots: follow it with MAP_END. */
#define MAP(dst, fd) INSN(BPF_LD | BPF_DW | BPF_IMM, dst, BPF_PSEUDO_MAP_FD, 0, fd)
#define MAP_END INSN()
#define EXIT INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0)

static int must(int result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

#define load(name, code)                                                                        \
	must(bpf_prog_load(BPF_PROG_TYPE_SOCKET_FILTER, name, "GPL", code, LENGTH(code), NULL), \
	     name)

/* Saves four registers, loops, divides (which pushes), calls, and has two exits. */
static int load_busy(void)
{
	const struct bpf_insn code[] = {
		LOAD_LENGTH(6),
		ALU(MOV, 7, 0),
		ALU(MOV, 8, 1000),
		ALU(MOV, 9, 3),
		STORE(-400, 6),
		ALU_REG(DIV, 8, 9),
		ALU(ADD, 7, 1),
		JUMP_IF(JLT, 7, 3, -3),
		HELPER(get_numa_node_id),
		LOAD(1, -400),
		CALL(4),
		JUMP_IF(JGT, 6, 100, 1),
		EXIT,
		ALU(MOV, 0, 1),
		EXIT,
		/* A subprogram. The constant looks like "leave; ret". */
		ALU_REG(MOV, 6, 1),
		STORE(-16, 6),
		ALU(MOV, 0, 0xc3c9),
		ALU_REG(LSH, 0, 6),
		EXIT,
	};

	return load("frames_busy", code);
}

/* Slot 1 is empty, so that call falls through. Slot 0's is a patched jump. */
static int load_direct(int map)
{
	const struct bpf_insn code[] = {
		ALU_REG(MOV, 6, 1), STORE(-24, 6),	MAP(2, map), MAP_END, ALU(MOV, 3, 1),
		HELPER(tail_call),  ALU_REG(MOV, 1, 6), MAP(2, map), MAP_END, ALU(MOV, 3, 0),
		HELPER(tail_call),  ALU(MOV, 0, 0),	EXIT,
	};

	return load("frames_direct", code);
}

/* The packet's length picks the slot: 2 or the empty 3. */
static int load_indirect(int map)
{
	const struct bpf_insn code[] = {
		LOAD_LENGTH(7), STORE(-8, 7), ALU_REG(MOV, 3, 7), ALU(AND, 3, 1), ALU(ADD, 3, 2),
		MAP(2, map),	MAP_END,      HELPER(tail_call),  ALU(MOV, 0, 0), EXIT,
	};

	return load("frames_indirect", code);
}

static int load_leaf(void)
{
	const struct bpf_insn code[] = { ALU(MOV, 0, 2), EXIT };

	return load("frames_leaf", code);
}

static void trace(const struct btf *btf, const char *function, enum bpf_attach_type type)
{
	const struct bpf_insn code[] = { ALU(MOV, 0, 0), EXIT };
	struct bpf_prog_load_opts options = { sizeof(options), .expected_attach_type = type };
	int program;

	options.attach_btf_id = must(btf__find_by_name_kind(btf, function, BTF_KIND_FUNC),
				     function);
	program = bpf_prog_load(BPF_PROG_TYPE_TRACING, "frames_trace", "GPL", code, LENGTH(code),
				&options);
	must(bpf_raw_tracepoint_open(NULL, must(program, function)), function);
}

static void filter(int fd)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 0),
		BPF_STMT(BPF_ST, 3),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, 100),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog program = { LENGTH(code), code };

	must(setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)), "filter");
}

static void run(int program, unsigned int size)
{
	static const char packet[256];
	struct bpf_test_run_opts options = { sizeof(options), .data_in = packet,
					     .data_size_in = size };

	must(bpf_prog_test_run_opts(program, &options), "running a program");
}

int main(int argc, char **argv)
{
	int map = must(bpf_map_create(BPF_MAP_TYPE_PROG_ARRAY, "frames", 4, 4, 4, NULL), "map");
	int direct = load_direct(map), indirect = load_indirect(map);
	int busy = load_busy(), leaf = load_leaf(), sockets[2];
	struct btf *btf = btf__load_vmlinux_btf();

	if (argc < 2)
		errx(2, "usage: frames COMMAND [ARG]...");
	if (!btf)
		err(1, "the kernel's BTF");
	must(bpf_map_update_elem(map, &(int){ 0 }, &indirect, BPF_ANY), "slot 0");
	must(bpf_map_update_elem(map, &(int){ 2 }, &leaf, BPF_ANY), "slot 2");
	trace(btf, SYSCALL_PREFIX "getsockname", BPF_TRACE_FENTRY);
	trace(btf, SYSCALL_PREFIX "listen", BPF_TRACE_FEXIT);
	must(socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets), "socketpair");
	filter(sockets[0]);

	if (program_run((const char *const *)argv + 1))
		return 1;

	run(busy, 64);
	run(busy, 200);
	run(direct, 64);
	run(direct, 65);
	must(send(sockets[1], "\0", 1, 0), "send");
	must(send(sockets[1], "\1", 1, 0), "send");
	syscall(SYS_getsockname, -1, NULL, NULL);
	syscall(SYS_listen, -1, 0);
	syscall(SYS_shutdown, -1, 0);
	syscall(SYS_bind, -1, NULL, 0);
	syscall(SYS_getsid, 0);
	return 0;
}
