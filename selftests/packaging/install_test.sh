#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A clone of HEAD installs and works, by "make install" and as Debian packages.
# runs: host
# suite: long
# kernels: once
# time: 300
#
# Compiling under emulation takes many minutes, so DKMS builds on the host, in a
# private tree and from the installed source, and the guest installs the result.
set -u
PATH=$PATH:/usr/sbin
: "${KERNEL=}"

tmp=$(mktemp -d "$PWD/build/install-test.XXXXXX")
trap 'rm -rf "$tmp"' EXIT
kernel=$(selftests/vm/kernel dir "$KERNEL")
release=$(<"$kernel/release")
cases=0

check()
{
	local name=$1

	shift
	# Not the condition of an "if", where "set -e" would do nothing.
	(set -e; "$@") >"$tmp/log" 2>&1
	local status=$?
	((status == 0)) || tail -n 40 "$tmp/log" | sed 's/^/# /'
	echo "$( ((status == 0)) || echo 'not ')ok $((++cases)) $name"
}

stage_clone()
{
	git clone -q "file://$PWD" "$tmp/clone"
	make -C "$tmp/clone" -j"$(nproc)" install DESTDIR="$tmp/source" CFLAGS=-O0
	for command in $("$tmp/source/usr/local/bin/ktextctl" --help |
		sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
		grep -q '^\.TH' "$tmp/source/usr/local/share/man/man1/ktextctl-$command.1"
	done
	echo '#include <linux/ktext.h>' | cc -fsyntax-only -I"$tmp/source/usr/local/include" -xc -
}

completes()
{
	# shellcheck source=user/packaging/ktextctl.bash
	. "$tmp/source/usr/local/share/bash-completion/completions/ktextctl"
	COMP_WORDS=(ktextctl wat) COMP_CWORD=1
	_ktextctl ktextctl
	[[ ${COMPREPLY[*]} == watch ]]
	COMP_WORDS=(ktextctl record --max-s) COMP_CWORD=2
	_ktextctl ktextctl
	[[ ${COMPREPLY[*]} == --max-size ]]
}

uninstalls()
{
	make -C "$tmp/clone" install PREFIX="$tmp/prefix"
	[[ -x $tmp/prefix/bin/ktextctl ]]
	make -C "$tmp/clone" uninstall PREFIX="$tmp/prefix"
	[[ -z $(find "$tmp/prefix" -type f) ]]
}

# The owner of a checkout can clean it after root has installed from it.
cleans_after_root()
{
	local clone=$tmp/theirs

	git clone -q "file://$PWD" "$clone"
	chown -R nobody "$clone"
	chmod a+x "$tmp"
	make -C "$clone" -j"$(nproc)" install DESTDIR="$tmp/theirs-root" CFLAGS=-O0
	[[ -x $clone/user/ktextctl && -z $(find "$clone" ! -user nobody) ]]
}

stage_packages()
{
	DEB_BUILD_OPTIONS=noopt make -C "$tmp/clone" deb
	dpkg-deb -x "$tmp"/clone/build/deb/ktext-dkms_*.deb "$tmp/packages"
	# The same files need no second build.
	diff -r "$tmp/source/usr/src" "$tmp/packages/usr/src"
	diff -r "$tmp/source/usr/local/include/ktext" "$tmp/packages/usr/include/ktext"
}

# ktext by DKMS, and a subscriber against what was installed.
build_modules()
{
	local root=$tmp/source source

	source=$(basename "$root"/usr/src/ktext-*)
	mkdir "$root/dkms" "$root/subscriber"
	# With no signing tool, DKMS makes no key in the host's /var/lib/dkms.
	PATH=$kernel/path:$PATH sign_file=/dev/null dkms build "${source/-//}" -k "$release" \
		--dkmstree "$root/dkms" --sourcetree "$root/usr/src" \
		--kernelsourcedir "$kernel/build" ||
		{ cat "$root"/dkms/ktext/*/build/make.log; false; }
	cp selftests/packaging/install/{Kbuild,subscriber.c} "$root/subscriber/"
	selftests/vm/kernel make "$KERNEL" M="$root/subscriber" \
		KCPPFLAGS="-I$root/usr/local/include/ktext" \
		KBUILD_EXTRA_SYMBOLS="$(echo "$root"/dkms/ktext/*/"$release"/*/module/Module.symvers)"
}

in_guest()
{
	selftests/vm/run --timeout 900 -- selftests/packaging/install/in-guest "$tmp" "$1"
}

echo "TAP version 13"
echo "1..8"
check "make install stages the program, a page for each command and the header" stage_clone
check "the completion knows commands and options" completes
check "make uninstall leaves nothing" uninstalls
if ((EUID)); then
	echo "ok $((++cases)) root installs from a user's checkout # SKIP needs root"
else
	check "root installs from a user's checkout, and leaves no file there" cleans_after_root
fi
check "the installed source and header build" build_modules
check "a guest runs what make install installed" in_guest source
check "make deb packages the same source" stage_packages
check "a guest runs what the packages installed" in_guest packages
