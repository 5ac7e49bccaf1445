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

debug_config()
{
	grep -h ^CONFIG_ "$TOP/selftests/config" "$TOP/selftests/vm/debug.config"
}

debug_fetch()
{
	local tree=$CACHE/debug-tree unmet flags

	# Little here runs in a test, and -O1 builds it a third faster.
	flags='$(if $(filter block/% crypto/% drivers/% fs/% io_uring/% net/%,$@),-O1 -fno-var-tracking)'

	need flex bison bc pahole
	export MAKEFLAGS=''
	# Outside the entry, so that a changed option rebuilds only what it touches.
	cached debug-tree source_extract --exclude='*/Documentation/devicetree'
	debug_config >wanted
	make -s -C "$tree" KCONFIG_ALLCONFIG="$PWD/wanted" allnoconfig
	if unmet=$(grep -vxFf "$tree/.config" wanted); then
		die "the debug kernel's configuration did not take: $unmet"
	fi
	say "building the debug kernel, which takes most of an hour of CPU time"
	make -s -C "$tree" -j"$(nproc)" CFLAGS_KERNEL="$flags" bzImage modules
	tree_fetch "$tree"
}
