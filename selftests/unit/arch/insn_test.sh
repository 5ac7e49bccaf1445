#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Instructions have the length and the text that objdump gives them.
# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

# objdump's text, with the few spellings that we do not share replaced.
reference()
{
	objdump -Dz -b binary -m i386:x86-64 --no-show-raw-insn "$1" |
		sed -nE 's/^ *([0-9a-f]+):\t/\1: /p' | tr -s ' ' |
		sed -E 's/ $//; s/data16 //g; s/xchg %ax,%ax/nop/'
}

agrees()
{
	insn_tool <"$1" | diff - <(reference "$2")
}

as -o "$TMP/forms.o" <<'EOF' || die 'assembling'
	.byte 0x66, 0x90
	.byte 0x0f, 0x1f, 0x44, 0x00, 0x00
	.byte 0x2e, 0x2e, 0x2e, 0x31, 0xc0
	.byte 0x3e, 0x3e, 0xc6, 0x07, 0x00
	.byte 0x67, 0x48, 0x0f, 0xb9, 0x3a
	ud1 %esp, %ecx
1:	endbr64
	call 1b
	jmp 1b
	{disp32} jmp 1b
	jne 1b
	{disp32} jae 1b
	call *%rax
	notrack jmp *0x10(%rax,%rbx,8)
	call *0x100(%rip)
	lock incl (%rdi)
	ds incl (%rdi)
	mov $0xffffffff81000000, %rax
	mov $0xc0010130, %ecx
	movabs $0xdead000000000100, %rax
	andb $0xfe, -0x8(%rbp)
	movq $0, 0(%r13)
	sarq $5, %gs:0x100(%rip)
	mov %gs:0x28, %rax
	movzbl (%rdi), %eax
	movslq %esi, %rsi
	cltq
	sete %al
	cmovg %rsi, %rdi
	push $-1
	vpaddd %zmm1, %zmm2, %zmm3{%k1}
	leave
	ret
	int3
EOF
objcopy -O binary -j .text "$TMP/forms.o" "$TMP/forms"
check 'the forms that the kernel patches in, and everyday ones' agrees "$TMP/forms" "$TMP/forms"

{ printf '\xcc' && tail -c +2 "$TMP/forms"; } >"$TMP/altered"
check_not 'the comparison notices one altered byte' agrees "$TMP/altered" "$TMP/forms"

objcopy -O binary -j .text "$KTEXTCTL" "$TMP/program"
check "a compiler's output splits into the same instructions" \
	cmp <(insn_tool <"$TMP/program" | cut -d: -f1) <(reference "$TMP/program" | cut -d: -f1)

check_eq 'bytes that are invalid or cut short stay bytes' \
	'0: .byte 0xd6 1: ret 2: .byte 0xe8 3: .byte 0x01' \
	"$(printf '\xd6\xc3\xe8\x01' | insn_tool | paste -sd ' ')"
finish
