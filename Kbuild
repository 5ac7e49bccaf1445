# SPDX-License-Identifier: GPL-2.0

obj-m := ktext.o

ktext-y := $(addprefix module/, \
	main.o compat.o kallsyms.o imports.o memory.o hooks.o proof.o trampoline.o \
	poke.o notifier.o recorder.o stack.o task.o operation.o \
	cause/cause.o cause/static_key.o cause/static_call.o cause/ftrace.o \
	cause/kprobe.o cause/bpf.o cause/bpf_discover.o cause/module.o \
	region.o mapping.o discover.o text.o table.o symbols.o sites.o \
	record.o buffer.o ring.o image.o wakeup.o netlink.o crash.o)

ccflags-y := -I$(src)/include -I$(src)/module

# The function tracer would otherwise trace the hooks that watch it start.
ccflags-remove-y := $(CC_FLAGS_FTRACE)
