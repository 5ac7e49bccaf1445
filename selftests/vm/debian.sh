# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Unpack packages of any Debian release without root and without installing.
# A SUITE is a release, for the host's architecture, or else RELEASE/ARCH.

debian_host_suite()
{
	# shellcheck source=/dev/null
	(. /etc/os-release && [[ $ID == debian ]] && echo "${VERSION_CODENAME:-sid}") || true
}

# The mirror that this machine uses for its release, or for RELEASE-SUFFIX.
debian_mirror()
{
	apt-get indextargets --no-release-info --format '$(RELEASE) $(COMPONENT) $(REPO_URI)' |
		awk -v want="^($(debian_host_suite)|(old)*stable|testing|unstable)${1-}\$" \
			'$1 ~ want && $2 == "main" && $3 !~ /^cdrom/ && !seen++ { print $3 }'
}

# debian_apt SUITE get|cache ARG...
debian_apt()
{
	local dir=$CACHE/apt/${1/\//-} tool=apt-$2 arch=$HOST_ARCH

	[[ $1 != */* ]] || arch=${1#*/}
	shift 2
	"$tool" -qq -o Dir::Etc::SourceList="$dir/sources.list" -o Dir::Etc::SourceParts=- \
		-o Dir::Etc::Preferences=/dev/null -o Dir::Etc::PreferencesParts=/dev/null \
		-o Dir::State::Lists="$dir/lists" -o Dir::State::Status="$dir/status" \
		-o Dir::Cache="$dir" -o Dir::Cache::pkgcache=pkgcache.bin \
		-o APT::Default-Release= -o APT::Sandbox::User="$(id -un)" \
		-o APT::Architecture="$arch" -o APT::Architectures="$arch" \
		-o Acquire::Languages=none -o Acquire::Retries=3 "$@"
}

# debian_fetch_lists SUITE [deb-src]
debian_fetch_lists()
{
	local suite=${1%/*} mirror security
	local deb="${2-deb} [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"

	[[ $(debian_host_suite) ]] ||
		die "packaged kernels need Debian: use KERNEL=host or KERNEL=/path/to/build/tree"
	mirror=$(debian_mirror)
	security=$(debian_mirror -security)
	[[ $mirror ]] || die "apt's sources name no Debian mirror: add one"
	{
		echo "$deb $mirror $suite main"
		[[ -z $security ]] || echo "$deb $security $suite-security main"
		[[ $suite != trixie ]] || echo "$deb $mirror $suite-backports main"
	} >sources.list
	mkdir -p lists/partial archives/partial
	touch status
	debian_apt "$1${2:+-source}" get update --error-on=any
	debian_apt "$1${2:+-source}" cache gencaches
}

debian_lists()
{
	local stamp=$CACHE/apt/${1/\//-}/.done

	# Mirrors drop superseded packages, so old lists name files that are gone.
	[[ ! -e $stamp ]] || find "$stamp" -mtime +0 -delete
	cached "apt/${1/\//-}" debian_fetch_lists "$1"
}

# debian_newest SUITE REGEX: the package with the highest version in its name, if any.
debian_newest()
{
	debian_apt "$1" cache pkgnames | grep -Ex "$2" | sort -V | tail -n 1
}

# debian_depends SUITE PACKAGE REGEX: those of its dependencies that match.
debian_depends()
{
	debian_apt "$1" cache depends "$2" | sed -n 's/^ *|\?Depends: //p' | grep -Ex "$3"
}

# debian_unpack SUITE DIRECTORY PACKAGE...
debian_unpack()
{
	local suite=$1 dir=$2 debs

	shift 2
	debian_lists "$suite"
	mkdir -p "$dir"
	debs=$(mktemp -d "$PWD/debs.XXXXXX")
	say "fetching $*"
	(cd "$debs" && debian_apt "$suite" get download "$@")
	find "$debs" -name '*.deb' -print0 | xargs -0 -P "$(nproc)" -I{} dpkg-deb -x {} "$dir"
	rm -r "$debs"
}

# debian_source SUITE PACKAGE: unpack its upstream source here, without its top folder.
debian_source()
{
	cached "apt/$1-source" debian_fetch_lists "$1" deb-src
	say "fetching the source of $2"
	debian_apt "$1-source" get source --download-only "$2"
	tar -x --no-same-owner --strip-components=1 -f "$2"_*.orig.tar.*z
}

# debian_relink ROOT DIRECTORY...
#
# Make the programs in each DIRECTORY run on the C library unpacked in ROOT.
# That takes seconds and no privilege, where a chroot takes minutes and root.
debian_relink()
{
	local triplet=${CPU[$HOST_ARCH]}-linux-gnu loader file
	local libs=$1/usr/lib/$triplet:$1/lib/$triplet

	need patchelf
	loader=$(find "$1" -type f -name "ld-linux-${CPU[$HOST_ARCH]/_/-}.so.*")
	shift
	find "$@" -type f -perm -u+x | while read -r file; do
		patchelf --print-interpreter "$file" &>/dev/null || continue
		patchelf --force-rpath --set-rpath "$libs" "$file"
		patchelf --set-interpreter "$loader" "$file"
	done
}
