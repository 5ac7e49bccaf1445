// SPDX-License-Identifier: GPL-2.0
/*
 * How an arm64 kernel patches itself. The rules follow alternative.c, ftrace.c, module.c,
 * module-plts.c and pi/relocate.c in its arch/arm64/kernel/. Documentation/kernels.rst says how to
 * review them for a new kernel.
 */
#include <elf.h>
#include <errno.h>

#include "arch/arm64/ops.h"
#include "arch/boot.h"

#define PLT_SIZE 12
#define PLT_REGISTER 16
#define BR_X16 0xd61f0200
#define ADD 0x91000000
#define BTI_MASK 0xffffff3f
#define BTI 0xd503241f
#define ALT_SIZE 12
#define ALT_CALLBACK 0x8000
#define PAGE_BITS 12

static uint64_t symbol(const struct boot_object *object, const char *name)
{
	return object->kernel->symbol(object->kernel, name);
}

static void put(struct boot_object *object, uint64_t addr, uint32_t insn, enum patcher by)
{
	boot_put(object, addr, &insn, A64_SIZE, by);
}

/* Where the instruction in memory leads if it is of that @kind, or else 0. */
static uint64_t found_target(const struct boot_object *object, uint64_t addr, enum insn_kind kind)
{
	struct insn insn = {};

	if (boot_is_text(object, addr, A64_SIZE))
		insn = arm64_decode(addr, object->found + (addr - object->text.addr), A64_SIZE);
	return insn.kind == kind ? insn.target : 0;
}

static uint32_t aim_adrp(uint32_t insn, uint64_t addr, uint64_t target)
{
	return a64_with_adr_immediate(insn, (target >> PAGE_BITS) - (addr >> PAGE_BITS));
}

/* It puts @target into a register, and then runs @last. */
static void make_plt(uint32_t code[3], uint64_t addr, uint64_t target, uint32_t reg, uint32_t last)
{
	code[0] = aim_adrp(A64_ADRP | reg, addr, target);
	code[1] = a64_with(ADD | reg << 5 | reg, 10, PAGE_BITS, target);
	code[2] = last;
}

/* Entries are handed out in an order of the kernel's own, so memory says which one a site has. */
static bool put_plt(struct boot_object *module, uint64_t addr, uint64_t target, uint32_t reg,
		    uint32_t last)
{
	uint64_t first = boot_table(module, ".plt", NULL, NULL).addr;
	uint32_t code[3], none[3] = {};

	make_plt(code, addr, target, reg, last);
	if (!first || addr < first || (addr - first) % PLT_SIZE ||
	    !boot_is_text(module, addr, PLT_SIZE))
		return false;
	if (!memcmp(boot_at(module, addr, PLT_SIZE), none, PLT_SIZE))
		boot_put(module, addr, code, PLT_SIZE, BY_PLT);
	if (memcmp(boot_at(module, addr, PLT_SIZE), code, PLT_SIZE) != 0)
		return false;
	/* The kernel finds a duplicate by writing it out, in the next place that an adrp may have. */
	for (uint64_t next = addr + PLT_SIZE; last == BR_X16 && next <= addr + 2ULL * PLT_SIZE;
	     next += PLT_SIZE) {
		make_plt(code, next, target, reg, last);
		boot_allow(module, next, code, PLT_SIZE, BY_PLT);
	}
	return true;
}

/* A Cortex-A53 must have no adrp in the last two words of a page: see erratum 843419. */
static void allow_erratum(struct boot_object *module, uint64_t addr, uint32_t adrp, uint64_t page)
{
	uint32_t adr = a64_with_adr_immediate(adrp & ~(A64_ADRP ^ A64_ADR), page - addr);
	uint64_t veneer = found_target(module, addr, INSN_JUMP);

	if (a64_reaches(addr, page, 21))
		boot_allow(module, addr, &adr, A64_SIZE, BY_RELOCATION);
	else if (put_plt(module, veneer, page, a64_field(adrp, 0, 5),
			 a64_branch(A64_B, veneer + PLT_SIZE - A64_SIZE, addr + A64_SIZE)))
		put(module, addr, a64_branch(A64_B, addr, veneer), BY_RELOCATION);
}

enum base {
	ABSOLUTE,
	RELATIVE,
	PAGES
};

/* Those of the kernel's relocations that a compiler makes for a module. */
static const struct relocation {
	uint32_t type;
	enum base base;
	uint8_t size;
	/* For an instruction, so many bits of the value, from that one on, go to this place in it. */
	uint8_t width, first, shift;
} relocations[] = {
	{ R_AARCH64_ABS64, ABSOLUTE, 8 },
	{ R_AARCH64_ABS32, ABSOLUTE, 4 },
	{ R_AARCH64_ABS16, ABSOLUTE, 2 },
	{ R_AARCH64_PREL64, RELATIVE, 8 },
	{ R_AARCH64_PREL32, RELATIVE, 4 },
	{ R_AARCH64_PREL16, RELATIVE, 2 },
	{ R_AARCH64_CALL26, RELATIVE, 4, 26, 2, 0 },
	{ R_AARCH64_JUMP26, RELATIVE, 4, 26, 2, 0 },
	{ R_AARCH64_CONDBR19, RELATIVE, 4, 19, 2, 5 },
	{ R_AARCH64_LD_PREL_LO19, RELATIVE, 4, 19, 2, 5 },
	{ R_AARCH64_TSTBR14, RELATIVE, 4, 14, 2, 5 },
	{ R_AARCH64_ADR_PREL_LO21, RELATIVE, 4, 21, 0 },
	{ R_AARCH64_ADR_PREL_PG_HI21, PAGES, 4, 21, 0 },
	{ R_AARCH64_ADR_PREL_PG_HI21_NC, PAGES, 4, 21, 0 },
	{ R_AARCH64_ADD_ABS_LO12_NC, ABSOLUTE, 4, 12, 0, 10 },
	{ R_AARCH64_LDST8_ABS_LO12_NC, ABSOLUTE, 4, 12, 0, 10 },
	{ R_AARCH64_LDST16_ABS_LO12_NC, ABSOLUTE, 4, 11, 1, 10 },
	{ R_AARCH64_LDST32_ABS_LO12_NC, ABSOLUTE, 4, 10, 2, 10 },
	{ R_AARCH64_LDST64_ABS_LO12_NC, ABSOLUTE, 4, 9, 3, 10 },
	{ R_AARCH64_LDST128_ABS_LO12_NC, ABSOLUTE, 4, 8, 4, 10 },
	{ R_AARCH64_MOVW_UABS_G0, ABSOLUTE, 4, 16, 0, 5 },
	{ R_AARCH64_MOVW_UABS_G0_NC, ABSOLUTE, 4, 16, 0, 5 },
	{ R_AARCH64_MOVW_UABS_G1, ABSOLUTE, 4, 16, 16, 5 },
	{ R_AARCH64_MOVW_UABS_G1_NC, ABSOLUTE, 4, 16, 16, 5 },
	{ R_AARCH64_MOVW_UABS_G2, ABSOLUTE, 4, 16, 32, 5 },
	{ R_AARCH64_MOVW_UABS_G2_NC, ABSOLUTE, 4, 16, 32, 5 },
	{ R_AARCH64_MOVW_UABS_G3, ABSOLUTE, 4, 16, 48, 5 },
	{},
};

static const struct relocation *find_relocation(uint32_t type)
{
	const struct relocation *relocation = relocations;

	while (relocation->size && relocation->type != type)
		relocation++;
	return relocation;
}

int arm64_relocate(uint32_t type, uint8_t *place, size_t room, uint64_t addr, uint64_t value)
{
	const struct relocation *how = find_relocation(type);

	if (!how->size)
		return -EINVAL;
	if (room < how->size)
		return -ERANGE;
	value = how->base == PAGES    ? (value >> 12) - (addr >> 12) :
		how->base == RELATIVE ? value - addr :
					value;
	/* Only adr and adrp have 21 bits. */
	if (how->width == 21)
		value = a64_with_adr_immediate(load32(place), value);
	else if (how->width)
		value = a64_with(load32(place), how->shift, how->width, value >> how->first);
	memcpy(place, &value, how->size);
	return 0;
}

static void relocate(struct boot_object *module, uint32_t type, uint64_t addr, uint64_t value)
{
	size_t size = find_relocation(type)->size;
	const uint8_t *old = boot_at(module, addr, size);
	uint8_t bytes[sizeof(uint64_t)];
	uint64_t plt;

	if (!size || value == UNKNOWN) {
		boot_give_up(module, addr, size ?: A64_SIZE,
			     size ? "the address of a symbol that it uses is not known" :
				    "it has a relocation that ktext does not know");
		return;
	}
	if (!old)
		return;
	if ((type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26) &&
	    !a64_reaches(addr, value, 28)) {
		plt = found_target(module, addr, INSN_CALL) ?:
							      found_target(module, addr, INSN_JUMP);
		value = put_plt(module, plt, value, PLT_REGISTER, BR_X16) ? plt : value;
	}
	arm64_relocate(type, memcpy(bytes, old, size), size, addr, value);
	if (boot_put(module, addr, bytes, size, BY_RELOCATION) &&
	    (type == R_AARCH64_ADR_PREL_PG_HI21 || type == R_AARCH64_ADR_PREL_PG_HI21_NC) &&
	    a64_field(addr, 0, PAGE_BITS) >= 0xff8)
		allow_erratum(module, addr, load32(bytes), value >> PAGE_BITS << PAGE_BITS);
}

/* A branch out of the replacement, and any adrp, must still lead to the same place. */
static uint32_t move_insn(const uint8_t *at, uint64_t from, uint64_t to, struct span replacement)
{
	struct insn insn = arm64_decode(from, at, A64_SIZE);
	uint32_t word = load32(at);

	if (insn.target && !span_has(replacement, insn.target))
		return arm64_retarget(word, to, insn.target);
	if ((word & A64_ADR_MASK) == A64_ADRP)
		return aim_adrp(word, to, from + a64_adr_immediate(word) * (1 << PAGE_BITS));
	return word;
}

static void patch_alternative(struct boot_object *object, uint64_t entry, uint64_t nop_callback)
{
	const uint8_t *fields = boot_at(object, entry, ALT_SIZE);
	uint64_t addr = boot_follow(object, entry), from = boot_follow(object, entry + 4);
	unsigned int capability = a64_field(load32(fields + 8), 0, 15),
		     len = fields[10] & -A64_SIZE;
	uint64_t word = object->kernel->fact(object->kernel, "system_cpucaps", capability / 64);
	bool is_callback = load32(fields + 8) & ALT_CALLBACK, applies = word >> capability % 64 & 1;
	const uint8_t *new = boot_at(object, from, len);
	uint32_t code[BOOT_SITE_MAX / A64_SIZE];

	if (word == UNKNOWN || (!is_callback && !new)) {
		boot_give_up(object, addr, len, "a site has a form that ktext does not know");
	} else if (applies && is_callback && from != nop_callback) {
		/* KVM and the Spectre mitigations compute these from what no file and no fact has. */
		if (boot_differs(object, addr, len))
			boot_allow(object, addr, boot_differs(object, addr, len), len,
				   BY_ALTERNATIVE);
	} else if (applies) {
		for (size_t at = 0; at < len; at += A64_SIZE)
			code[at / A64_SIZE] = is_callback ?
						      A64_NOP :
						      move_insn(new + at, from + at, addr + at,
								(struct span){ from, from + len });
		boot_put(object, addr, code, len, BY_ALTERNATIVE);
	}
}

struct ftrace {
	/* The first is 0 unless each function has a pointer to its user just before it. */
	uint64_t nop_ops, caller, plt;
};

static void patch_ftrace_site(struct boot_object *object, const struct ftrace *ftrace,
			      uint64_t literal)
{
	uint64_t addr = literal + (ftrace->nop_ops ? sizeof(literal) : 0), target;
	const uint8_t *first = boot_at(object, addr, A64_SIZE), *user;
	enum patcher by;

	if (!first || (ftrace->nop_ops && literal % sizeof(literal)))
		return;
	addr += (load32(first) & BTI_MASK) == BTI ? A64_SIZE : 0;
	put(object, addr, A64_MOV_X9_X30, BY_FTRACE_SITE);
	if (ftrace->nop_ops)
		boot_put(object, literal, &ftrace->nop_ops, sizeof(literal), BY_FTRACE_SITE);

	addr += A64_SIZE;
	target = found_target(object, addr, INSN_CALL);
	by = target ? object->kernel->traces(object->kernel, addr,
					     target == ftrace->plt ? ftrace->caller : target) :
		      BY_NOTHING;
	if (!by)
		return;
	boot_allow(object, addr, &(uint32_t){ a64_branch(A64_BL, addr, target) }, A64_SIZE, by);
	user = ftrace->nop_ops ? boot_differs(object, literal, sizeof(literal)) : NULL;
	if (user && (int64_t)load64(user) < 0)
		boot_allow(object, literal, user, sizeof(literal), by);
}

static void patch_ftrace(struct boot_object *object)
{
	struct ftrace ftrace = { 0, symbol(object, "ftrace_caller"),
				 boot_table(object, ".text.ftrace_trampoline", NULL, NULL).addr };
	struct boot_part table = boot_table(object, "__patchable_function_entries",
					    "__start_mcount_loc", "__stop_mcount_loc");
	uint64_t call = symbol(object, "ftrace_call"),
		 callback = found_target(object, call, INSN_CALL);
	uint32_t code[3];

	if (object->kernel->fact(object->kernel, "call_ops", 0) == 1)
		ftrace.nop_ops = symbol(object, "ftrace_nop_ops");
	make_plt(code, ftrace.plt, ftrace.caller, PLT_REGISTER, BR_X16);
	if (object->is_module)
		boot_put(object, ftrace.plt, code, PLT_SIZE, BY_PLT);
	for_each_entry(at, table, sizeof(uint64_t))
		patch_ftrace_site(object, &ftrace, load64(boot_at(object, at, sizeof(uint64_t))));
	if (callback && object->kernel->starts_function(object->kernel, callback))
		boot_allow(object, call, &(uint32_t){ a64_branch(A64_BL, call, callback) },
			   A64_SIZE, BY_FTRACE);
}

static size_t encode_constant(const char *kind, uint64_t value, uint8_t *site)
{
	size_t size = !strcmp(kind, "ptr")			      ? 4 * A64_SIZE :
		      !strcmp(kind, "shift") || !strcmp(kind, "mask") ? A64_SIZE :
									0;

	for (size_t at = 0; at < size; at += A64_SIZE, value >>= 16) {
		uint32_t insn = load32(site + at);

		if (*kind == 'p')
			insn = a64_with(insn, 5, 16, value);
		else if (*kind == 's')
			insn = a64_with(insn, 16, 6, value);
		else
			insn = a64_with(insn, 10, 6, 31 - __builtin_clz((uint32_t)value | 1));
		memcpy(site + at, &insn, A64_SIZE);
	}
	return size;
}

/* A kernel that is built by Clang may turn these into the pushes and pops of a shadow stack. */
static void doubt_shadow_stack(struct boot_object *object)
{
	for (size_t at = 0; at + A64_SIZE <= object->text.size; at += A64_SIZE)
		if (load32(object->text.bytes + at) == A64_PACIASP ||
		    load32(object->text.bytes + at) == A64_AUTIASP)
			boot_give_up(object, object->text.addr + at, A64_SIZE,
				     "ktext does not know how a shadow stack is patched in");
}

/* KVM turns pointers into those of its own address space, which lies at random. */
static void allow_hypervisor(struct boot_object *object)
{
	struct boot_part table = boot_table(object, ".hyp.reloc", "__hyp_reloc_begin",
					    "__hyp_reloc_end");

	for_each_entry(at, table, sizeof(int32_t)) {
		uint64_t addr = boot_follow(object, at);
		const uint8_t *found = boot_differs(object, addr, sizeof(addr));

		if (found && !a64_field(load32(found) ^ load32(boot_at(object, addr, sizeof(addr))),
					0, PAGE_BITS))
			boot_allow(object, addr, found, sizeof(addr), BY_KASLR);
	}
}

static void patch(struct boot_object *object)
{
	struct boot_part alternatives = boot_table(object, ".altinstructions", "__alt_instructions",
						   "__alt_instructions_end");
	uint64_t nop_callback = symbol(object, "alt_cb_patch_nops");

	for_each_entry(at, alternatives, ALT_SIZE)
		patch_alternative(object, at, nop_callback);
	allow_hypervisor(object);
	patch_ftrace(object);
	boot_patch_constants(object, encode_constant);
	for (const struct site_code *site = object->sites;
	     site && site < object->sites + object->nr_sites; site++)
		put(object, site->addr,
		    site->taken ? a64_branch(A64_B, site->addr, site->target) : A64_NOP,
		    BY_STATIC_KEY);
	boot_doubt_tables(object, NULL, A64_SIZE);
	if (symbol(object, "__eh_frame_start"))
		doubt_shadow_stack(object);
}

/* An even word of the packed table is an address, and an odd one has a bit for the next 63. */
static bool move(struct boot_object *vmlinux, uint64_t offset, const uint8_t *trailer, size_t size)
{
	struct boot_part plain = boot_table(vmlinux, ".rela.dyn", "__pi_rela_start",
					    "__pi_rela_end");
	struct boot_part packed = boot_table(vmlinux, ".relr.dyn", "__pi_relr_start",
					     "__pi_relr_end");
	uint64_t next = 0;

	for_each_entry(at, plain, sizeof(Elf64_Rela)) {
		Elf64_Rela rela;

		memcpy(&rela, boot_at(vmlinux, at, sizeof(rela)), sizeof(rela));
		if (ELF64_R_TYPE(rela.r_info) == R_AARCH64_RELATIVE)
			boot_put(vmlinux, rela.r_offset + offset,
				 &(uint64_t){ rela.r_addend + offset }, sizeof(offset), BY_KASLR);
	}
	for_each_entry(at, packed, sizeof(uint64_t)) {
		uint64_t word = load64(boot_at(vmlinux, at, sizeof(word))),
			 bits = word & 1 ? word >> 1 : 1;

		next = word & 1 ? next : word + offset;
		for (; bits; bits &= bits - 1)
			boot_move(vmlinux, next + __builtin_ctzll(bits) * sizeof(word),
				  sizeof(word), offset);
		next += (word & 1 ? 63 : 1) * sizeof(word);
	}
	return plain.size || packed.size;
}

/* A kprobe is "brk #4". */
const struct boot_rules arm64_boot_rules = {
	move, NULL, relocate, patch, { 4, { 0x80, 0x00, 0x20, 0xd4 } }
};
