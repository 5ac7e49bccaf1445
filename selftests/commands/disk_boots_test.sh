#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# verify --disk explains boots in which the kernel patches itself in other ways.
# runs: host
# kernels: 6.1 6.12 7
# suite: long
# time: 120

# shellcheck source=selftests/lib/ktap.sh
. selftests/lib/ktap.sh
# shellcheck source=selftests/lib/disk.sh
. selftests/lib/disk.sh

# is_explained NAME RUNNER-OPTION...
is_explained()
{
	boot "${@:2}"
	release flips
	run ktextctl verify --disk -j -i "$work/clean.ktext" "${files[@]}"
	is_clean "nothing is unexplained with $1"
}

is_explained 'one CPU and lfence retpolines' --emulate --cpus 1 --append spectre_v2=retpoline,lfence
explains retpoline
[[ $KERNEL == 7 ]] || explains lock_prefix
is_explained 'no retpolines' --emulate --append spectre_v2=off
explains retpoline
finish
