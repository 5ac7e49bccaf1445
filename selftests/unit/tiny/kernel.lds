/* SPDX-License-Identifier: GPL-2.0 */
/* As in a real vmlinux, the tables have no sections of their own. */
ENTRY(_text)

SECTIONS
{
	. = 0xffffffff81000000;
	.text : { *(.text) *(.static_call.text) }
	. = ALIGN(4096);
	.rodata : {
		*(.rodata)
		. = ALIGN(8);
		__start___jump_table = .;
		*(__jump_table)
		__stop___jump_table = .;
		__start_static_call_sites = .;
		*(.static_call_sites)
		__stop_static_call_sites = .;
	}
	/* BOLT takes these two for granted. */
	__ksymtab : { LONG(0) }
	__ksymtab_gpl : { LONG(0) }
	.notes : { *(.note.gnu.build-id) }
	.data : {
		*(.data)
		. = ALIGN(8);
		__start___dyndbg = .;
		*(__dyndbg)
		__stop___dyndbg = .;
	}
	. = ALIGN(4096);
	.init.text : { *(.init.text) }
	. = ALIGN(4096);
	.bss : { *(.bss) }
}
