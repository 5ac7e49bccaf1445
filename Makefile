# SPDX-License-Identifier: GPL-2.0
# Run "make help" for the targets.

MAKEFLAGS += --no-print-directory
Q := $(if $(V),,@)
KDIR ?= /lib/modules/$(shell uname -r)/build
VM := selftests/vm

all: module ktextctl

ktextctl:
	$(Q)$(MAKE) -C user

# Each guest kernel builds in a tree of links, so that several can coexist.
OUT = $(CURDIR)/build/$(shell $(VM)/kernel name '$(KERNEL)')
KBUILD = $(VM)/kernel make '$(KERNEL)'

define link_sources
	$(Q)$(VM)/kernel dir '$(KERNEL)' >/dev/null
	$(Q)mkdir -p $(OUT)/modules
	$(Q)find $(OUT) -xtype l -delete
	$(Q)find $(1) \( -name '*.[chS]' -o -name Kbuild \) ! -name '*.mod.c' \
		-printf '%p\n' | while read -r f; do [ -L $(OUT)/$$f ] || \
		{ mkdir -p $(OUT)/$$(dirname $$f) && ln -s $(CURDIR)/$$f $(OUT)/$$f; }; done
endef

guest-module:
	$(call link_sources,Kbuild module include)
	+$(Q)$(KBUILD) M=$(OUT) modules
	$(Q)cp -u $(OUT)/ktext.ko $(OUT)/modules/

fixtures: $(if $(wildcard Kbuild),guest-module)
	$(call link_sources,selftests/fixtures $(wildcard include))
	+$(Q)$(KBUILD) M=$(OUT)/selftests/fixtures KCPPFLAGS=-I$(OUT)/include \
		KBUILD_EXTRA_SYMBOLS=$$(ls $(OUT)/Module.symvers 2>/dev/null) modules
	$(Q)cp -u $(OUT)/selftests/fixtures/*.ko $(OUT)/modules/

ifdef KERNEL
module: guest-module
else
module:
	$(Q)test -d '$(KDIR)' || { echo "$(KDIR) is missing:" \
		"install the kernel's headers ('make deps'), or set KDIR" >&2; exit 2; }
	$(Q)$(MAKE) -C '$(KDIR)' M=$(CURDIR) modules
endif

.PHONY: all ktextctl module guest-module fixtures
