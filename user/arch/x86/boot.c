// SPDX-License-Identifier: GPL-2.0
/*
 * How an x86-64 kernel patches itself. The rules follow alternative.c, callthunks.c, static_call.c
 * and ftrace.c in its arch/x86/kernel/, and run in the order of alternative_instructions().
 * Documentation/kernels.rst says how to review them for a new kernel.
 */
#include <elf.h>
#include <errno.h>
#include <stdio.h>

#include "arch/boot.h"
#include "arch/x86/ops.h"
#include "base/alloc.h"

#define NOP1 0x90
#define RET 0xc3
#define ESCAPE 0x0f
#define JCC8 0x70
#define JCC32 0x80
#define CS 0x2e
#define DS 0x3e
#define LOCK 0xf0
#define REX_B 0x41
#define ENDBR 0xfa1e0ff3
#define BRANCH_SIZE 5
#define THUNK_SIZE 32
#define NR_REGISTERS 16
/* ITS is mitigated for what lies in the lower half of a cache line. */
#define UPPER_HALF 0x20

#define ALT_NOT 0x1
#define ALT_DIRECT_CALL 0x2

#define UNKNOWN_FORM "a site has a form that ktext does not know"

/*
 * The ways in which kernels differ. Stable kernels take over such changes, so the series only says
 * which way is predicted, and the others are allowed.
 */
#define OLD_NOPS 0x01 /* only runs of 0x90 are merged, into NOPs of up to 8 bytes */
#define LOCKS_IN_TEXT 0x02 /* a module's lock prefixes are patched in .text alone */
#define PADDED_INDIRECTS 0x04 /* with prefixes and int3, and not with NOPs */
#define UDB_POISON 0x08 /* a sealed ENDBR holds the byte 0xd6 */
#define CALLS_FIRST 0x10 /* calls are sent to their thunks before the alternatives */
#define INLINE_UNLOCK 0x20
#define JUMPS_AS_NOPS 0x40 /* a jump over nothing but NOPs is merged with them */

static const struct {
	unsigned int major, minor, habits;
} since[] = {
	{ 0, 0, OLD_NOPS | LOCKS_IN_TEXT },
	{ 6, 4, JUMPS_AS_NOPS },
	{ 6, 10, 0 },
	{ 6, 18, PADDED_INDIRECTS | UDB_POISON | CALLS_FIRST },
	{ 7, 3, PADDED_INDIRECTS | UDB_POISON | CALLS_FIRST | INLINE_UNLOCK },
};

static const char *const nops[] = {
	"",
	"\x90",
	"\x66\x90",
	"\x0f\x1f\x00",
	"\x0f\x1f\x40\x00",
	"\x0f\x1f\x44\x00\x00",
	"\x66\x0f\x1f\x44\x00\x00",
	"\x0f\x1f\x80\x00\x00\x00\x00",
	"\x0f\x1f\x84\x00\x00\x00\x00\x00",
	"\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00",
	"\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00",
	"\x66\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00",
};

const struct x86_inlined x86_inlined[X86_NR_INLINED] = {
	{ "__static_call_return0", { 5, { 0x2e, 0x2e, 0x2e, 0x31, 0xc0 } } },
	{ "__WARN_trap", { 5, { 0x67, 0x48, 0x0f, 0xb9, 0x3a } } },
	{ "__raw_callee_save___native_queued_spin_unlock",
	  { 5, { 0x3e, 0x3e, 0xc6, 0x07, 0x00 } } },
};

/* Call depth tracking gives these no thunk. */
static const char *const unthunked[] = { "error_entry",	    "paranoid_entry", "xen_error_entry",
					 "__switch_to_asm", "ret_from_fork",  "soft_restart_cpu",
					 "__fentry__",	    "relocate_kernel" };

struct x86 {
	struct boot_object *object;
	struct boot_kernel *kernel;
	unsigned int habits;
	bool retpoline, lfence, rethunk, its;
	uint64_t return_thunk, its_return_thunk, thunks;
	/* Of call depth tracking; the size is 0 without it. */
	uint64_t template, template_size;
	uint64_t unthunked[ARRAY_SIZE(unthunked)];
};

static uint64_t symbol(const struct x86 *x, const char *name)
{
	return x->kernel->symbol(x->kernel, name);
}

static bool has(const struct x86 *x, const char *name)
{
	return (uint8_t)x->kernel->fact(x->kernel, name, 0) == 1;
}

/* The value of a pointer among the paravirt operations, or UNKNOWN. */
static uint64_t operation_at(const struct x86 *x, uint64_t addr)
{
	static const char *const tables[] = { "pv_ops", "pv_ops_lock" };
	uint64_t value = UNKNOWN;

	for (size_t i = 0; value == UNKNOWN && i < ARRAY_SIZE(tables); i++) {
		uint64_t index = (addr - symbol(x, tables[i])) / sizeof(uint64_t);

		value = index <= UINT16_MAX ? x->kernel->fact(x->kernel, tables[i], index) :
					      UNKNOWN;
	}
	return value;
}

/* Writes the last four bytes of a branch of @len bytes at @addr. */
static void aim(uint8_t *insn, size_t len, uint64_t addr, uint64_t target)
{
	uint32_t distance = target - addr - len;

	memcpy(insn + len - sizeof(distance), &distance, sizeof(distance));
}

static uint8_t *branch(uint8_t *insn, uint8_t opcode, uint64_t addr, uint64_t target)
{
	*insn = opcode;
	aim(insn, BRANCH_SIZE, addr, target);
	return insn;
}

static uint64_t target_of(const uint8_t *insn, size_t len, uint64_t addr)
{
	return addr + len + (int32_t)load32(insn + len - sizeof(uint32_t));
}

static void add_nops(uint8_t *to, size_t len, unsigned int habits)
{
	for (; (habits & OLD_NOPS) && len > 8; len -= 8)
		to = mempcpy(to, nops[8], 8);
	if (len < ARRAY_SIZE(nops)) {
		memcpy(to, nops[len], len);
		return;
	}
	memset(to, INT3, len);
	if (len < 128)
		memcpy(to, (uint8_t[]){ JMP8, len - 2 }, 2);
	else
		branch(to, JMP32, 0, len);
}

static size_t skip_nops(const uint8_t *code, size_t at, size_t len, unsigned int habits)
{
	struct x86_layout insn;

	while (at < len && x86_layout(code + at, len - at, &insn) &&
	       (habits & OLD_NOPS ? code[at] == NOP1 : insn.is_nop))
		at += insn.len;
	return at;
}

static void merge_nops(uint8_t *code, size_t len, unsigned int habits)
{
	struct x86_layout insn;

	for (size_t at = 0, end; at < len && x86_layout(code + at, len - at, &insn); at = end) {
		bool is_jump = code[at] == JMP8 || code[at] == JMP32;
		size_t next = at + insn.len;

		end = skip_nops(code, is_jump && (habits & JUMPS_AS_NOPS) ? next : at, len, habits);
		if (is_jump && (end <= next || end != next + insn.distance))
			end = at;
		/* A lone NOP at the end is left as it is. */
		if (end > next || (end == next && end < len))
			add_nops(code + at, end - at, habits);
		end = MAX(end, next);
	}
}

/* Makes code that was built for @from, where it is @size bytes long, right for @addr. */
static void move_code(uint8_t *code, size_t size, uint64_t from, uint64_t addr)
{
	struct x86_layout insn;

	for (size_t at = 0; at < size && x86_layout(code + at, size - at, &insn); at += insn.len) {
		uint64_t distance = insn.distance + from - addr;

		if (insn.size && at + insn.len + insn.distance > size)
			memcpy(code + at + insn.offset, &distance, insn.size);
		distance += BRANCH_SIZE - 2;
		if (code[at] == JMP32 && distance + 128 < 256)
			memcpy(code + at, (uint8_t[]){ JMP8, distance, INT3, INT3, INT3 },
			       BRANCH_SIZE);
	}
}

/* Before 6.4, only a lone call or jump was moved. */
static void move_branch(uint8_t *code, size_t size, uint64_t from, uint64_t addr)
{
	uint64_t target = size == BRANCH_SIZE ? target_of(code, size, from) : 0;

	if (!target || (*code != CALL32 && *code != JMP32 && *code != JMP8))
		return;
	if (*code != CALL32 && target - addr <= 129)
		memcpy(mempcpy(code, (uint8_t[]){ JMP8, target - addr - 2 }, 2), nops[3], 3);
	else
		branch(code, *code == CALL32 ? CALL32 : JMP32, addr, target);
}

static uint8_t *make_thunk(const struct x86 *x, uint8_t *code, uint64_t addr)
{
	memcpy(code, boot_at(x->kernel->vmlinux, x->template, x->template_size), x->template_size);
	move_code(code, x->template_size, x->template, addr);
	return code;
}

/* Call depth tracking puts a thunk into the padding before @function. Returns what to call. */
static uint64_t through_thunk(const struct x86 *x, uint64_t function)
{
	uint64_t size = x->template_size, addr = function - size;
	uint8_t thunk[BOOT_SITE_MAX];
	const uint8_t *padding;

	for (size_t i = 0; size && i < ARRAY_SIZE(unthunked); i++)
		size = function == x->unthunked[i] ? 0 : size;
	if (!size)
		return function;
	make_thunk(x, thunk, addr);
	/* Another object's padding is that one's to account for. */
	if (!boot_is_text(x->object, addr, size + 1)) {
		padding = x->kernel->memory(x->kernel, x->object, addr, size);
		return padding && !memcmp(padding, thunk, size) ? addr : function;
	}
	padding = boot_at(x->object, addr, size);
	if (*padding == NOP1 && !memcmp(padding, padding + 1, size - 1))
		boot_put(x->object, addr, thunk, size, BY_CALL_DEPTH);
	return memcmp(padding, thunk, size) ? function : addr;
}

static bool leads_to_function(const struct x86 *x, const uint8_t *call, uint64_t addr)
{
	uint64_t target = target_of(call, BRANCH_SIZE, addr);

	return *call == CALL32 &&
	       (x->kernel->starts_function(x->kernel, target) ||
		x->kernel->starts_function(x->kernel, target + x->template_size));
}

static void patch_ftrace_site(const struct x86 *x, uint64_t addr)
{
	const uint8_t *site = boot_at(x->object, addr, BRANCH_SIZE);
	uint64_t target;
	enum patcher by;

	addr += site && load32(site) == ENDBR ? sizeof(uint32_t) : 0;
	site = boot_put(x->object, addr, nops[BRANCH_SIZE], BRANCH_SIZE, BY_FTRACE_SITE);
	if (!site || (*site != CALL32 && *site != JMP32))
		return;
	target = target_of(site, BRANCH_SIZE, addr);
	by = x->kernel->traces(x->kernel, addr, target) ?:
		     x->kernel->traces(x->kernel, addr, target + x->template_size);
	if (by)
		boot_allow(x->object, addr, site, BRANCH_SIZE, by);
}

/* A hypervisor's code may set an operation after its sites have been patched. */
static void allow_any_operation(const struct x86 *x, uint64_t addr, size_t len)
{
	const uint8_t *found = boot_differs(x->object, addr, len);
	uint8_t code[BOOT_SITE_MAX];

	add_nops(code, len, x->habits);
	boot_allow(x->object, addr, code, len, BY_PARAVIRT);
	if (!found || !leads_to_function(x, found, addr))
		return;
	add_nops(mempcpy(code, found, BRANCH_SIZE), len - BRANCH_SIZE, x->habits);
	boot_allow(x->object, addr, code, len, BY_PARAVIRT);
}

/* Until 6.8, paravirt calls had a table of their own. */
static void patch_paravirt(const struct x86 *x, uint64_t entry)
{
	const uint8_t *fields = boot_at(x->object, entry, 10);
	uint64_t addr = load64(fields), target = x->kernel->fact(x->kernel, "pv_ops", fields[8]);
	size_t len = fields[9], used = target == symbol(x, "_paravirt_nop") ? 0 : BRANCH_SIZE;
	uint8_t code[BOOT_SITE_MAX];

	if (target == UNKNOWN || len < BRANCH_SIZE) {
		boot_give_up(x->object, addr, len, UNKNOWN_FORM);
		return;
	}
	add_nops(branch(code, CALL32, addr, target ?: symbol(x, "paravirt_BUG")) + used, len - used,
		 x->habits);
	if (boot_put(x->object, addr, code, len, BY_PARAVIRT))
		allow_any_operation(x, addr, len);
}

/* A call or a jump to the thunk for a register, which may be conditional or have a prefix. */
struct retpoline {
	uint64_t addr;
	uint8_t old[6];
	size_t len;
	unsigned int reg;
	bool is_call, is_conditional;
};

/* Returns how many bytes come before the indirect branch. */
static size_t make_lead_in(const struct retpoline *site, bool lfence, uint8_t *code)
{
	uint8_t *at = code;

	if (site->is_conditional)
		at = mempcpy(at, (uint8_t[]){ JCC8 | ((site->old[1] & 0xf) ^ 1), site->len - 2 },
			     2);
	return (uint8_t *)mempcpy(at, "\x0f\xae\xe8", lfence ? 3 : 0) - code;
}

static uint8_t *put_indirect(uint8_t *at, bool is_call, unsigned int reg)
{
	*at = REX_B;
	return mempcpy(at + reg / 8, (uint8_t[]){ 0xff, (is_call ? 0xd0 : 0xe0) + reg % 8 }, 2);
}

/* A form that does not fit leaves the site as it was. */
static uint8_t *make_indirect(const struct retpoline *site, bool lfence, unsigned int habits,
			      uint8_t code[16])
{
	uint8_t *at = code + make_lead_in(site, lfence, memset(code, NOP1, 16));
	size_t used = at - code + 2 + site->reg / 8, room = site->len - used;

	if (used > site->len)
		return memcpy(code, site->old, site->len);
	if (site->is_call && (habits & PADDED_INDIRECTS) && room <= 3)
		at = (uint8_t *)memset(at, CS, room) + room;
	at = put_indirect(at, site->is_call, site->reg);
	if (!site->is_call)
		memset(at, INT3, habits & PADDED_INDIRECTS ? room : 1);
	merge_nops(code, site->len, habits);
	return code;
}

/* These thunks are allocated as they are needed, so one is known by what it holds. */
static void allow_its_thunk(const struct x86 *x, const struct retpoline *site)
{
	const uint8_t *found = boot_differs(x->object, site->addr, site->len), *thunk;
	uint64_t target = found ? target_of(found, site->len, site->addr) : 0;
	uint8_t wanted[4], code[sizeof(site->old)], *end = put_indirect(wanted, false, site->reg);

	*end++ = INT3;
	thunk = found ? x->kernel->memory(x->kernel, x->object, target, end - wanted) : NULL;
	aim(memcpy(code, site->old, site->len), site->len, site->addr, target);
	if (thunk && !memcmp(thunk, wanted, end - wanted))
		boot_allow(x->object, site->addr, code, site->len, BY_ITS_THUNK);
}

static bool read_retpoline(const struct x86 *x, struct retpoline *site)
{
	const uint8_t *old = boot_at(x->object, site->addr, BRANCH_SIZE);
	uint64_t offset;

	site->len = old && (*old == CS || *old == ESCAPE) ? BRANCH_SIZE + 1 : BRANCH_SIZE;
	if (!old || !boot_at(x->object, site->addr, site->len))
		return false;
	memcpy(site->old, old, site->len);
	site->is_conditional = *old == ESCAPE && (old[1] & 0xf0) == JCC32;
	site->is_call = *old != ESCAPE && old[site->len - BRANCH_SIZE] == CALL32;
	offset = target_of(old, site->len, site->addr) - x->thunks;
	site->reg = offset / THUNK_SIZE % NR_REGISTERS;
	return offset == site->reg * (uint64_t)THUNK_SIZE &&
	       (site->is_conditional || site->is_call || old[site->len - BRANCH_SIZE] == JMP32);
}

static void patch_retpoline(const struct x86 *x, uint64_t addr)
{
	struct retpoline site = { addr };
	uint8_t code[16];

	if (!read_retpoline(x, &site)) {
		boot_give_up(x->object, site.addr, sizeof(site.old), UNKNOWN_FORM);
	} else if (x->retpoline && !x->lfence) {
		memcpy(code, site.old, site.len);
		if (x->template_size)
			aim(code, site.len, site.addr,
			    site.reg * THUNK_SIZE +
				    symbol(x, site.is_call ? "__x86_indirect_call_thunk_array" :
							     "__x86_indirect_jump_thunk_array"));
		boot_put(x->object, site.addr, code, site.len, BY_RETPOLINE);
	} else if (x->its &&
		   !((site.addr + make_lead_in(&site, x->lfence, code) + 1 + site.reg / 8) &
		     UPPER_HALF)) {
		allow_its_thunk(x, &site);
	} else if (boot_put(x->object, site.addr, make_indirect(&site, x->lfence, x->habits, code),
			    site.len, BY_RETPOLINE)) {
		boot_allow(x->object, site.addr,
			   make_indirect(&site, x->lfence, x->habits ^ PADDED_INDIRECTS, code),
			   site.len, BY_RETPOLINE);
	}
}

static uint8_t *make_return(const struct x86 *x, uint8_t code[8], uint64_t addr)
{
	memset(code, INT3, 8);
	*code = RET;
	if (x->rethunk && !(x->return_thunk == x->its_return_thunk && (addr & UPPER_HALF)))
		branch(code, JMP32, addr, x->return_thunk);
	return code;
}

static void patch_return(const struct x86 *x, uint64_t addr)
{
	const uint8_t *old = boot_at(x->object, addr, BRANCH_SIZE);
	uint8_t code[8];

	/* Rust's have a prefix. A static call's trampoline may no longer return, and gets its turn. */
	if (old && (*old == JMP32 || (*old == CS && old[1] == JMP32)))
		boot_put(x->object, addr, make_return(x, code, addr), BRANCH_SIZE + (*old == CS),
			 BY_RETURN_THUNK);
	else
		boot_give_up(x->object, addr, sizeof(code), UNKNOWN_FORM);
}

static void send_to_thunk(const struct x86 *x, uint64_t addr)
{
	const uint8_t *old = boot_is_text(x->object, addr, BRANCH_SIZE) ?
				     boot_at(x->object, addr, BRANCH_SIZE) :
				     NULL;
	uint8_t code[BRANCH_SIZE];

	if (x->template_size && old && *old == CALL32)
		boot_put(x->object, addr,
			 branch(code, CALL32, addr,
				through_thunk(x, target_of(old, BRANCH_SIZE, addr))),
			 BRANCH_SIZE, BY_CALL_DEPTH);
}

struct alternative {
	uint64_t addr, from;
	unsigned int feature, flags, len, size;
};

/* Until 6.3 an entry had 12 bytes, with its one flag in the top bit of the feature. */
static struct alternative read_alternative(const struct boot_object *object, uint64_t entry,
					   size_t entry_size)
{
	const uint8_t *fields = boot_at(object, entry, entry_size);
	uint32_t word = load32(fields + 8);
	struct alternative alt = { boot_follow(object, entry),
				   boot_follow(object, entry + 4),
				   word & 0xffff,
				   word >> 16,
				   fields[entry_size - 2],
				   fields[entry_size - 1] };

	if (entry_size == 12) {
		alt.flags = alt.feature >> 15;
		alt.feature &= 0x7fff;
	}
	return alt;
}

/* Writes what @alt makes of the @len bytes @old, or for NULL what becomes of them without any. */
static bool make_alternative(const struct x86 *x, const struct alternative *alt, const uint8_t *old,
			     size_t len, unsigned int habits, uint8_t *code)
{
	const uint8_t *new = alt && alt->size ? boot_at(x->object, alt->from, alt->size) : old;
	size_t size = alt ? alt->size : len;
	uint64_t target;

	if (!new || size > len || (alt && alt->flags > (ALT_NOT | ALT_DIRECT_CALL)))
		return false;
	memcpy(memset(code, NOP1, len), new, size);
	if (alt && (alt->flags & ALT_DIRECT_CALL)) {
		target = len == BRANCH_SIZE + 1 ? operation_at(x, target_of(old, len, alt->addr)) :
						  UNKNOWN;
		if (target == UNKNOWN)
			return false;
		branch(code, CALL32, alt->addr, target ?: symbol(x, "BUG_func"));
		if (target == symbol(x, "nop_func"))
			memset(code, NOP1, len);
	} else if (alt) {
		(habits & OLD_NOPS ? move_branch : move_code)(code, size, alt->from, alt->addr);
	}
	merge_nops(code, len, habits);
	return true;
}

/* A feature may have come or gone since, so the site may hold any of its alternatives. */
static void allow_alternatives(const struct x86 *x, const struct alternative *alts, size_t nr,
			       const uint8_t *old, size_t len)
{
	static const unsigned int ways[] = { OLD_NOPS, JUMPS_AS_NOPS, 0 };
	uint8_t code[BOOT_SITE_MAX];

	for (size_t i = 0; i <= nr; i++) {
		for (size_t way = 0; way < ARRAY_SIZE(ways); way++)
			if (make_alternative(x, i < nr ? &alts[i] : NULL, old, len, ways[way],
					     code))
				boot_allow(x->object, alts->addr, code, len, BY_ALTERNATIVE);
		if (i < nr && (alts[i].flags & ALT_DIRECT_CALL) && len > BRANCH_SIZE)
			allow_any_operation(x, alts->addr, len);
	}
}

/* Of a site's alternatives, the last that applies wins. */
static void patch_alternative_site(const struct x86 *x, const struct alternative *alts, size_t nr)
{
	uint8_t old[BOOT_SITE_MAX], code[BOOT_SITE_MAX];
	const struct alternative *chosen = NULL;
	bool known = true;
	size_t len = 0;

	for (size_t i = 0; i < nr; i++) {
		uint64_t word = x->kernel->fact(x->kernel, "features", alts[i].feature / 32);

		len = MAX(len, alts[i].len);
		known &= word != UNKNOWN;
		if ((word >> alts[i].feature % 32 & 1) != (alts[i].flags & ALT_NOT))
			chosen = &alts[i];
	}
	if (!boot_at(x->object, alts->addr, len))
		return;
	memcpy(old, boot_at(x->object, alts->addr, len), len);
	if (!known || !make_alternative(x, chosen, old, len, x->habits, code))
		boot_give_up(x->object, alts->addr, len, UNKNOWN_FORM);
	else if (boot_put(x->object, alts->addr, code, len,
			  chosen && (chosen->flags & ALT_DIRECT_CALL) ? BY_PARAVIRT :
									BY_ALTERNATIVE))
		allow_alternatives(x, alts, nr, old, len);
}

static bool entries_fit(const struct boot_object *object, struct boot_part table, size_t entry_size)
{
	for_each_entry(at, table, entry_size) {
		struct alternative alt = read_alternative(object, at, entry_size);

		if (!boot_at(object, alt.addr, alt.len) ||
		    (alt.size && !boot_at(object, alt.from, alt.size)))
			return false;
	}
	return !(table.size % entry_size);
}

static void patch_alternatives(const struct x86 *x, struct boot_part table)
{
	size_t size = x->habits & OLD_NOPS ? 12 : 14, nr = 0;
	struct alternative *alts = NULL;

	if (!entries_fit(x->object, table, size))
		size ^= 12 ^ 14;
	if (!entries_fit(x->object, table, size)) {
		boot_give_up(x->object, x->object->text.addr, x->object->text.size,
			     "its table of alternatives has a form that ktext does not know");
		return;
	}
	for_each_entry(at, table, size)
		*array_push(alts, nr) = read_alternative(x->object, at, size);
	for (size_t first = 0, end = 0; first < nr; first = end) {
		while (end < nr && alts[end].addr == alts[first].addr)
			end++;
		patch_alternative_site(x, alts + first, end - first);
	}
	for (size_t i = 0; i < nr && !(x->habits & CALLS_FIRST); i++)
		send_to_thunk(x, alts[i].addr);
	free(alts);
}

static void seal_endbr(const struct x86 *x, uint64_t addr)
{
	static const char *const poisons[] = { "\x66\x0f\x1f\x00", "\x0f\x1f\x40\xd6" };
	const uint8_t *old = boot_at(x->object, addr, sizeof(uint32_t));
	bool udb = x->habits & UDB_POISON;

	if (old && load32(old) == ENDBR && boot_put(x->object, addr, poisons[udb], 4, BY_ENDBR))
		boot_allow(x->object, addr, poisons[!udb], 4, BY_ENDBR);
}

/* A kernel that has found only one CPU drops its locks, until a second comes. */
static void patch_locks(const struct x86 *x, struct boot_part table)
{
	struct boot_part text = boot_table(x->object, ".text", NULL, NULL);
	static const uint8_t forms[] = { LOCK, DS };

	if (!has(x, "uniproc_patched"))
		return;
	for_each_entry(at, table, sizeof(int32_t)) {
		uint64_t addr = boot_follow(x->object, at);
		const uint8_t *old = boot_at(x->object, addr, 1);
		bool dropped = !(x->habits & LOCKS_IN_TEXT) || addr - text.addr < text.size;

		if (addr != at && old && *old == LOCK &&
		    boot_put(x->object, addr, &forms[dropped], 1, BY_LOCK_PREFIX))
			boot_allow(x->object, addr, &forms[!dropped], 1, BY_LOCK_PREFIX);
	}
}

static size_t encode_constant(const char *kind, uint64_t value, uint8_t *site)
{
	size_t size = !strcmp(kind, "ptr") ? 8 : !strcmp(kind, "mask") ? 4 : !strcmp(kind, "shift");

	memcpy(site, &value, size);
	return size;
}

static size_t make_jump(const struct site_code *site, const uint8_t *old, uint8_t *code)
{
	size_t len = *old == JMP8 || *old == (uint8_t)*nops[2] ? 2 : BRANCH_SIZE;

	if (!site->taken)
		memcpy(code, nops[len], len);
	else if (len == 2)
		memcpy(code, (uint8_t[]){ JMP8, site->target - site->addr - 2 }, len);
	else
		branch(code, JMP32, site->addr, site->target);
	return len;
}

static size_t make_static_call(const struct x86 *x, const struct site_code *site,
			       const uint8_t *old, uint8_t code[8])
{
	uint64_t target = site->role == SITE_CALL && site->target ? through_thunk(x, site->target) :
								    site->target;

	if (site->role != SITE_CALL && *old == ESCAPE) {
		aim(memcpy(code, old, 2), BRANCH_SIZE + 1, site->addr,
		    target	       ?:
			    x->rethunk ? x->return_thunk :
					 symbol(x, "__static_call_return"));
		return BRANCH_SIZE + 1;
	}
	if (target)
		branch(code, site->role == SITE_CALL ? CALL32 : JMP32, site->addr, target);
	else if (site->role == SITE_CALL)
		memcpy(code, nops[BRANCH_SIZE], BRANCH_SIZE);
	else
		make_return(x, code, site->addr);
	for (size_t i = 0;
	     target && site->role == SITE_CALL && i < X86_NR_INLINED - !(x->habits & INLINE_UNLOCK);
	     i++)
		if (target == symbol(x, x86_inlined[i].function))
			memcpy(code, x86_inlined[i].form.bytes, BRANCH_SIZE);
	return BRANCH_SIZE;
}

static void patch_site(const struct x86 *x, const struct site_code *site)
{
	const uint8_t *old = boot_at(x->object, site->addr, 2);
	uint8_t code[8];

	if (old && site->role == SITE_BRANCH)
		boot_put(x->object, site->addr, code, make_jump(site, old, code), BY_STATIC_KEY);
	else if (old)
		boot_put(x->object, site->addr, code, make_static_call(x, site, old, code),
			 BY_STATIC_CALL);
}

/* These call the one user of ftrace, or the function that goes through all of them. */
static void patch_ftrace_call(const struct x86 *x, const char *name)
{
	uint64_t addr = symbol(x, name), list = symbol(x, "arch_ftrace_ops_list_func");
	uint8_t code[BRANCH_SIZE];
	const uint8_t *found;

	if (!boot_is_text(x->object, addr, BRANCH_SIZE))
		return;
	found = boot_put(x->object, addr, branch(code, CALL32, addr, list), BRANCH_SIZE, BY_FTRACE);
	if (found && leads_to_function(x, found, addr))
		boot_allow(x->object, addr, found, BRANCH_SIZE, BY_FTRACE);
}

/* Any function may have been called by other code, and its thunk is never taken out again. */
static void allow_thunks(const struct x86 *x)
{
	const struct boot_part *text = &x->object->text;
	uint8_t thunk[BOOT_SITE_MAX];

	for (size_t at = 0; x->template_size && at < text->size; at++)
		if (text->bytes[at] == NOP1 && x->object->found[at] != NOP1 &&
		    x->kernel->starts_function(x->kernel, text->addr + at + x->template_size))
			boot_allow(x->object, text->addr + at,
				   make_thunk(x, thunk, text->addr + at), x->template_size,
				   BY_CALL_DEPTH);
}

/* FineIBT, and kCFI beside it, rewrite the checks that come before each indirect branch too. */
static void doubt_cfi(const struct x86 *x, uint64_t addr)
{
	boot_give_up(x->object, addr - 16, 22, "ktext does not know how CFI is patched");
}

/* Whether patch() accounts for that table of sites. */
static bool is_known(const char *name)
{
	return !strcmp(name, ".retpoline_sites") || !strcmp(name, ".return_sites") ||
	       !strcmp(name, ".call_sites") || !strcmp(name, ".static_call_sites");
}

static void patch_sites(const struct x86 *x, const char *section,
			void (*rule)(const struct x86 *x, uint64_t addr))
{
	struct boot_part table = boot_table(x->object, section, NULL, NULL);

	for_each_entry(at, table, sizeof(int32_t))
		rule(x, boot_follow(x->object, at));
}

static void describe(struct x86 *x)
{
	unsigned int major = 0, minor = 0;

	sscanf(x->kernel->release, "%3u.%3u", &major, &minor);
	for (size_t i = 0; i < ARRAY_SIZE(since); i++)
		if (major > since[i].major || (major == since[i].major && minor >= since[i].minor))
			x->habits = since[i].habits;
	x->retpoline = has(x, "retpoline");
	x->lfence = has(x, "retpoline_lfence");
	x->rethunk = has(x, "rethunk");
	x->its = has(x, "its");
	x->return_thunk = x->kernel->fact(x->kernel, "x86_return_thunk", 0);
	if (x->return_thunk == UNKNOWN)
		x->return_thunk = symbol(x, "__x86_return_thunk");
	x->its_return_thunk = symbol(x, "its_return_thunk");
	x->thunks = symbol(x, "__x86_indirect_thunk_array");
	x->template = symbol(x, "skl_call_thunk_template");
	x->template_size = has(x, "call_depth") ? symbol(x, "skl_call_thunk_tail") - x->template :
						  0;
	if (x->template_size > BOOT_SITE_MAX ||
	    !boot_at(x->kernel->vmlinux, x->template, x->template_size))
		x->template_size = 0;
	for (size_t i = 0; i < ARRAY_SIZE(unthunked); i++)
		x->unthunked[i] = symbol(x, unthunked[i]);
}

/* In the kernel's order. */
static void patch(struct boot_object *object)
{
	struct boot_part mcount = boot_table(object, "__mcount_loc", "__start_mcount_loc",
					     "__stop_mcount_loc");
	struct boot_part paravirt = boot_table(object, ".parainstructions", NULL, NULL);
	struct x86 x = { object, object->kernel };

	describe(&x);
	for_each_entry(at, mcount, sizeof(uint64_t))
		patch_ftrace_site(&x, load64(boot_at(object, at, sizeof(uint64_t))));
	for_each_entry(at, paravirt, 16)
		patch_paravirt(&x, at);
	if (boot_table(object, ".cfi_sites", NULL, NULL).size)
		patch_sites(&x, ".retpoline_sites", doubt_cfi);
	patch_sites(&x, ".retpoline_sites", patch_retpoline);
	patch_sites(&x, ".return_sites", patch_return);
	if (x.habits & CALLS_FIRST)
		patch_sites(&x, ".call_sites", send_to_thunk);
	patch_alternatives(&x, boot_table(object, ".altinstructions", NULL, NULL));
	if (!(x.habits & CALLS_FIRST))
		patch_sites(&x, ".call_sites", send_to_thunk);
	patch_sites(&x, ".ibt_endbr_seal", seal_endbr);
	patch_locks(&x, boot_table(object, ".smp_locks", NULL, NULL));
	boot_doubt_tables(object, is_known, 16);
	boot_patch_constants(object, encode_constant);
	for (size_t i = 0; i < object->nr_sites; i++)
		patch_site(&x, &object->sites[i]);
	patch_ftrace_call(&x, "ftrace_call");
	patch_ftrace_call(&x, "ftrace_regs_call");
	allow_thunks(&x);
}

/*
 * Lists of link-time addresses follow the ELF file, each led by a 0: of 64-bit addresses, of
 * distances to per-CPU data, which does not move, and of 32-bit addresses. Since 6.15 it does move.
 */
static bool move(struct boot_object *vmlinux, uint64_t offset, const uint8_t *trailer, size_t size)
{
	size_t nr_lists = 0, list = 0;

	for (size_t at = 0; at + 4 <= size; at += 4)
		nr_lists += !load32(trailer + at);
	if (nr_lists < 2 || nr_lists > 3 || load32(trailer))
		return false;
	for (size_t at = 0; at + 4 <= size; at += 4) {
		int32_t addr = (int32_t)load32(trailer + at);

		list += !addr;
		if (addr)
			boot_move(vmlinux, addr + offset, list == 1 ? 8 : 4,
				  list == 2 && nr_lists == 3 ? -offset : offset);
	}
	return true;
}

static void move_one(struct boot_object *vmlinux, uint64_t offset, uint32_t type, uint64_t addr,
		     bool target_moves)
{
	if (target_moves && (type == R_X86_64_64 || type == R_X86_64_32 || type == R_X86_64_32S))
		boot_move(vmlinux, addr, type == R_X86_64_64 ? 8 : 4, offset);
	else if (!target_moves && (type == R_X86_64_PC32 || type == R_X86_64_PLT32))
		boot_move(vmlinux, addr, 4, -offset);
}

static size_t relocation_size(uint32_t type)
{
	return type == R_X86_64_64 || type == R_X86_64_PC64 ? 8 : 4;
}

/* The types are those of the kernel's apply_relocate_add(). */
int x86_relocate(uint32_t type, uint8_t *place, size_t room, uint64_t addr, uint64_t value)
{
	size_t size = relocation_size(type);

	if (room < size)
		return -ERANGE;
	if (type == R_X86_64_PC32 || type == R_X86_64_PLT32 || type == R_X86_64_PC64)
		value -= addr;
	else if (type != R_X86_64_64 && type != R_X86_64_32 && type != R_X86_64_32S)
		return -EINVAL;
	memcpy(place, &value, size);
	return 0;
}

static void relocate(struct boot_object *module, uint32_t type, uint64_t addr, uint64_t value)
{
	size_t size = relocation_size(type);
	uint8_t bytes[sizeof(uint64_t)];

	if (value == UNKNOWN)
		boot_give_up(module, addr, size,
			     "the address of a symbol that it uses is not known");
	else if (x86_relocate(type, bytes, size, addr, value))
		boot_give_up(module, addr, sizeof(bytes),
			     "it has a relocation that ktext does not know");
	else
		boot_put(module, addr, bytes, size, BY_RELOCATION);
}

const struct boot_rules x86_boot_rules = { move, move_one, relocate, patch, { 1, { INT3 } } };
