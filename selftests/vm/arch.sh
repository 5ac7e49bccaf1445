# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# The two architectures, by Debian's names, and what a guest needs if its own is not the host's.

declare -A CPU=([amd64]=x86_64 [arm64]=aarch64)
declare -A KBUILD_ARCH=([amd64]=x86 [arm64]=arm64)
declare -A BOOT_IMAGE=([amd64]=arch/x86/boot/bzImage [arm64]=arch/arm64/boot/Image)

HOST_ARCH=amd64
[[ $(uname -m) != aarch64 ]] || HOST_ARCH=arm64

# arch_of KERNEL
arch_of()
{
	if [[ $1 == arm64* || -e $1/${BOOT_IMAGE[arm64]} ]]; then
		echo arm64
	elif [[ $1 == host ]]; then
		echo "$HOST_ARCH"
	else
		echo amd64
	fi
}

# The host's files are no use to such a guest. These are its root, and the libraries to build with.
foreign_fetch()
{
	local suite packages link

	suite=$(debian_host_suite)/$1
	debian_lists "$suite"
	mapfile -t packages < <(debian_apt "$suite" get -s --no-install-recommends install \
		base-files base-passwd bash coreutils dash diffutils findutils grep gzip libc-bin mawk mount \
		perl-base sed util-linux binutils bpftool bsdutils iproute2 jq kmod linux-perf \
		procps python3-jsonschema python3-yaml sqlite3 strace trace-cmd xz-utils zstd \
		libbpf-dev libcapstone-dev libdw-dev libkdumpfile-dev libkmod-dev libmnl-dev \
		libnl-genl-3-dev libsqlite3-dev libzstd-dev libzydis-dev |
		awk '$1 == "Inst" { print $2 }')
	debian_unpack "$suite" . "${packages[@]}"
	find . -lname '/*' | while read -r link; do
		ln -sfnr ".$(readlink "$link")" "$link"
	done
	# What the packages' own scripts would have done.
	ln -s mawk usr/bin/awk
	cp usr/share/base-passwd/passwd.master etc/passwd
	cp usr/share/base-passwd/group.master etc/group
	for link in bin sbin lib; do
		[[ -e $link ]] || ln -s "usr/$link" .
	done
}

# foreign_root ARCH
foreign_root()
{
	cached "roots/$1" foreign_fetch "$1"
	echo "$CACHE/roots/$1"
}

# foreign_make ARCH ARG...: make, with the compiler and the libraries for that architecture.
foreign_make()
{
	local triplet=${CPU[$1]}-linux-gnu root

	need "$triplet-gcc"
	root=$(foreign_root "$1")
	PKG_CONFIG_SYSROOT_DIR=$root \
		PKG_CONFIG_LIBDIR=$root/usr/lib/$triplet/pkgconfig:$root/lib/$triplet/pkgconfig \
		make CC="$triplet-gcc --sysroot=$root" AR="$triplet-ar" \
		LDFLAGS="-Wl,-rpath-link,$root/usr/lib/$triplet:$root/lib/$triplet" "${@:2}"
}
