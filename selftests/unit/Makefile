# SPDX-License-Identifier: GPL-2.0
#
# "make check" runs the tests that need no guest, under AddressSanitizer and UBSan.
# Each folder here tests the folder of user/ with the same name, and holds:
#
#   NAME_test.c    a cmocka program, linked with libktextctl.a and with what it
#                  needs of the other C files in these folders
#   NAME_test.sh   a script that prints TAP and exits non-zero on failure
#   NAME_tool.c    a helper for scripts, linked like a test
#
# All run in this folder, with the sanitized ktextctl ($KTEXTCTL) and the tools on
# PATH, and an empty $TMPDIR. UNITS="json when" picks tests by NAME.

SANITIZE := 1
include ../../user/flags.mk

Q := $(if $(V),,@)
OUT := $(abspath $(or $(O),../../build/unit))
ARCHIVE := $(OUT)/user/libktextctl.a

pick = $(wildcard $(foreach name,$(or $(UNITS),*),*/$(name)_test.$(1)))
built = $(patsubst %.c,$(OUT)/%$(2),$(notdir $(1)))
PROGRAMS := $(call built,$(sort $(call pick,c)))
SCRIPTS := $(sort $(call pick,sh))
TOOLS := $(call built,$(wildcard */*_tool.c))
SUPPORT := $(call built,$(filter-out %_test.c %_tool.c,$(wildcard */*.c)),.o)

vpath %.c $(wildcard */)

all: $(PROGRAMS) $(if $(SCRIPTS),$(ARCHIVE) $(TOOLS))

check: all
	$(Q)PATH="$(OUT)/user:$(OUT):$$PATH" KTEXTCTL=$(OUT)/user/ktextctl \
		./run $(PROGRAMS) $(addprefix ./,$(SCRIPTS))

$(ARCHIVE): FORCE
	$(Q)$(MAKE) -s -C ../../user O=$(OUT)/user SANITIZE=1

$(OUT)/%.o: %.c
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(KTEXT_CFLAGS) -I. -MMD -MP -c -o $@ $<

$(OUT)/support.a: $(SUPPORT)
	$(Q)mkdir -p $(@D) && rm -f $@ && $(AR) qcs $@ $^

$(PROGRAMS) $(TOOLS): %: %.o $(OUT)/support.a $(ARCHIVE)
	$(Q)$(CC) $(KTEXT_CFLAGS) $(LDFLAGS) -o $@ $^ $(KTEXT_LIBS) -lcmocka

clean:
	$(Q)rm -rf $(OUT)

-include $(wildcard $(OUT)/*.d)

.PHONY: all check clean FORCE
.DELETE_ON_ERROR:
