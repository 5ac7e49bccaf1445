// SPDX-License-Identifier: GPL-2.0
/*
 * attach OBJECT PIN [PROGRAM-PIN FUNCTION]
 * Attaches the one program of a BPF object, and pins its link. With the last two arguments, it
 * takes the place of that function in a pinned program, which bpftool cannot do.
 */
#include <stdio.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

int main(int argc, char **argv)
{
	struct bpf_object *object = argc == 3 || argc == 5 ? bpf_object__open(argv[1]) : NULL;
	struct bpf_program *program = object ? bpf_object__next_program(object, NULL) : NULL;
	struct bpf_link *link;

	if (!program) {
		fputs("usage: attach OBJECT PIN [PROGRAM-PIN FUNCTION]\n", stderr);
		return 2;
	}
	if (argc == 5 && bpf_program__set_attach_target(program, bpf_obj_get(argv[3]), argv[4]))
		return 1;
	if (bpf_object__load(object))
		return 1;
	link = bpf_program__attach(program);
	return !link || bpf_link__pin(link, argv[2]);
}
