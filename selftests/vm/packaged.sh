# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Debian's own kernels, with their headers and the compiler that built them.

# The exit status for a kernel that the mirror has dropped, which kselftest calls a skip.
GONE=4

packaged_suite()
{
	if [[ $1 == 7* || ($1 != 6.1 && $(debian_host_suite) != bookworm) ]]; then
		echo trixie
	else
		echo bookworm
	fi
}

# packaged_compiler SUITE GCC
packaged_compiler()
{
	local suite=$1 gcc=$2
	local libs=(libc6 libisl23 libmpc3 libmpfr6 libgmp10 libzstd1 zlib1g liblzma5 libbz2-1.0)

	if [[ $suite == bookworm ]]; then
		debian_unpack "$suite" . "$gcc" "${gcc/gcc/cpp}" "${libs[@]}" libelf1 libssl3
	else
		debian_unpack "$suite" . {"$gcc","${gcc/gcc/cpp}"}-x86-64-linux-gnu \
			"${libs[@]}" libelf1t64 libssl3t64
	fi
	find usr -name lto1 -delete
	debian_relink "$PWD" usr/bin usr/lib*/gcc
	mkdir path
	ln -s "../usr/bin/x86_64-linux-gnu-$gcc" "path/$gcc"
	ln -s "../usr/bin/x86_64-linux-gnu-$gcc" path/
}

packaged_fetch()
{
	local suite pattern headers release image tools gcc status=2

	suite=$(packaged_suite "$1")
	case $1 in
	6.1)	pattern='6\.1\.0-[0-9]+' ;;
	6.12)	pattern='6\.12\.[0-9]+\+deb[0-9]+(\+[0-9]+)?' ;;
	rt)	pattern='6\.12\.[0-9]+\+deb[0-9]+(\+[0-9]+)?-rt' ;;
	7.2)	pattern='7\.2(\.[0-9]+)?\+deb[0-9]+(\+[0-9]+)?' ;;
	7)	pattern='7\.[0-9.]+\+deb[0-9]+(\+[0-9]+)?' ;;
	esac
	debian_lists "$suite"
	if ! headers=$(debian_newest "$suite" "linux-headers-$pattern-amd64"); then
		# Backports keep a series for a few months. The others must be there.
		[[ $1 != 7.2 ]] || status=$GONE
		DIE_STATUS=$status die "Debian's mirror has no kernel $1 for $suite any more"
	fi
	release=${headers#linux-headers-}
	if [[ $1 == 7* ]]; then
		image=(linux-{binary-unsigned,base,modules}-"$release")
	else
		image=("linux-image-$release-unsigned")
	fi
	mapfile -t tools < <(debian_depends "$suite" "$headers" 'linux-(kbuild.*|headers.*common.*)')
	debian_unpack "$suite" root "${image[@]}" "$headers" "${tools[@]}"

	echo "$release" >release
	ln -s "root/usr/src/$headers" build
	ln -s "$(find root -type f -name 'vmlinuz*' -print -quit)" vmlinuz
	ln -s build/.config config
	sed -i "s|\([ =]\)/usr/src/|\1$PWD/root/usr/src/|g" build/Makefile
	mkdir -p lib/modules
	mv "$(find root -type d -path "*/lib/modules/$release")" lib/modules/
	[[ -e vmlinuz ]] || ln -sf "$(find lib -type f -name 'vmlinuz*' -print -quit)" vmlinuz
	ln -sfn "$PWD/build" "lib/modules/$release/build"
	depmod -b . "$release"

	gcc=$(sed -n 's/^CONFIG_CC_VERSION_TEXT=.*\(gcc-[0-9]*\).*/\1/p' config)
	if [[ $suite != "$(debian_host_suite)" ]]; then
		cached "compilers/$suite-$gcc" packaged_compiler "$suite" "$gcc"
		debian_relink "$CACHE/compilers/$suite-$gcc" root/usr/lib/linux-kbuild-*
		ln -s "$CACHE/compilers/$suite-$gcc/path" path
	fi
}

# packaged_debuginfo KERNEL RELEASE
packaged_debuginfo()
{
	local suite

	suite=$(packaged_suite "$1")
	debian_lists "$suite"
	say "fetching linux-image-$2-dbg, which is about 1 GB"
	debian_apt "$suite" get download "linux-image-$2-dbg"
	# tar stops at the one file that it wants, long before the modules' end.
	{ dpkg-deb --fsys-tarfile ./*.deb 2>/dev/null || true; } |
		tar -xO --occurrence=1 "./usr/lib/debug/boot/vmlinux-$2" >vmlinux
	rm ./*.deb
	[[ -s vmlinux ]] || die "linux-image-$2-dbg has no vmlinux where one is expected"
}

# packaged_perf SUITE [RELEASE]
packaged_perf()
{
	local package=linux-perf${2:+/$2} libs

	debian_lists "$1"
	mapfile -t libs < <(debian_apt "$1" get -s --no-install-recommends install "$package" |
		awk '$1 == "Inst" && $2 ~ /^(lib|zlib)/ { print $2 }')
	debian_unpack "$1" . "$package" "${libs[@]}"
	debian_relink "$PWD" usr/bin/perf
}
