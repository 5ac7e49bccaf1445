// SPDX-License-Identifier: GPL-2.0
/*
 * The table of operations for x86-64, with the forms that a site may take. They are those that
 * the kernel writes in its arch/x86/kernel/jump_label.c and static_call.c. Which of them it picks
 * may depend on the CPU and its mitigations, so all that mean the same are accepted.
 */
#include <ctype.h>
#include <elf.h>
#include <string.h>

#include "arch/x86/ops.h"
#include "base/alloc.h"

/* Call depth tracking puts "sarq $5, %gs:depth(%rip)" before a function, and calls that. */
#define CALL_THUNK_SIZE 9

/* The addresses in vmlinux that decide what a static call's site may hold. */
struct x86_landmarks {
	uint64_t inlined[X86_NR_INLINED]; /* of the functions that the kernel inlines into a site */
	uint64_t returns[16]; /* of code that only returns */
	size_t nr_returns;
	bool call_thunks;
	uint64_t thunk_start, thunk_end; /* of the template for call thunks, if it has symbols */
};

static const struct site_form nop2 = { 2, { 0x66, 0x90 } };
static const struct site_form nop5 = { 5, { 0x0f, 0x1f, 0x44, 0x00, 0x00 } };
static const struct site_form ret_patched = { 5, { 0xc3, INT3, INT3, INT3, INT3 } };
static const struct site_form ret_built = { 5, { 0xc3, INT3, 0x90, 0x90, 0x90 } };
static const uint8_t trampoline_end[] = { 0x0f, 0xb9, 0xcc }; /* ud1 %esp,%ecx */

static bool is_return(const char *name)
{
	const char *end = strstr(name, "_return_thunk");

	/* set_return_thunk() only chooses a thunk, and the padding before one is never run. */
	if (!strcmp(name, "set_return_thunk") || !strncmp(name, "__pfx_", strlen("__pfx_")) ||
	    !strncmp(name, "__cfi_", strlen("__cfi_")))
		return false;
	/* Call depth tracking has a thunk of its own, which 6.6 calls __x86_return_skl. */
	return (end && !strcmp(end, "_return_thunk")) || !strcmp(name, "__x86_return_skl") ||
	       !strcmp(name, "__static_call_return");
}

static void note_landmark(void *landmarks, const char *name, uint64_t addr, bool maybe_code)
{
	struct x86_landmarks *marks = landmarks;

	if (is_return(name) && maybe_code && marks->nr_returns < ARRAY_SIZE(marks->returns))
		marks->returns[marks->nr_returns++] = addr;
	for (size_t i = 0; i < X86_NR_INLINED; i++) {
		if (!strcmp(name, x86_inlined[i].function))
			marks->inlined[i] = addr;
	}
	if (!strcmp(name, "callthunks_translate_call_dest"))
		marks->call_thunks = true;
	else if (!strcmp(name, "skl_call_thunk_template"))
		marks->thunk_start = addr;
	else if (!strcmp(name, "skl_call_thunk_tail"))
		marks->thunk_end = addr;
}

/* Each comparison goes through here, so @expected ends up as the first form that was tried. */
static bool holds(const struct site_code *site, struct site_form form, struct site_form *expected)
{
	if (!expected->len)
		*expected = form;
	return site->len >= form.len && !memcmp(site->bytes, form.bytes, form.len);
}

static bool is_conditional(const struct site_code *site)
{
	return site->len >= 6 && site->bytes[0] == 0x0f && (site->bytes[1] & 0xf0) == 0x80;
}

/* When the kernel patches a conditional tail call, it keeps the condition. */
static bool branches(const struct site_code *site, uint8_t opcode, uint64_t to,
		     struct site_form *expected)
{
	struct site_form form = { 5, { opcode } };
	int64_t distance;
	int32_t rel;

	if (site->role == SITE_TAIL_CALL && is_conditional(site))
		form = (struct site_form){ 6, { site->bytes[0], site->bytes[1] } };
	distance = (int64_t)(to - site->addr - form.len);
	rel = (int32_t)distance;
	memcpy(form.bytes + form.len - sizeof(rel), &rel, sizeof(rel));
	return holds(site, form, expected) && rel == distance;
}

static bool jump_is_right(const struct site_code *site, struct site_form *expected)
{
	int64_t distance = (int64_t)(site->target - site->addr - 2);
	bool two_bytes = distance == (int8_t)distance &&
			 (site->bytes[0] == JMP8 || site->bytes[0] == nop2.bytes[0]);

	if (!site->taken)
		return holds(site, two_bytes ? nop2 : nop5, expected);
	if (two_bytes)
		return holds(site, (struct site_form){ 2, { JMP8, (uint8_t)distance } }, expected);
	return branches(site, JMP32, site->target, expected);
}

static bool returns(const struct x86_landmarks *marks, const struct site_code *site,
		    struct site_form *expected)
{
	if (!is_conditional(site) &&
	    (holds(site, ret_patched, expected) ||
	     (site->role == SITE_TRAMPOLINE && holds(site, ret_built, expected))))
		return true;
	for (size_t i = 0; i < marks->nr_returns; i++) {
		if (branches(site, JMP32, marks->returns[i], expected))
			return true;
	}
	return false;
}

static bool call_is_right(const struct x86_landmarks *marks, const struct site_code *site,
			  struct site_form *expected)
{
	uint64_t thunk_size = marks->call_thunks ? CALL_THUNK_SIZE : 0;

	if (site->role != SITE_CALL)
		return site->target ? branches(site, JMP32, site->target, expected) :
				      returns(marks, site, expected);
	if (!site->target)
		return holds(site, nop5, expected);

	for (size_t i = 0; i < X86_NR_INLINED; i++) {
		if (site->target == marks->inlined[i] && holds(site, x86_inlined[i].form, expected))
			return true;
	}
	/* CONFIG_CALL_THUNKS_DEBUG makes the thunks longer. */
	if (marks->thunk_start && marks->thunk_end)
		thunk_size = marks->thunk_end - marks->thunk_start;
	return branches(site, CALL32, site->target, expected) ||
	       (thunk_size && branches(site, CALL32, site->target - thunk_size, expected));
}

static bool trampoline_is_right(const struct x86_landmarks *marks, const struct site_code *site,
				struct site_form *expected)
{
	bool right = call_is_right(marks, site, expected);

	if (site->len < 8 || !memcmp(site->bytes + 5, trampoline_end, sizeof(trampoline_end)))
		return right;
	if (right)
		memcpy(expected->bytes, site->bytes, 5);
	memcpy(expected->bytes + 5, trampoline_end, sizeof(trampoline_end));
	expected->len = 8;
	return false;
}

static bool site_is_right(const void *landmarks, const struct site_code *site,
			  struct site_form *expected)
{
	if (site->role == SITE_BRANCH)
		return jump_is_right(site, expected);
	if (site->role == SITE_TRAMPOLINE)
		return trampoline_is_right(landmarks, site, expected);
	if (site->as_built)
		return branches(site, site->role == SITE_CALL ? CALL32 : JMP32, site->target,
				expected);
	return call_is_right(landmarks, site, expected);
}

/* The label is "RIP: 0010:", where the number is the code segment. Either half may be missing. */
static const char *skip_pc_label(const char *text)
{
	if (!strncasecmp(text, "RIP:", strlen("RIP:"))) {
		text += strlen("RIP:");
		while (isspace((unsigned char)*text))
			text++;
	}
	return strspn(text, "0123456789abcdefABCDEF") == 4 && text[4] == ':' ? text + 5 : text;
}

#define DIES ": %x [#"
#define FAULT (SIGN_FAULT | SIGN_HAS_PC)

static const struct report_sign report_signs[] = {
	{ "Missing ENDBR: ", LINE_PRELUDE, "missing ENDBR", SIGN_TARGET | SIGN_MEANT },
	{ "jump_label: Fatal kernel bug, unexpected op at ", LINE_PRELUDE, "unexpected op",
	  SIGN_SITE },
	{ "unexpected static_call insn opcode 0x%x at ", LINE_PRELUDE, "unexpected op", SIGN_SITE },
	{ "BUG: %s stack guard page was hit", LINE_PRELUDE, "stack overflow", FAULT },
	{ "PANIC: double fault", LINE_PRELUDE, "double fault", FAULT },
	{ "BUG: unable to handle page fault for address:", LINE_HEADING, "page fault",
	  FAULT | SIGN_ADDRESS | SIGN_HAS_ADDRESS },
	{ "BUG: kernel NULL pointer dereference, address:", LINE_HEADING,
	  "NULL pointer dereference", FAULT | SIGN_ADDRESS | SIGN_HAS_ADDRESS },
	{ "#PF: supervisor instruction fetch", LINE_DETAIL, NULL, SIGN_FETCH },
	{ "#PF: supervisor write access", LINE_DETAIL, NULL, SIGN_WRITE },
	{ "int3" DIES, LINE_DIE, "breakpoint", FAULT | SIGN_BAD_INSN | SIGN_TRAP },
	{ "invalid opcode" DIES, LINE_DIE, "invalid opcode", FAULT | SIGN_BAD_INSN },
	{ "general protection fault%s" DIES, LINE_DIE, "general protection fault", FAULT },
	{ "divide error" DIES, LINE_DIE, "divide error", FAULT },
	{ "stack segment" DIES, LINE_DIE, "stack segment fault", FAULT },
	{ "stack guard page" DIES, LINE_DIE, "stack overflow", FAULT },
	{ "double fault" DIES, LINE_DIE, "double fault", FAULT },
	{ "Oops" DIES, LINE_DIE, "page fault", FAULT | SIGN_HAS_ADDRESS },
	{ "Oops: ", LINE_DIE, "oops", FAULT | SIGN_VAGUE },
	{ "RIP: ", LINE_PC },
	{ "RSP: %x:", LINE_DETAIL },
	{ "RAX: ", LINE_REGISTERS },
	{ "RDX: ", LINE_REGISTERS },
	{ "RBP: ", LINE_REGISTERS },
	{ "R1%d: ", LINE_REGISTERS },
	{ "FS: %sGS:", LINE_DETAIL },
	{ "CS: %sDS: ", LINE_DETAIL },
	{ "CR2: ", LINE_DETAIL },
	{ "DR%d: ", LINE_DETAIL },
	{ "PKRU: ", LINE_DETAIL },
	{ "</TASK>", LINE_TRACE_END },
	{ "<TASK>", LINE_DETAIL },
	{ "<%sIRQ>", LINE_DETAIL },
	{ "<%sNMI>", LINE_DETAIL },
	{ "<%s#D%s>", LINE_DETAIL },
	{ "<%sENTRY_TRAMPOLINE>", LINE_DETAIL },
	{},
};

/* It starts at one of two addresses, by whether the kernel's own is random. */
static struct span module_area(uint64_t text)
{
	return (struct span){ 0xffffffffa0000000, 0xfffffffffeffffff };
}

/* The fields are those of the kernel's Documentation/arch/x86/boot.rst. */
static bool is_boot_image(const uint8_t *data, size_t size, struct span *payload)
{
	const size_t setup_sects = 0x1f1, header = 0x202, payload_offset = 0x248,
		     payload_length = 0x24c;

	if (size < payload_length + sizeof(uint32_t) || memcmp(data + header, "HdrS", 4) != 0)
		return false;
	payload->first = ((data[setup_sects] ?: 4) + 1ULL) * 512 + load32(data + payload_offset);
	payload->last = payload->first + MAX(load32(data + payload_length), 1) - 1;
	return true;
}

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.tested = " 6.1 6.6 6.8 6.12 6.14 6.18 7.2 7.3 ",
	.fill = { INT3, INT3, INT3, INT3 },
	.skip_pc_label = skip_pc_label,
	.report_signs = report_signs,
	.trap_advance = 1,
	.code_lead = 42,
	.nr_registers = 15,
	.call_len = 5,
	.shadow_offset = 0xdffffc0000000000,
	.dump_name = "x86_64",
	.dump_key = "NUMBER(phys_base)=",
	.module_area = module_area,
	.insn_align = 1,
	.decode = x86_decode,
	.format = x86_format,
	.analyse_frames = x86_analyse_frames,
	.find_frame = x86_find_frame,
	.landmarks_size = sizeof(struct x86_landmarks),
	.note_landmark = note_landmark,
	.site_is_right = site_is_right,
	.elf_machine = EM_X86_64,
	.link_text = 0xffffffff81000000, /* unless CONFIG_PHYSICAL_START was changed */
	.is_boot_image = is_boot_image,
	.boot = &x86_boot_rules,
	.relocate = x86_relocate,
};
