# SPDX-License-Identifier: GPL-2.0

obj-m := ktext.o

# Every source file in these folders is part of the module.
folders := cpu cpu/$(SRCARCH) kernel log track attach cause writes writes/$(SRCARCH) serve
sources := $(sort $(wildcard $(folders:%=$(src)/module/%/*.c)))
ifndef CONFIG_HAVE_STATIC_CALL_INLINE
sources := $(filter-out %/static_call.c,$(sources))
endif
ktext-y := module/main.o $(sources:$(src)/%.c=%.o)

ccflags-y := -I$(src)/include -I$(src)/module
include $(src)/module/kernel/Kbuild

# The function tracer would otherwise trace the taps that watch it start.
ccflags-remove-y := $(CC_FLAGS_FTRACE)
