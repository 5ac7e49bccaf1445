/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A kernel in miniature: each kind of site, and the tables that list them.
 * With -DMODULE it is a module, which takes some of its keys from elsewhere.
 */

.macro function name
	.p2align 4
	.type \name, @function
\name:
.endm

.macro end name
	.size \name, . - \name
.endm

.macro object name, size
	.balign 8
	.type \name, @object
	.size \name, \size
\name:
.endm

.macro key on
	.long \on, 0
	.quad \on
.endm

/* Lists the instruction that follows. Bit 0 of the key says that it is likely. */
.macro jump_site key, target
	.pushsection __jump_table, "aw"
	.balign 8
	.long .Lsite\@ - ., \target - .
	.quad \key - .
	.popsection
.Lsite\@:
.endm

/* Likewise. Bit 0 of the key marks a tail call. */
.macro call_site key
	.pushsection .static_call_sites, "aw"
	.balign 4
	.long .Lsite\@ - ., \key - .
	.popsection
.Lsite\@:
.endm

.macro nop2
	.byte 0x66, 0x90
.endm

.macro nop5
	.byte 0x0f, 0x1f, 0x44, 0x00, 0x00
.endm

.macro static_call name, target, body:vararg
	.pushsection .static_call.text, "ax"
	.globl __SCT__\name
	.balign 4
	.type __SCT__\name, @function
__SCT__\name:
	\body
	ud1 %esp, %ecx
	end __SCT__\name
	.popsection
	.pushsection .data
	.globl __SCK__\name
	object __SCK__\name, 16
	.quad \target, 0
	.popsection
.endm

	static_call hook, first_target, {disp32} jmp first_target
	static_call tp_func_event, __traceiter_event, {disp32} jmp __traceiter_event
	static_call idle, 0, .byte 0xc3, 0xcc, 0x90, 0x90, 0x90

	.text
	.globl _text
_text:
	function keys
	jump_site key_off, 1f
	nop2
	jump_site key_on, 2f
	jmp 2f
1:	inc %eax
	jump_site key_on + 1, 3f
	nop5
2:	inc %ebx
	jump_site key_array, 3f
	nop5
	jump_site key_array + 16, 3f
	nop5
	jump_site key_array + 48, 3f
	nop5
	jump_site device + 32, 3f
	nop5
	jump_site __tracepoint_event + 8, 3f
	nop5
	jump_site debug_line + 40, 3f
	nop5
	inc %ecx
3:	ret
	end keys
	.skip 64, 0xcc /* room for BOLT to rearrange it */

	function calls
	test %edi, %edi
	je 1f
	call_site __SCK__hook
	call __SCT__hook
	test %eax, %eax
	jne 2f
1:	call_site __SCK__tp_func_event
	call __SCT__tp_func_event
	call_site __SCK__idle
	call __SCT__idle
	ret
2:	call_site __SCK__hook + 1
	jmp __SCT__hook
	end calls
	.skip 32, 0xcc

	function first_target
	ret
	end first_target

	function __traceiter_event
	ret
	end __traceiter_event

#ifdef MODULE
	function imports
	jump_site foreign_key, 1f
	{disp32} jmp 1f
	call_site __SCT__cond_resched
	call __SCT__cond_resched
1:	ret
	end imports

	.section .modinfo, "a"
	.string "license=GPL", "name=tiny"
#endif

	.section .init.text, "ax"
	function start
	call_site __SCK__hook
	call __SCT__hook
	jump_site key_off, 1f
	nop2
	inc %eax
1:	ret
	end start

	.data
	object key_on, 16
	key 1
	object __tracepoint_event, 72
	.skip 72
	object device, 64
	.skip 64

	.bss
	object key_off, 16
	.skip 16
	object key_array, 64
	.skip 64

	.section .rodata
.Lfile:	.string "drivers/tiny.c"

	.section __dyndbg, "aw"
	object debug_line, 56
	.quad 0, 0, .Lfile, 0
	.long 42 | 63 << 18, 0
	key 0

	.section .note.GNU-stack, "", @progbits
