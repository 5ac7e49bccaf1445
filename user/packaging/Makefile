# SPDX-License-Identifier: GPL-2.0
# Installing and packaging. The top Makefile runs this from its own folder.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBEXECDIR ?= $(PREFIX)/libexec
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
BASHCOMPDIR ?= $(PREFIX)/share/bash-completion/completions
SYSTEMDUNITDIR ?= $(PREFIX)/lib/systemd/system
# DKMS looks only in /usr/src. A private prefix gets a private copy.
DKMSDIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),/usr,$(PREFIX))/src

Q := $(if $(V),,@)
HERE := user/packaging
VERSION := $(shell sed -n 's/.*define KTEXTCTL_VERSION "\(.*\)"/\1/p' user/main.c)
SOURCE = $(DESTDIR)$(DKMSDIR)/ktext-$(VERSION)
PAGES := $(basename $(notdir $(wildcard Documentation/man/ktextctl*.rst)))
SUBSTITUTE = sed -e 's|@VERSION@|$(VERSION)|g' -e 's|@BINDIR@|$(BINDIR)|g' \
	-e 's|@LIBEXECDIR@|$(LIBEXECDIR)|g'

# Nothing here writes to the checkout, where root's files would be in its owner's way.
install:
	$(Q)install -D user/ktextctl '$(DESTDIR)$(BINDIR)/ktextctl'
	$(Q)install -d '$(DESTDIR)$(MANDIR)/man1'
	$(Q)umask 022 && for page in $(PAGES); do rst2man --exit-status=warning \
		Documentation/man/$$page.rst '$(DESTDIR)$(MANDIR)/man1/'$$page.1 || exit; done
	$(Q)install -D -m 644 $(HERE)/ktextctl.bash '$(DESTDIR)$(BASHCOMPDIR)/ktextctl'
	$(Q)$(SUBSTITUTE) $(HERE)/ktext-record.service.in | \
		install -D -m 644 /dev/stdin '$(DESTDIR)$(SYSTEMDUNITDIR)/ktext-record.service'
	$(Q)install -m 644 -t '$(DESTDIR)$(SYSTEMDUNITDIR)' $(HERE)/ktext-load.service
	$(Q)install -D -t '$(DESTDIR)$(LIBEXECDIR)/ktext' $(HERE)/keep-boots
	$(Q)install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/linux' include/uapi/linux/ktext.h \
		include/uapi/linux/ktext_changes.h
	$(Q)install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/ktext/linux' include/linux/ktext.h
	$(Q)install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/ktext/uapi/linux' include/uapi/linux/ktext.h
	$(Q)rm -rf '$(SOURCE)/module' # Kbuild would take in the files of an earlier install.
	$(Q)find Kbuild module include -type f \( -name '*.[chS]' -o -name Kbuild \) \
		! -name '*.mod.c' -exec install -D -m 644 {} '$(SOURCE)/{}' \;
	$(Q)$(SUBSTITUTE) $(HERE)/dkms.conf.in | install -m 644 /dev/stdin '$(SOURCE)/dkms.conf'
	$(Q)install $(HERE)/dkms-post-build '$(SOURCE)/'
	$(if $(DESTDIR),,@echo "To build and install the module: dkms install $(SOURCE)")

# DKMS fails at each new kernel once the source of a module that it knows is gone.
uninstall:
	$(Q)[ ! '$(SOURCE)' -ef /var/lib/dkms/ktext/$(VERSION)/source ] || \
		dkms remove ktext/$(VERSION) --all
	$(Q)rm -f '$(DESTDIR)$(BINDIR)/ktextctl' '$(DESTDIR)$(BASHCOMPDIR)/ktextctl' \
		$(foreach page,$(PAGES),'$(DESTDIR)$(MANDIR)/man1/$(page).1') \
		$(foreach unit,load record,'$(DESTDIR)$(SYSTEMDUNITDIR)/ktext-$(unit).service') \
		'$(DESTDIR)$(INCLUDEDIR)/linux/ktext.h' '$(DESTDIR)$(INCLUDEDIR)/linux/ktext_changes.h'
	$(Q)rm -rf '$(DESTDIR)$(INCLUDEDIR)/ktext' '$(DESTDIR)$(LIBEXECDIR)/ktext' '$(SOURCE)'

# debhelper wants debian/ at the top, and litters, so it gets a copy.
deb:
	$(Q)$(HERE)/deps build install deb
	$(Q)rm -rf build/deb && mkdir -p build/deb/ktext
	$(Q)cp -R Makefile Kbuild README.md Documentation include module user $(HERE)/debian \
		build/deb/ktext/
	$(Q)rm -f build/deb/ktext/user/ktextctl
	$(Q)printf '%s\n\n  * Built by "make deb".\n\n -- %s  %s\n' \
		'ktext ($(VERSION)) unstable; urgency=medium' \
		"$$(sed -n 's/^Maintainer: //p' $(HERE)/debian/control)" \
		"$$(git log -1 --format=%cD 2>/dev/null || date -R)" >build/deb/ktext/debian/changelog
	$(Q)cd build/deb/ktext && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign --no-pre-clean
	$(Q)ls build/deb/*.deb

.PHONY: install uninstall deb
