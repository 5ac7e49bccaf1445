# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Where downloads and build output live, and how cache entries are made.

TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
CACHE=$(realpath -m "${KTEXT_CACHE:-$TOP/build/cache}")
# depmod and modprobe are outside an ordinary user's PATH.
PATH=$PATH:/usr/sbin:/sbin

say()
{
	echo "${0##*/}: $*" >&2
}

die()
{
	say "$@"
	exit "${DIE_STATUS:-2}"
}

need()
{
	local tool

	for tool; do
		command -v "$tool" >/dev/null ||
			die "$tool is not installed: run 'make deps-test'"
	done
}

# cached ENTRY FUNCTION [ARG]...
#
# Fill $CACHE/ENTRY by calling FUNCTION inside it, unless that was done before.
# Entries hold absolute paths, so they are made in place and stamped last.
cached()
{
	local dir=$CACHE/$1

	shift
	[[ -e $dir/.done ]] && return
	mkdir -p "${dir%/*}"
	(
		flock 9
		[[ -e $dir/.done ]] && exit
		rm -rf "$dir"
		mkdir "$dir"
		cd "$dir" || exit
		"$@" >&2
		touch "$dir/.done"
	) 9>"$dir.lock"
}
