#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "sites -k" and "verify -k" on a kernel in miniature, sound and damaged.
# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

build=$PWD/tiny/build
cd "$TMP" || exit 1
"$build" good || die 'building'

summary()
{
	ktextctl sites -j -k "$@" |
		jq -r '"\(.name) \(.target // .enabled) \(.sites)+\(.init_sites)"' | paste -sd ,
}

calls='event __traceiter_event 1+0,hook first_target 2+1,idle NULL 1+0'
keys='device+0x20 false 1+0,drivers/tiny.c:42 false 1+0,event false 1+0'
more='key_array false 1+0,key_array+0x10 false 1+0,key_array+0x30 false 1+0'
more+=',key_off false 1+1,key_on true 2+0'
check_eq 'vmlinux: names, states and counts' "$calls,$keys,$more" "$(summary good/vmlinux)"
module="cond_resched null 1+0,$calls,$keys,foreign_key null 1+0,$more"
check_eq 'a module: the same, and what it imports' "$module" "$(summary good/tiny.ko)"
for packer in xz gzip zstd; do
	$packer -c good/tiny.ko >"packed.$packer"
	check_eq "a module packed by $packer" "$module" "$(summary "packed.$packer")"
	head -c -20 "packed.$packer" >short
	check_status '... and cut short' 2 ktextctl sites -k short
	check_grep '... says so' "its $packer data is damaged or cut short" "$ERR"
done

xz --lzma2=preset=0,dict=128MiB <good/tiny.ko >wide.xz
zstd --long=27 <good/tiny.ko >wide.zstd
for packer in xz zstd; do
	check_eq "$packer's dictionary may be as large as the kernel's build makes it" "$module" \
		"$(summary "wide.$packer")"
	# The sanitizer cannot start under "ulimit -v", but it has a limit of its own.
	ASAN_OPTIONS=$ASAN_OPTIONS:allocator_may_return_null=1:max_allocation_size_mb=32 \
		run ktextctl sites -k "wide.$packer"
	check_grep '... and a lack of memory for it is not damage' 'out of memory for unpacking' "$ERR"
done

check_eq '--calls' "$calls" "$(summary good/vmlinux --calls)"
check_eq "a tracepoint's name finds its call and its key" \
	'event __traceiter_event 1+0,event false 1+0' "$(summary good/vmlinux event)"
check_eq 'an element goes by its offset' 'key_array+0x10 false 1+0,key_array+0x30 false 1+0' \
	"$(summary good/vmlinux --keys key_array+0x10 '*+0x30')"
check_status 'a file alone cannot say what has changed' 2 ktextctl sites --changed -k good/vmlinux
check_grep '... and the cure is named' 'drop -k .* or add -i' "$ERR"
for option in --raw --no-disk; do
	run ktextctl dis $option -k good/vmlinux keys
	check_grep "dis $option does not ignore -k" 'cannot go with -k' "$ERR"
done

check_eq "call sites are where objdump sees calls of trampolines" \
	"$(objdump -d good/vmlinux | awk '/(call|jmp) .*<__SCT__/ { print "0x" $1 }' | tr -d : | sort)" \
	"$(ktextctl sites -jlk good/vmlinux | jq -r 'select(.role // "" | test("call")).addr' | sort)"

mkdir -p tree/arch/boot one two none
cp good/vmlinux good/tiny.ko tree
echo junk | tee tree/vmlinux-gdb.py tree/bzImage >tree/arch/boot/vmlinux
cp packed.xz one/tiny.ko.xz
cp good/tiny.ko two/a.ko
cp good/tiny.ko two/b.ko
check_eq 'a build tree stands for its vmlinux' "$calls,$keys,$more" "$(summary tree)"
check_eq 'a folder with one module stands for that' "$module" "$(summary one)"
check_status 'verify takes a folder too' 0 ktextctl verify -k tree
check_status 'a folder with two modules is refused' 2 ktextctl sites -k two
check_grep '... naming both' 'two/a.ko and two/b.ko: name one file' "$ERR"
check_status 'so is an empty one' 2 ktextctl verify -k none

check_status 'verify passes vmlinux' 0 ktextctl verify -k good/vmlinux
check_status 'verify passes the module' 0 ktextctl verify -k good/tiny.ko

# planted NAME SED-SCRIPT STATUS REGEX COMMAND...: the fault shows in both kinds of file.
planted()
{
	"$build" bad "$2" || die "building: $1"
	for file in vmlinux tiny.ko; do
		check_status "$1, in $file" "$3" ktextctl "${@:5}" -k "bad/$file"
		cat "$ERR" >>"$OUT"
		check_grep '... is named' "$4"
	done
}

planted 'a call of the wrong trampoline' 's/call __SCT__idle/call __SCT__hook/' 1 \
	'"symbol":"calls\+0x12".*call __SCT__idle.*call __SCT__hook' verify -j
planted 'a tail call marked as a call' 's/__SCK__hook + 1/__SCK__hook/' 1 \
	'"symbol":"calls\+0x18"' verify -j
planted 'a jump that should be a NOP' 's/key_on, 2f/key_off, 2f/' 1 \
	'"symbol":"keys\+0x2".*"expected":"6690"' verify -j
planted 'a jump to another place' 's/key_on, 2f/key_on, 3f/' 1 '"symbol":"keys\+0x2"' verify -j
planted 'entries that are a byte off' 's/\.Lsite\\@ - \., \\key/.Lsite\\@ + 1 - ., \\key/' 1 \
	'"symbol":"calls\+0x5"' verify -j
planted 'a site outside the code' 's/\.Lsite\\@ - \., \\key/key_on - ., \\key/' 2 \
	'damaged: its static-call table has a site outside the code' sites
planted 'a call with no key' 's/call_site __SCK__idle/call_site key_on/' 2 \
	'damaged: entry 2 of the static-call table has no key' sites
planted 'a jump with no target' 's/device + 32, 3f/device + 32, device/' 2 \
	'damaged: entry 6 of the jump table leads to no code' sites
planted 'half an entry' '$ a .section .static_call_sites; .long 0' 2 \
	'damaged: the table .static_call_sites has [0-9]+ bytes' sites

refused()
{
	check_status "$1" 2 ktextctl sites -k "$2"
	check_grep '... with its reason' "$3" "$ERR"
}

: >empty
mkfifo pipe
head -c 3000 good/vmlinux >short
objcopy --strip-all good/vmlinux stripped
objcopy --only-keep-debug good/vmlinux debug
head -c 200M /dev/zero | zstd -1 >bomb
printf '%514sHdrS%510s' '' '' >bzImage
refused 'no file' absent 'No such file'
refused 'an empty file' empty 'is empty'
refused 'a pipe' pipe 'not a regular file'
refused 'a script' "$build" 'no ELF file'
refused 'a boot image' bzImage 'name the vmlinux'
refused 'a program' "$KTEXTCTL" 'neither a vmlinux nor a module'
refused 'a file that was cut short' short 'is damaged'
refused 'a stripped file' stripped 'has no symbols'
refused 'debug info alone' debug 'only debug info'
refused 'a file that unpacks without end' bomb 'unpacks to over 64 MiB'
zstd --long=30 <good/tiny.ko >wider
refused 'a dictionary that is too large' wider 'needs a larger zstd dictionary'
"$build" old 's/"license=GPL"/"vermagic=3.10.0 SMP"/
	$ a .section .rodata; linux_banner: .string "Linux version 4.19.0-9 (a@b)"; .fill 64' ||
	die 'building'
refused 'an old module' old/tiny.ko 'is for Linux 3\.10\.0, whose tables have an older form'
refused 'an old kernel' old/vmlinux 'is for Linux 4\.19\.0-9, whose'

"$build" odd 's/^\t\.string "license.*/.string "name=a\\033[2J\\377"/' || die 'building'
run ktextctl sites -k odd/tiny.ko key_on
check_grep 'a name cannot act on the terminal' '\[a\\x1b\[2J\\xff\]'
finish
