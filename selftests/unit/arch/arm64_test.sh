#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# arm64's instructions read as objdump has them, and frames are followed through shapes of code
# that single-stepping does not meet.
# shellcheck source=selftests/lib/ktap.sh
. ../lib/ktap.sh

command -v aarch64-linux-gnu-as >/dev/null || skip_all 'needs binutils for arm64'

assemble()
{
	aarch64-linux-gnu-as -march=armv8.5-a -o "$TMP/code.o" || die assembling
	aarch64-linux-gnu-objcopy -O binary -j .text "$TMP/code.o" "$TMP/code"
}

# Capstone gives small numbers in decimal.
tidy()
{
	sed -E 's/\s*\/\/.*//; s/\s+/ /g; s/#0x([0-9])\b/#\1/'
}

assemble <<'END'
1:	bti c
	mov x9, x30
	nop
	bl 2f
	paciasp
	b 1b
	b.ne 1b
	cbz x3, 2f
	tbnz w0, #3, 1b
	blr x8
	br x16
	brk #4
	brk #0x100
	udf #0
	autiasp
	retaa
2:	ret
END
aarch64-linux-gnu-objdump -Dz -b binary -m aarch64 --no-show-raw-insn "$TMP/code" |
	sed -nE 's/^ *([0-9a-f]+):\t/\1: /p' | tidy >"$TMP/objdump"
insn_tool arm64 <"$TMP/code" | tidy >"$OUT"
check_same 'the forms that the kernel patches in' "$TMP/objdump" "$OUT"
check_eq 'what is unknown or cut short stays a number' '0: .inst 0xffffffff 4: .byte 0x01' \
	"$(printf '\xff\xff\xff\xff\x01' | insn_tool arm64 | paste -sd ' ')"

# has_frames NAME: each line of the input has, after "//", the state before its instruction.
has_frames()
{
	tee "$TMP/source" | assemble
	sed 's|.*// ||' "$TMP/source" >"$TMP/states"
	insn_tool arm64 frames <"$TMP/code" >"$OUT"
	check_same "$1" "$TMP/states" "$OUT"
}

has_frames 'a program with a trampoline attached' <<'END'
	add x9, x30, #0			// x30 x29
	bl . + 0x1000			// x30 x29
	paciasp				// x30 x29
	stp x29, x30, [sp, #-16]!	// x30,signed x29
	mov x29, sp			// sp+8,signed x29
	bl . + 0x1000			// fp+8,signed fp+0
	ldp x29, x30, [sp], #16		// fp+8,signed fp+0
	autiasp				// x30,signed x29
	ret				// x30 x29
	nop				// ?
END
has_frames 'a call before the frame loses the return address' <<'END'
	bl . + 0x1000			// x30 x29
	ret				// ?
END
has_frames 'so do paths that disagree' <<'END'
	cbz x0, 1f			// x30 x29
	ldr x30, [x1]			// x30 x29
1:	ret				// ?
END
has_frames "and an exception callback's switch to another frame" <<'END'
	mov x29, x2			// x30 x29
	sub sp, x29, #96		// ?
END
finish
