#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The module is built with the compiler that a kernel's configuration names.
# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

toolchain=$PWD/../../user/packaging/toolchain
unset MAKEFLAGS LLVM CROSS_COMPILE
mkdir "$TMP/bin" "$TMP/tree"
ln -s "$(command -v sed)" "$TMP/bin/"

# tool NAME [VERSION [BANNER]]
tool()
{
	printf '#!/bin/sh\ncase $1 in -dumpversion) echo %s ;; *) echo "%s" ;; esac\n' \
		"${2-}" "${3-}" >"$TMP/bin/$1"
	chmod +x "$TMP/bin/$1"
}

# built_with BANNER OPTION...
built_with()
{
	printf 'CONFIG_%s\n' "CC_VERSION_TEXT=\"$1\"" "${@:2}" >"$TMP/tree/.config"
}

# A failure prints something, so that it cannot pass for an empty answer.
choose()
{
	PATH=$TMP/bin "$toolchain" "$TMP/tree" "$@" && return
	local status=$?

	echo "exit status $status"
	return $status
}

tool gcc 12 'gcc (Debian 12.2.0-14) 12.2.0'
tool gcc-14 14 'gcc-14 (Debian 14.2.0-19) 14.2.0'
built_with 'gcc (Debian 12.2.0-14) 12.2.0' CC_IS_GCC=y GCC_VERSION=120200
check_eq "kbuild's own choice needs no variable" '' "$(choose)"
built_with 'gcc (GCC) 14.1.0' CC_IS_GCC=y GCC_VERSION=140100
check_eq 'a gcc of the same major version is preferred' CC=gcc-14 "$(choose)"

clang=('Debian clang version 19.1.7' CC_IS_CLANG=y CLANG_VERSION=190107 GCC_VERSION=0)
built_with "${clang[@]}" LD_IS_LLD=y
check_status 'a compiler that is missing is an error' 2 choose
check_grep 'which names it and the cure' 'Clang 19.*install it.*LLVM=' "$ERR"
tool clang 14.0.6 'Debian clang version 14.0.6'
tool clang-19 19.1.7 "${clang[0]}"
check_status 'so is a missing linker' 2 choose
tool ld.lld-19
check_eq "without LLVM's other tools, only these two are chosen" 'CC=clang-19 LD=ld.lld-19' \
	"$(choose)"
tool llvm-nm-19
check_eq 'with them, all are' LLVM=-19 "$(choose)"
check_eq 'a variable that the user gives wins' '' "$(choose LLVM=/opt/llvm/bin/)"
check_eq "so does one on make's command line" '' "$(MAKEFLAGS='s -- CC=icx' choose)"
check_eq 'and one in the environment' '' "$(LLVM=1 choose)"

built_with "${clang[@]}" LD_IS_BFD=y AS_IS_GNU=y
check_eq "Clang with GNU's linker and assembler" 'CC=clang-19 LLVM_IAS=0' "$(choose)"
tool ld.lld
tool llvm-nm
built_with 'Debian clang version 14.0.6' CC_IS_CLANG=y CLANG_VERSION=140006 LD_IS_LLD=y
check_eq 'an LLVM with no suffix' LLVM=1 "$(choose)"
finish
