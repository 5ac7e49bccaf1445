# SPDX-License-Identifier: GPL-2.0
#
# A libFuzzer target for each parser, under AddressSanitizer and UBSan.
#
#   make check                 each for a fixed number of runs from a fixed seed
#   make check SECONDS=600     each for that long, from a random seed
#
# FUZZERS="when addr" picks targets. Inputs that fail are kept in the build folder.

CC := clang
SANITIZE := 1
CFLAGS := -O1 -gline-tables-only -fsanitize=fuzzer-no-link
CPPFLAGS := -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
WERROR :=
include ../../user/flags.mk

Q := $(if $(V),,@)
OUT := $(abspath $(or $(O),../../build/fuzz))
ARCHIVE := $(OUT)/user/libktextctl.a
FUZZERS ?= $(patsubst %_fuzz.c,%,$(sort $(wildcard *_fuzz.c)))
PROGRAMS := $(FUZZERS:%=$(OUT)/%_fuzz)

all: $(PROGRAMS) $(OUT)/seeds

check: all
	$(Q)./run $(OUT) $(or $(SECONDS),0) $(FUZZERS)

$(ARCHIVE): FORCE
	$(Q)$(MAKE) -s -C ../../user archive O=$(OUT)/user SANITIZE=1 CC=$(CC) WERROR= \
		CFLAGS='$(CFLAGS)' CPPFLAGS='$(CPPFLAGS)'

$(OUT)/%_fuzz: %_fuzz.c $(wildcard *.h) $(ARCHIVE)
	$(Q)$(CC) $(KTEXT_CFLAGS) -fsanitize=fuzzer -o $@ $< $(ARCHIVE) $(KTEXT_LIBS)

$(OUT)/seeds: seeds.c $(ARCHIVE)
	$(Q)$(CC) $(KTEXT_CFLAGS) -o $@ $^ $(KTEXT_LIBS)

.PHONY: all check FORCE
.DELETE_ON_ERROR:
