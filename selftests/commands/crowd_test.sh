#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A random crowd of real tools attaches and detaches, and ktext agrees with the kernel throughout.
# suite: long
# kernels: 6.1 6.12 7
# time: 130

skip_all()
{
	printf 'KTAP version 1\n1..0 # SKIP %s\n' "$1"
	exit 4
}

for tool in bpftool bpftrace perf python3; do
	command -v $tool >/dev/null || skip_all "needs $tool"
done
[ -e "$KTEXT_MODULES/ktext_patch_a.ko" ] || skip_all 'needs CONFIG_LIVEPATCH'
insmod "$KTEXT_MODULES/ktext_fixture.ko" || exit 1
trap 'rmmod ktext_fixture' EXIT
python3 -B "$(dirname "$0")/lib/crowd.py" "${KTEXT_SEED:-1}" 48
