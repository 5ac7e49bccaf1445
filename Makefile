# SPDX-License-Identifier: GPL-2.0

MAKEFLAGS += --no-print-directory
Q := $(if $(V),,@)
JOBS := -j$(shell nproc)
DEPS := user/packaging/deps
SUITE := python3 -B selftests/vm/suite/main.py
ALL_KERNELS := 6.12 6.1 7.2 7 rt debug calldepth its arm64 arm64-7 arm64-16k

# Kbuild and the recipes below put this folder's path into commands as it is.
ANYWHERE := help ktextctl deps install uninstall deb clean distclean
ifneq ($(filter-out $(ANYWHERE),$(or $(MAKECMDGOALS),all)),)
ifneq ($(shell pwd -P | LC_ALL=C tr -d 'A-Za-z0-9/._+@~,\n\200-\377-' | wc -c),0)
$(error the path "$(CURDIR)" holds a space or a character that the shell or kbuild \
	would misread: move the checkout to a path of letters, digits and / . _ + @ ~ , -)
endif
endif

# A guest boots the tree in KDIR, unless that is only a kernel's headers.
GUEST_KERNEL := $(or $(KERNEL),$(if $(wildcard $(KDIR)/arch/x86/boot/bzImage \
	$(KDIR)/arch/arm64/boot/Image),$(KDIR)))
ifeq ($(and $(KDIR),$(filter demo vm test test-all bench guest,$(MAKECMDGOALS)),y)$(GUEST_KERNEL),y)
$(warning KDIR has no bzImage or Image to boot, so guests run the default kernel)
endif
KDIR ?= /lib/modules/$(shell uname -r)/build
GUEST := selftests/vm/run --kernel '$(GUEST_KERNEL)'
FOREIGN = $(shell selftests/vm/kernel foreign '$(GUEST_KERNEL)')
GUEST_DEPS = $(if $(filter debug,$(KERNEL)),debug) $(if $(FOREIGN),cross)

all: ktextctl module

define HELP
make                     ktext.ko for the running kernel (or KDIR=DIR), and user/ktextctl
make module | ktextctl   one of the two; with STATIC=1, ktextctl is one small static file
make deps                install the packages that they need
make install             honours PREFIX and DESTDIR; so does uninstall
make deb                 the ktextctl and ktext-dkms packages, in build/deb

make demo                watch real changes in a guest
make vm                  a shell in that guest
make test                the tests, or only TESTS="name ..."
make test-all            every test, on the kernels where it matters; or only KERNEL's part
  SUITEFLAGS=--dry-run makes these two print their plan and its time instead.
make bench               the benchmarks
make guest               only build what a guest needs
  KERNEL= picks the kernel for these and for module: a build tree, host, or one of
  $(ALL_KERNELS).

make lint | format       all files, or only FILES="..."
make clean               remove what was built; distclean removes the downloads too
endef

help:
	@:$(info $(HELP))

ktextctl:
ifdef STATIC
	$(Q)libs=$$(selftests/vm/static-libs) && LIBRARY_PATH=$$libs:$$LIBRARY_PATH $(MAKE) -C user
else
	$(Q)$(MAKE) -C user
endif

ifdef KERNEL
module: guest-module
else
module:
	$(Q)test -d '$(KDIR)' || { echo "$(KDIR) is missing:" \
		"install the kernel's headers ('make deps'), or set KDIR" >&2; exit 2; }
	$(Q)toolchain=$$(user/packaging/toolchain '$(KDIR)') && \
		$(MAKE) -C '$(KDIR)' $$toolchain M=$(CURDIR) modules
endif

deps:
	$(Q)$(DEPS) build install $(if $(wildcard $(KDIR)),,headers)

deps-guest:
	$(Q)$(DEPS) build guest $(GUEST_DEPS)

deps-test:
	$(Q)$(DEPS) build guest test install deb $(GUEST_DEPS)

# Under sudo, the build runs as the user who owns it, who can then still clean it.
OWNER = $(shell [ $$(id -u) != 0 ] || stat -c '--reuid %u --regid %g' $(or $(wildcard build),.))

install:
	$(Q)$(if $(OWNER),setpriv $(OWNER) --keep-groups) $(MAKE) ktextctl
	$(Q)$(MAKE) -f user/packaging/Makefile $@

uninstall deb:
	$(Q)$(MAKE) -f user/packaging/Makefile $@

# Each guest kernel builds in a tree of links, so that several can coexist.
OUT = $(CURDIR)/build/$(shell selftests/vm/kernel name '$(GUEST_KERNEL)')
KBUILD = selftests/vm/kernel make '$(GUEST_KERNEL)'

define link_sources
	$(Q)selftests/vm/kernel dir '$(GUEST_KERNEL)' >/dev/null
	$(Q)mkdir -p $(OUT)/modules
	$(Q)find $(OUT) -xtype l -delete
	$(Q)find $(1) \( -name '*.[chS]' -o -name Kbuild \) ! -name '*.mod.c' -print0 | \
		(cd $(OUT) && xargs -0 -I{} sh -c \
		'[ -L "$$1" ] || { mkdir -p "$$(dirname "$$1")" && ln -s "$$0/$$1" "$$1"; }' $(CURDIR) {})
endef

guest-module:
	$(call link_sources,Kbuild module include)
	+$(Q)$(KBUILD) M=$(OUT) modules
	$(Q)cp -u $(OUT)/ktext.ko $(OUT)/modules/

fixtures: guest-module
	$(call link_sources,selftests/fixtures)
	+$(Q)$(KBUILD) M=$(OUT)/selftests/fixtures KCPPFLAGS=-I$(OUT)/include \
		KBUILD_EXTRA_SYMBOLS=$(OUT)/Module.symvers modules
	$(Q)cp -u $(OUT)/selftests/fixtures/*.ko $(OUT)/modules/

selftests:
	$(Q)$(MAKE) -C selftests

# A guest of another architecture needs its own programs, which it mounts over the host's.
CROSS = selftests/vm/kernel cross '$(GUEST_KERNEL)'
CROSS_OUT = $(CURDIR)/build/cross-$(FOREIGN)

cross-ktextctl:
	+$(Q)$(if $(FOREIGN),$(CROSS) -C user O=$(CROSS_OUT))

cross-selftests:
	+$(Q)$(if $(FOREIGN),$(CROSS) -C selftests OBJ=$(CROSS_OUT)/selftests \
		INSTALL_PATH=$(CROSS_OUT)/kselftest)

guest: fixtures ktextctl selftests cross-ktextctl cross-selftests

demo-parts: deps-guest
	@echo "Building ktext.ko and ktextctl"
	$(Q)$(MAKE) $(JOBS) fixtures ktextctl cross-ktextctl $(if $(V),,>/dev/null)

demo: demo-parts
	$(Q)color=never; [ ! -t 1 ] || [ -n "$$NO_COLOR" ] || color=always; \
		$(GUEST) --expect-oops -- selftests/vm/demo $$color

vm: demo-parts
	$(Q)$(GUEST) --tty --timeout 0 $(VMFLAGS) -- bash --rcfile selftests/vm/bashrc

test: deps-test
	$(Q)$(SUITE) --kernel '$(GUEST_KERNEL)' $(SUITEFLAGS) $(TESTS)

test-all:
	$(Q)$(MAKE) deps-test KERNEL='$(or $(GUEST_KERNEL),debug)'
	$(Q)$(if $(GUEST_KERNEL),,$(DEPS) cross)
	$(Q)$(SUITE) --plan all --kernel '$(GUEST_KERNEL)' $(SUITEFLAGS) $(TESTS)

bench: deps-test
	$(Q)$(MAKE) -s $(JOBS) guest
	$(Q)KERNEL='$(GUEST_KERNEL)' selftests/bench/run $(BENCH)

lint format:
	$(Q)$(DEPS) build guest lint
	$(Q).ci/$@ $(FILES)

clean:
	$(Q)[ ! -d build ] || find build -mindepth 1 -maxdepth 1 ! -name cache -exec rm -rf {} +
	$(Q)rm -f user/ktextctl ktext.ko ktext.mod ktext.mod.[co] ktext.o .module-common.o .*.cmd \
		Module.symvers modules.order
	$(Q)find module \( -name '*.o' -o -name '.*.cmd' -o -name '.*.o.d' \) -delete

distclean: clean
	$(Q)rm -rf build

.PHONY: all help ktextctl module deps deps-guest deps-test install uninstall deb guest-module \
	fixtures selftests cross-ktextctl cross-selftests guest demo-parts demo vm test test-all bench \
	lint format clean distclean
