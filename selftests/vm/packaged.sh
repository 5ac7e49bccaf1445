# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Debian's own kernels, with their headers and the compiler that built them.

# The exit status for a kernel that the mirror has dropped, which kselftest calls a skip.
GONE=4

packaged_release()
{
	if [[ $1 =~ ^7|-7$|-16k$ || ($1 != 6.1 && $(debian_host_suite) != bookworm) ]]; then
		echo trixie
	else
		echo bookworm
	fi
}

packaged_suite()
{
	local suite

	suite=$(packaged_release "$1")/$(arch_of "$1")
	echo "${suite%/"$HOST_ARCH"}"
}

# packaged_compiler RELEASE GCC ARCH
packaged_compiler()
{
	local suite=$1 gcc=$2 triplet=${CPU[$3]}-linux-gnu
	local libs=(libc6 libisl23 libmpc3 libmpfr6 libgmp10 libzstd1 zlib1g liblzma5 libbz2-1.0)
	local programs=("$gcc" "${gcc/gcc/cpp}")

	[[ $suite/$3 == "bookworm/$HOST_ARCH" ]] || programs=("${programs[@]/%/-${triplet/_/-}}")
	if [[ $suite == bookworm ]]; then
		debian_unpack "$suite" . "${programs[@]}" "${libs[@]}" libelf1 libssl3
	else
		debian_unpack "$suite" . "${programs[@]}" "${libs[@]}" libelf1t64 libssl3t64
	fi
	find usr -name lto1 -delete
	debian_relink "$PWD" usr/bin usr/lib*/gcc*
	mkdir path
	ln -s "../usr/bin/$triplet-$gcc" path/
	if [[ $3 == "$HOST_ARCH" ]]; then
		ln -s "../usr/bin/$triplet-$gcc" "path/$gcc"
	else
		# It looks for its assembler beside itself.
		ln -s "/usr/$triplet" usr/
		ln -s "$triplet-$gcc" "path/$triplet-gcc"
	fi
}

packaged_fetch()
{
	local suite arch flavour pattern headers release image common kbuild gcc status=2

	suite=$(packaged_suite "$1")
	arch=$(arch_of "$1")
	flavour=$arch
	[[ $1 != arm64-16k ]] || flavour=$1
	case $1 in
	6.1)	pattern='6\.1\.0-[0-9]+' ;;
	6.12 | arm64 | arm64-16k)
		pattern='6\.12\.[0-9]+\+deb[0-9]+(\+[0-9]+)?' ;;
	rt)	pattern='6\.12\.[0-9]+\+deb[0-9]+(\+[0-9]+)?-rt' ;;
	7.2)	pattern='7\.2(\.[0-9]+)?\+deb[0-9]+(\+[0-9]+)?' ;;
	7 | arm64-7)
		pattern='7\.[0-9.]+\+deb[0-9]+(\+[0-9]+)?' ;;
	esac
	debian_lists "$suite"
	if ! headers=$(debian_newest "$suite" "linux-headers-$pattern-$flavour"); then
		# Backports keep a series for a few months. The others must be there.
		[[ $1 != 7.2 ]] || status=$GONE
		DIE_STATUS=$status die "Debian's mirror has no kernel $1 for $suite any more"
	fi
	release=${headers#linux-headers-}
	if [[ $release == 7* ]]; then
		image=(linux-{binary-unsigned,base,modules}-"$release")
	else
		image=("linux-image-$release-unsigned")
	fi
	common=$(debian_depends "$suite" "$headers" 'linux-headers.*common.*')
	kbuild=$(debian_depends "$suite" "$headers" 'linux-kbuild.*')
	debian_unpack "$suite" root "${image[@]}" "$headers" "$common"
	# Its programs run on the host, and can handle the objects of any architecture.
	suite=${suite%/*}
	debian_unpack "$suite" root "$kbuild"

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
		cached "compilers/$suite-$gcc-$arch" packaged_compiler "$suite" "$gcc" "$arch"
		debian_relink "$CACHE/compilers/$suite-$gcc-$arch" root/usr/lib/linux-kbuild-*
		ln -s "$CACHE/compilers/$suite-$gcc-$arch/path" path
	fi
}

# packaged_debuginfo KERNEL RELEASE
packaged_debuginfo()
{
	local suite path=boot/vmlinux-$2

	# In the newer packages that is a link.
	[[ $2 != 7* ]] || path=lib/modules/$2/vmlinux
	suite=$(packaged_suite "$1")
	debian_lists "$suite"
	say "fetching linux-image-$2-dbg, which is about 1 GB"
	debian_apt "$suite" get download "linux-image-$2-dbg"
	# tar stops at the one file that it wants, long before the modules' end.
	{ dpkg-deb --fsys-tarfile ./*.deb 2>/dev/null || true; } |
		tar -xO --occurrence=1 "./usr/lib/debug/$path" >vmlinux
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
