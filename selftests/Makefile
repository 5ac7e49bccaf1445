# SPDX-License-Identifier: GPL-2.0
# Builds the kselftests into a tree that the kernel's run_kselftest.sh runs.

INSTALL_PATH ?= ../build/kselftest
OBJ := ../build/selftests
DEST := $(INSTALL_PATH)/ktext
Q := $(if $(V),,@)

KSELFTEST := $(shell vm/kernel source)/tools/testing/selftests
ifneq ($(.SHELLSTATUS),0)
$(error the kselftest harness is not at hand)
endif

# The tests lie in folders by what they test, and the installed tree is flat.
SOURCES := $(wildcard */*_test.c) $(shell grep -Lx '. runs: host' */*_test.sh)
vpath %_test.c $(sort $(dir $(SOURCES)))
vpath %_test.sh $(sort $(dir $(SOURCES)))

ALL_PROGRAMS := $(sort $(notdir $(SOURCES:.c=)))
PROGRAMS ?= $(ALL_PROGRAMS)
TOOLS := $(basename $(wildcard tools/*.c))
BPF := $(shell sed -n 's|.*defined(ONLY_\(.*\))|programs/\1.o|p' programs/programs.bpf.c)
FILES := config settings $(filter-out %.c %.h %/__pycache__,$(wildcard lib/* tools/*))
RUNNER := run_kselftest.sh kselftest/runner.sh kselftest/prefix.pl kselftest/ktap_helpers.sh
LIB := $(patsubst %.c,$(OBJ)/%.o,$(wildcard lib/*.c))
PACKAGES := libnl-genl-3.0 libbpf libelf

CFLAGS ?= -O2 -g
override CFLAGS += -Wall -pthread -MMD -MP
override CPPFLAGS += -D_GNU_SOURCE= -I. -I../include/uapi -isystem $(KSELFTEST) \
	$(shell pkg-config --cflags $(PACKAGES))
override LDLIBS += -pthread -Wl,--as-needed $(shell pkg-config --libs $(PACKAGES)) -lZydis -lm

install: $(addprefix $(DEST)/,$(PROGRAMS) $(TOOLS) $(BPF) $(FILES)) \
		$(addprefix $(INSTALL_PATH)/,$(RUNNER))
	$(Q)printf 'ktext:%s\n' $(ALL_PROGRAMS) >$(INSTALL_PATH)/kselftest-list.txt

$(OBJ)/%.o: %.c
	@mkdir -p $(@D)
	$(Q)$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(addprefix $(DEST)/,$(filter-out %.sh,$(ALL_PROGRAMS)) $(TOOLS)): $(DEST)/%: $(OBJ)/%.o $(LIB)
	@mkdir -p $(@D)
	$(Q)$(CC) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(DEST)/programs/%.o: programs/programs.bpf.c
	@mkdir -p $(@D)
	$(Q)clang -O2 -g -target bpf -idirafter /usr/include/$(shell cc -print-multiarch) \
		-DONLY_$* -c -o $@ $<

$(addprefix $(DEST)/,$(filter %.sh,$(ALL_PROGRAMS)) $(FILES)): $(DEST)/%: %
	@mkdir -p $(@D)
	$(Q)cp -RT $< $@

$(addprefix $(INSTALL_PATH)/,$(RUNNER)): $(INSTALL_PATH)/%: $(KSELFTEST)/%
	$(Q)install -D $< $@

-include $(wildcard $(OBJ)/*.d $(OBJ)/*/*.d)

.PHONY: install
