/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that ktextctl knows of a CPU. A history or an ELF file says which one it is for, so
 * the choice is made at run time, and never by the machine that ktextctl runs on.
 *
 * To add an architecture:
 *
 *  1. Make a folder beside x86/, and fill in every member of a struct arch there.
 *  2. Add that structure to the list in arch.c, and its name to ARCH_KNOWN.
 *  3. Raise INSN_MAX_LEN or SITE_FORM_MAX if they are too small for it.
 *  4. Test it as selftests/unit/arch/ and selftests/unit/check/ test the others.
 */
#ifndef KTEXT_ARCH_ARCH_H
#define KTEXT_ARCH_ARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/span.h"

#define ARCH_FILL_SIZE 4
#define SITE_FORM_MAX 8
/* No architecture has a longer instruction. Callers read this far ahead to finish one. */
#define INSN_MAX_LEN 15
/* This holds one instruction that names the longest symbol the kernel allows. */
#define INSN_TEXT_SIZE 768

enum insn_kind {
	INSN_INVALID, /* bytes that start no instruction */
	INSN_OTHER,
	INSN_NOP,
	INSN_CALL, /* these three are direct, and have a target */
	INSN_JUMP,
	INSN_BRANCH,
	INSN_INDIRECT_CALL,
	INSN_INDIRECT_JUMP,
	INSN_RETURN,
	INSN_TRAP, /* a breakpoint, or an instruction that is meant to be undefined */
};

struct insn {
	enum insn_kind kind;
	unsigned int len;
	uint64_t target;
};

/*
 * Writes a name for @addr, such as "schedule+0x5", to @buf and returns true, or
 * returns false if there is none. The name is copied as it is: escaping is left
 * to whoever prints the instruction.
 */
typedef bool (*insn_namer)(void *ctx, uint64_t addr, char *buf, size_t size);

enum frame_base {
	FRAME_BASE_SP,
	FRAME_BASE_FP,
};

enum frame_phase {
	FRAME_PROLOGUE,
	FRAME_BODY,
	FRAME_EPILOGUE,
};

/* Where the return address is, just before an instruction of generated code runs. */
struct frame {
	enum frame_base base;
	enum frame_phase phase;
	int32_t offset; /* the nearest return address is at base + offset */
	const char *fp_register; /* holds the caller's frame pointer, or NULL if that is saved */
	int32_t fp_offset; /* a saved frame pointer is at base + fp_offset */
	const char *ra_register; /* if set, it holds the return address, and offset is unused */
	bool is_signed; /* the return address has a pointer authentication code, if the CPU has those */
};

/* The values of "base" and "method" in JSON. */
static inline const char *frame_base_name(enum frame_base base)
{
	return base == FRAME_BASE_FP ? "fp" : "sp";
}

static inline const char *frame_phase_name(enum frame_phase phase)
{
	return phase == FRAME_PROLOGUE ? "prologue" : phase == FRAME_BODY ? "body" : "epilogue";
}

enum site_role {
	SITE_BRANCH, /* of a static key; the others belong to a static call */
	SITE_CALL,
	SITE_TAIL_CALL,
	SITE_TRAMPOLINE,
};

/* What a site of a static key or a static call should do, and the code that is there. */
struct site_code {
	enum site_role role;
	uint64_t addr;
	uint64_t target; /* 0 for a static call that calls nothing */
	bool taken; /* a branch should jump to its target, and not fall through */
	bool as_built; /* a call is as the compiler left it, so it has only its plain form */
	const uint8_t *bytes;
	uint8_t len;
};

/* One way to encode a site. */
struct site_form {
	uint8_t len;
	uint8_t bytes[SITE_FORM_MAX];
};

/* The lines of a report. The first three come in this order, and each may be its first. */
enum line_kind {
	LINE_PRELUDE,
	LINE_HEADING,
	LINE_DIE,
	LINE_SEQUEL, /* a panic that is only how the report before it ends */
	LINE_DETAIL, /* it adds its flags */
	LINE_TASK,
	LINE_PC,
	LINE_LINK, /* the register that has the return address */
	LINE_REGISTERS,
	LINE_CODE,
	LINE_BYTES, /* those of a site */
	LINE_TRACE,
	LINE_FRAME,
	LINE_TRACE_END,
	LINE_MODULES,
	LINE_END,
	LINE_OFFSET,
	LINE_OWN, /* the ktext module's */
	LINE_BOOT,
	LINE_OTHER,
};

/* What follows the words. */
#define SIGN_ADDRESS 0x0001 /* the address that could not be reached */
#define SIGN_SITE 0x0002 /* the code that the report is about, or else the next line has that */
#define SIGN_TARGET 0x0004 /* where a call was going */
/* What the report is of. */
#define SIGN_FETCH 0x0008 /* that address was the program counter */
#define SIGN_WRITE 0x0010 /* it was being written to */
#define SIGN_RETURN 0x0020 /* that site is a return address */
#define SIGN_FAULT 0x0040 /* an exception of the CPU */
#define SIGN_BAD_INSN 0x0080 /* which the instruction raises whatever its operands are */
#define SIGN_TRAP 0x0100 /* a breakpoint */
#define SIGN_MEANT 0x0200 /* the kernel has raised it on purpose */
#define SIGN_STALL 0x0400 /* a wait, with the traces of any number of tasks */
/* What a whole one has. */
#define SIGN_HAS_ADDRESS 0x0800
#define SIGN_HAS_PC 0x1000 /* and the other registers */
#define SIGN_BARE_TRACE 0x2000 /* frames with no line before them to say so */
#define SIGN_VAGUE 0x4000 /* any other title is better, and without a trace it is no report */

/*
 * Words that the kernel prints. In them "%d" and "%x" stand for numbers, and "%s" for any text. A
 * list of these ends with {}.
 */
struct report_sign {
	const char *words;
	enum line_kind kind;
	const char *title;
	unsigned int flags;
};

struct arch {
	const char *name; /* as the module's status gives it, and as perf.data does */
	/* The kernel series that the tests have run on, each between blanks. */
	const char *tested;
	/* The trap that the kernel repeats over unused code space, from an aligned address on. */
	uint8_t fill[ARCH_FILL_SIZE];
	/* Returns @text without the label that an oops prints before the program counter. */
	const char *(*skip_pc_label)(const char *text);

	const struct report_sign *report_signs;
	/* After a breakpoint, an oops gives a program counter that is this far beyond it. */
	unsigned int trap_advance;
	/* An oops that cannot show the code names an address that is this far before the fault. */
	unsigned int code_lead;
	/* How many general registers a report lists, and the length of a direct call. */
	unsigned int nr_registers, call_len;
	/* If traces have no line that ends them, the outermost functions, each between blanks. */
	const char *stack_bottoms;
	/* KASAN's shadow of an address is at an eighth of it, plus this. */
	uint64_t shadow_offset;

	/* What libkdumpfile calls it, and a key that only its VMCOREINFO has. */
	const char *dump_name, *dump_key;
	/* The top bits of a pointer that the CPU ignores, and KASAN may use. */
	uint64_t tag_bits;
	/* Where modules may be, in a kernel whose text starts at @text. */
	struct span (*module_area)(uint64_t text);

	/* Every instruction starts at a multiple of this. */
	unsigned int insn_align;
	/*
	 * Decodes the instruction at the start of @bytes, of which @size (at least 1) are
	 * readable. Bytes that are invalid or cut short give INSN_INVALID, with a length
	 * from 1 to @size.
	 */
	struct insn (*decode)(uint64_t addr, const uint8_t *bytes, size_t size);
	/*
	 * Writes that instruction to @text as objdump would, and returns its length. A target
	 * is given in hex if @namer is NULL or has no name for it.
	 */
	unsigned int (*format)(char text[INSN_TEXT_SIZE], uint64_t addr, const uint8_t *bytes,
			       size_t size, insn_namer namer, void *ctx);

	/*
	 * Analyses less than 2 GiB of code that is called at its first byte, such as a BPF
	 * program or a trampoline. The result holds no pointer to @bytes; release it with free().
	 */
	void *(*analyse_frames)(const uint8_t *bytes, size_t size);
	/*
	 * Looks @offset up in that result, in constant time. Returns false if no instruction
	 * that can be reached starts there, or if the paths to it disagree.
	 */
	bool (*find_frame)(const void *analysis, size_t offset, struct frame *frame);

	/*
	 * What a site may hold can depend on where some of the kernel's functions are. Each
	 * symbol of vmlinux is passed to note_landmark(), which keeps the addresses that it
	 * needs in @landmarks, a block of landmarks_size bytes that starts out zeroed. Both may be 0.
	 */
	size_t landmarks_size;
	void (*note_landmark)(void *landmarks, const char *name, uint64_t addr, bool maybe_code);
	/* If @site is wrong and @expected is empty, this puts a form that would be right there. */
	bool (*site_is_right)(const void *landmarks, const struct site_code *site,
			      struct site_form *expected);

	uint16_t elf_machine;
	uint64_t link_text; /* where vmlinux links _text in the usual configuration */
	/* The size of the pointer that ftrace keeps just before each function, if it does. */
	uint32_t prefix_size;
	/* Whether the module loader fills that section with stubs, which have no symbols. Optional. */
	bool (*holds_stubs)(const char *section);
	/*
	 * Whether @data is a kernel as a boot loader takes it. If so, *@payload is the compressed file
	 * within it, or is empty if @data is the kernel's memory itself, from _text on.
	 */
	bool (*is_boot_image)(const uint8_t *data, size_t size, struct span *payload);
	const struct boot_rules *boot;
	/*
	 * Applies a module's relocation to the bytes at @place, of which @room are left in the
	 * section. @addr is their address, and @value the symbol's plus the addend. Returns 0,
	 * -ERANGE if the room is too small, or -EINVAL for a @type that no module may have.
	 */
	int (*relocate)(uint32_t type, uint8_t *place, size_t room, uint64_t addr, uint64_t value);
};

/* The architectures that this ktextctl knows, in words for a message. */
#define ARCH_KNOWN "x86-64 or arm64"
/* The oldest series that the module builds for. strverscmp() compares a release with it. */
#define OLDEST_RELEASE "6.1"

/* These return NULL if none fits. A history that names no architecture is from x86-64. */
const struct arch *arch_named(const char *name);
const struct arch *arch_of_elf(uint16_t machine);
const struct arch *arch_of_dump_name(const char *name);
const struct arch *arch_of_vmcoreinfo(const char *text);
const struct arch *arch_of_boot_image(const void *data, size_t size, struct span *payload);

/* Whether @release, as uname gives it, is of one of those series. */
bool arch_is_tested(const struct arch *arch, const char *release);

/* Tries every architecture's skip_pc_label(), as an address is parsed before a history is open. */
const char *arch_skip_pc_label(const char *text);

/* Little-endian numbers, at any alignment. */
static inline uint32_t load32(const void *at)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return value;
}

static inline uint64_t load64(const void *at)
{
	return load32(at) | (uint64_t)load32((const char *)at + 4) << 32;
}

/* Writes to @bytes what @size bytes of unused code space at @addr hold. */
void arch_fill(const struct arch *arch, uint64_t addr, uint8_t *bytes, size_t size);

/* Formats all the instructions in @bytes, joined by "; ". What does not fit becomes "...". */
void arch_format_all(const struct arch *arch, char text[INSN_TEXT_SIZE], uint64_t addr,
		     const uint8_t *bytes, size_t size, insn_namer namer, void *ctx);

#endif
