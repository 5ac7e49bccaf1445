# SPDX-License-Identifier: GPL-2.0
# The programs behind ./run, which builds them.

include ../../user/flags.mk

Q := $(if $(V),,@)
OUT := ../../build/bench
ARCHIVE := ../../build/user/libktextctl.a
LIB := ../lib/system.c ../lib/kallsyms.c $(wildcard ../lib/workload*.c)

all: $(OUT)/guest $(OUT)/synth $(OUT)/filters

$(ARCHIVE): FORCE
	$(Q)$(MAKE) -s -C ../../user

$(OUT)/synth: synth.c $(ARCHIVE)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(KTEXT_CFLAGS) -o $@ $^ $(KTEXT_LIBS)

$(OUT)/guest: guest.c $(LIB)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -O2 -Wall -D_GNU_SOURCE -I.. -I../../include/uapi $(LDFLAGS) -o $@ $^ -pthread -lbpf

$(OUT)/filters: ../tools/filters.c
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -O2 -Wall -o $@ $^ -pthread

.PHONY: all FORCE
