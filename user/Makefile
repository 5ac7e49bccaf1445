# SPDX-License-Identifier: GPL-2.0
#
#   make                    ktextctl, with its objects under ../build/user
#   make O=DIR              DIR/ktextctl, with its objects in DIR
#   make O=DIR SANITIZE=1   the same under AddressSanitizer and UBSan
#   make STATIC=1           one static file, without the features that base/features.h lists
#   make archive            only libktextctl.a: all but main.c, for tests and fuzzers
#
# CC, CFLAGS, CPPFLAGS, LDFLAGS and V=1 are honoured. WERROR= lets warnings pass.

include flags.mk

Q := $(if $(V),,@)
say = $(if $(V)$(findstring s,$(firstword -$(MAKEFLAGS))),,@printf '  %-7s %s\n' $(1) $(2))

OBJ := $(or $(O),../build/user$(if $(SANITIZE),-sanitize)$(if $(STATIC),-static))
PROGRAM := $(OBJ)/ktextctl
COPY := $(if $(O)$(SANITIZE),,ktextctl)
ARCHIVE := $(OBJ)/libktextctl.a
SOURCES := $(sort $(filter-out main.c,$(wildcard *.c */*.c */*/*.c)))
OBJECTS := $(SOURCES:%.c=$(OBJ)/%.o)

all: $(PROGRAM) $(COPY) $(ARCHIVE)
archive: $(ARCHIVE)

# By its contents, since the last copy may be newer and of the other kind.
ktextctl: $(PROGRAM)
	$(Q)cmp -s $< $@ || cp -f $< $@

$(PROGRAM): $(OBJ)/main.o $(OBJECTS)
	$(call say,LINK,$(@F))
	$(Q)$(CC) $(KTEXT_CFLAGS) $(LDFLAGS) -o $@ $^ $(KTEXT_LIBS)

# Made afresh and appended to, since files in two folders may share a name.
$(ARCHIVE): $(OBJECTS)
	$(call say,AR,$(@F))
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(OBJ)/%.o: %.c flags.mk
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(KTEXT_CFLAGS) -MMD -MP -c -o $@ $<

$(OBJ)/export/page.o: $(wildcard export/page/page.*)

clean:
	$(Q)rm -f $(PROGRAM) $(COPY) $(ARCHIVE) $(foreach o,$(OBJ)/main.o $(OBJECTS),$(o) $(o:.o=.d))

-include $(OBJ)/main.d $(OBJECTS:.o=.d)

.PHONY: all archive clean ktextctl
.DELETE_ON_ERROR:
