#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Source lines are addr2line's, and come only from a file with the right build ID.
# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

tiny/build "$TMP/a" || die 'building'
tiny/build "$TMP/b" 's/inc %ecx/dec %ecx/' || die 'building another'
cd "$TMP" || exit 1

build_id()
{
	readelf -n "$1" | sed -n 's/.*Build ID: //p'
}

kernel=(debuginfo_tool debug 1.0 "$(build_id a/vmlinux)" vmlinux .text 0x74)
module=(debuginfo_tool debug 1.0 "$(build_id a/tiny.ko)" tiny .init.text 0x5)
kernel_line="0xffffffff81000074 $(addr2line -e a/vmlinux 0xffffffff81000074)"
module_line="0x5 $(addr2line -e a/tiny.ko -j .init.text 0x5)"
[[ $kernel_line == *kernel.S:[1-9]* && $module_line == *kernel.S:[1-9]* ]] || die 'addr2line'

check_eq 'vmlinux' "$kernel_line" "$("${kernel[@]}" a/tiny.ko a/vmlinux)"
check_eq "a module's second section" "$module_line" "$("${module[@]}" a/vmlinux a/tiny.ko)"
zstd -qk a/tiny.ko
check_eq 'a compressed module' "$module_line" "$("${module[@]}" a/tiny.ko.zst)"
objcopy -R .debug_aranges a/vmlinux clang-like
check_eq 'DWARF with no address ranges' "$kernel_line" "$("${kernel[@]}" clang-like)"
# As on arm64, _text is in a section before .text.
printf '.section .head.text, "ax"\n.skip 64\n' | cc -x assembler -c -o head.o -
sed 's/^\t\.text :/\t.head.text : { *(.head.text) }\n&/' "$OLDPWD/tiny/kernel.lds" >head.lds
ld --build-id --no-warn-rwx-segments -T head.lds -o headed head.o a/kernel.o
check_eq 'an offset in vmlinux counts from its first code' \
	"0xffffffff810000b4 $(addr2line -e headed 0xffffffff810000b4)" \
	"$(debuginfo_tool debug 1.0 "$(build_id headed)" vmlinux .text 0xb4 headed)"
objcopy --strip-debug a/vmlinux bare
check_eq 'no DWARF gives the address alone' '0xffffffff81000074 ??:0' "$("${kernel[@]}" bare)"

check_status 'another build of vmlinux is refused' 2 "${kernel[@]}" b/vmlinux
check_grep '... naming both IDs' "$(build_id b/vmlinux), not $(build_id a/vmlinux)" "$ERR"
check_status 'so is another build of the module' 2 "${module[@]}" b/tiny.ko
check_status 'a file of another object is passed over' 1 "${module[@]}" b/vmlinux
check_eq 'the right build wins over a wrong one' "$kernel_line" \
	"$("${kernel[@]}" b/vmlinux a/vmlinux)"

check_eq 'a folder gives its vmlinux' "$kernel_line" "$("${kernel[@]}" a)"
check_eq '... and its module, of the right build' "$module_line" "$("${module[@]}" b a)"
check_status 'a folder of another build gives no line' 1 "${kernel[@]}" b
check_grep '... and says why' 'b/vmlinux has another build ID' "$ERR"
mkdir -p junk/a
echo junk | tee junk/vmlinux >junk/a/tiny.ko
check_eq 'a bad file in a folder is passed over in silence' "$module_line" \
	"$("${module[@]}" junk a 2>&1)"
check_status '... unless no other is found' 1 "${kernel[@]}" junk
check_grep '... which names the cause' 'junk/vmlinux is no ELF file' "$ERR"

moments_tool run <<END || die 'recording'
build 1 $(build_id a/vmlinux)
section 1 0xffffffff81000000 256 .text
symbol 1 0xffffffff81000000 start
old 1 vmlinux 0 0xffffffff81000000 256 1 0 vmlinux 90
listed
END
printf '%s\n' 'general protection fault: 0000 [#1] SMP' 'RIP: 0010:0xffffffff81000074' >log
for path in a/vmlinux a; do
	check_eq "resolve -k $path gives the line" "${kernel_line##*:}" \
		"$(ktextctl resolve -j -i run -k $path 0xffffffff81000074 | jq .line)"
	check_eq "so does explain -k $path" "${kernel_line##*:}" \
		"$(ktextctl explain -j -i run -k $path log | jq .line)"
done

install -D b/vmlinux debug/boot/vmlinux-1.0
check_status 'an installed file of another build is not used' 1 "${kernel[@]}"
id=$(build_id a/vmlinux)
mkdir -p "debug/.build-id/${id:0:2}"
objcopy --only-keep-debug a/vmlinux "debug/.build-id/${id:0:2}/${id:2}.debug"
check_eq 'one is found by its build ID' "$kernel_line" "$("${kernel[@]}")"
check_eq '... also for a named file without DWARF' "$kernel_line" "$("${kernel[@]}" bare)"
install -D a/tiny.ko debug/lib/modules/1.0/kernel/drivers/tiny.ko
check_eq "a module is found under its kernel's release" "$module_line" "$("${module[@]}")"
finish
