# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What comes from the kernel's source: test tools, and the debug kernel.

source_archive_fetch()
{
	if [[ $(debian_host_suite) ]]; then
		debian_unpack "$(packaged_suite 6.12)" root linux-source-6.12
		mv root/usr/src/linux-source-6.12.tar.xz linux.tar.xz
		rm -r root
	else
		die "the kselftest harness and checkpatch come from Linux 6.12 or later:" \
			"set KTEXT_SOURCE to its source tree"
	fi
}

# source_extract TAR-ARG...
source_extract()
{
	cached source-archive source_archive_fetch
	xz -dc -T0 "$CACHE/source-archive/linux.tar.xz" |
		tar -x --no-same-owner --strip-components=1 --wildcards --no-wildcards-match-slash "$@"
}

kernel_source()
{
	if [[ ${KTEXT_SOURCE-} ]]; then
		realpath -e "$KTEXT_SOURCE"
		return
	fi
	cached source source_extract '*/'{MAINTAINERS,LICENSES,scripts,tools,Documentation/netlink}
	echo "$CACHE/source"
}

kernel_tree()
{
	cached source-tree source_extract --exclude='*/Documentation/devicetree'
	echo "$CACHE/source-tree"
}

newest_tools_fetch()
{
	local suite package

	suite=$(packaged_suite 7)
	debian_lists "$suite"
	package=$(debian_newest "$suite" 'linux-source-7\.[0-9]+') ||
		die "Debian's mirror has no source of Linux 7 for $suite any more"
	debian_unpack "$suite" root "$package"
	xz -dc -T0 "root/usr/src/$package.tar.xz" |
		tar -x --no-same-owner --strip-components=1 \
			"$package"/tools/testing/{kunit,selftests/{kselftest,run_kselftest.sh}}
	rm -r root
}

kernel_source7()
{
	cached source-7 newest_tools_fetch
	echo "$CACHE/source-7"
}

debug_config()
{
	grep -h ^CONFIG_ "$TOP/selftests/config" "$TOP/selftests/vm/debug.config"
}

debug_fetch()
{
	local tree=$CACHE/debug-tree llvm=-19 unmet

	need flex bison bc pahole {clang,ld.lld,llvm-ar}$llvm
	export MAKEFLAGS=''
	# Outside the entry, so that a changed option rebuilds only what it touches.
	cached debug-tree source_extract --exclude='*/Documentation/devicetree'
	debug_config >wanted
	make -s -C "$tree" LLVM=$llvm KCONFIG_ALLCONFIG="$PWD/wanted" allnoconfig
	if unmet=$(grep -vxFf "$tree/.config" wanted); then
		die "the debug kernel's configuration did not take: $unmet"
	fi
	say "building the debug kernel, which takes 20 to 40 minutes of CPU time"
	# Debian 12's pahole remarks on every label in Clang's debug info.
	if ! make -s -C "$tree" LLVM=$llvm -j"$(nproc)" bzImage modules &>log; then
		tail -n 30 log
		die "the debug kernel did not build; the log is $PWD/log"
	fi
	tree_fetch "$tree"
}
