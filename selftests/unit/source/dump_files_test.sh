#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A dump that cannot be used is refused for its true cause.
# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

writer=$PWD/source/dump_files.py
cd "$TMP" || exit 1
python3 "$writer" || die 'writing the dumps'

while read -r file cause; do
	check_status "$file is refused" 2 ktextctl query -i "$file"
	check_grep '... with its cause' "$cause" "$ERR"
done <<'EOF'
s390x another CPU \(ELF machine 22, 64-bit, big-endian\)
riscv another CPU \(ELF machine 243,
ppc64le another CPU \(ppc64le\)
old from Linux 3\.10\.0-1160\.el7, .* needs 6\.1
program core file of a program
piece makedumpfile --reassemble
cut is cut short
cut-many is cut short
cut-kdump is cut short
full ran out of room
full-kdump ran out of room
EOF
finish
