#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "sites -k" agrees with the live tables of the same kernel and modules.
# runs: host
# suite: capture
# needs: vmlinux
# time: 15
# shellcheck source=selftests/lib/ktap.sh
. selftests/lib/ktap.sh

# shellcheck disable=SC2016 # the guest expands it
selftests/vm/run --share "$TMP" -- sh -ec '
	cd "$KTEXT_SHARE"
	insmod "$KTEXT_MODULES/ktext.ko"
	insmod "$KTEXT_MODULES/ktext_fixture.ko"
	cp "$KTEXT_MODULES/ktext_fixture.ko" .
	for module in kvm 9pnet; do
		! modprobe -q $module || cp "$(modinfo -n $module)" $module.ko || true
	done
	ktextctl sites -jl >/tmp/live
	cat /proc/kallsyms >/tmp/kallsyms
	cp /tmp/live /tmp/kallsyms .' >&2 || die 'running the guest'
cd "$TMP" || exit 1

# table MODULE: a line for each site of that module, which is null for vmlinux.
table()
{
	jq -rn --argjson m "$1" 'foreach inputs as $line (null;
		if $line.type == "site" then . else $line end;
		select($line.type == "site" and $line.module == $m) |
		[if .type == "static_call" then .name else .symbol end, $line.role,
		 if $line.init then "init" else $line.symbol end,
		 if .module == $m then .default, (select(.dynamic_debug).name) else empty end] |
		@text)' | sort
}

# The vmlinux in a boot image has lost its symbols. Those of the guest, less
# KASLR, are the same ones, and spare the download of a debug package.
check_vmlinux()
{
	text=$(objdump -h "$KTEXT_VMLINUX" | awk '$2 == ".text" { print $4 }')
	python3 - "$text" >symbols <<'EOF'
import sys
symbols = [(int(f[0], 16), f[2]) for f in map(str.split, open("kallsyms")) if len(f) == 3]
text = next(addr for addr, name in symbols if name == "_text")
for addr, name in symbols:
    if addr >= text:
        # objcopy reads a signed number.
        print(f"--add-symbol={name}={addr - text + int(sys.argv[1], 16) - 2**64}")
EOF
	objcopy --strip-all @symbols "$KTEXT_VMLINUX" vmlinux || die 'adding symbols'
	ktextctl sites -jlk vmlinux | table null >built
	table null <live >running
	diag "vmlinux: $(wc -l <built) sites"
	check 'vmlinux has its thousands of sites' test "$(wc -l <built)" -gt 1000
	check 'they are the same, with the same keys and defaults' diff built running
	check_status 'each points at a fitting instruction' 0 ktextctl verify -k vmlinux
}

if is_arm64; then
	skip 'the sites of vmlinux' 'an Image is no ELF file'
else
	check_vmlinux
fi

for file in *.ko; do
	module=\"${file%.ko}\"
	ktextctl sites -jlk "$file" | table "$module" >built
	diag "$file: $(wc -l <built) sites"
	check "$file has sites" test -s built
	check '... the same as when it is loaded' diff built <(table "$module" <live)
	check_status '... at fitting instructions' 0 ktextctl verify -k "$file"
done

check_not 'a site that is one byte off would show' \
	diff built <(sed 's/"symbol":"\([a-z_0-9]*+0x[0-9a-f]*\)"/"symbol":"\11"/' live | table "$module")
finish
