// SPDX-License-Identifier: GPL-2.0
/*
 * Follows the return address and the frame pointer through generated code, along every path from
 * its first instruction. Both start out in registers. The kernel's JITs move them only with mov,
 * stp and ldp, and store nothing else over a frame record.
 */
#include "arch/arm64/ops.h"
#include "base/alloc.h"

#define NR_SLOTS 4
#define STACK_MAX (1 << 24)

enum meaning {
	ANYTHING,
	RETURN_ADDRESS,
	/* A function that enters a trampoline has put its own return address into x9. */
	OUTER_RETURN_ADDRESS,
	CALLERS_FP,
	ON_STACK, /* @number is from the stack pointer at the entry */
	IN_CODE, /* @number is from the code's start */
};

struct value {
	int32_t number;
	uint16_t meaning, is_signed;
};

/* Only these registers ever hold what is followed. In this order, they are asked for it. */
enum {
	X30,
	X9,
	X10,
	X29,
	SP,
	NR_REGISTERS,
	UNFOLLOWED = NR_REGISTERS
};

static const char *const names[] = { "x30", "x9", "x10", "x29" };

struct state {
	struct value registers[NR_REGISTERS + 1];
	struct slot {
		int32_t offset;
		struct value value;
	} slots[NR_SLOTS];
	bool reached, queued, had_body;
};

struct analysis {
	size_t nr;
	uint32_t *queue; /* the offsets to visit, for as long as the analysis runs */
	size_t nr_queued;
	struct state states[];
};

/* Register 31 is the stack pointer in some places, and reads as zero in the others. */
static struct value *reg(struct state *state, uint32_t insn, unsigned int shift, bool may_be_sp)
{
	unsigned int n = a64_field(insn, shift, 5);

	state->registers[UNFOLLOWED] = (struct value){};
	return &state->registers[n == 30	      ? X30 :
				 n == 9		      ? X9 :
				 n == 10	      ? X10 :
				 n == 29	      ? X29 :
				 n == 31 && may_be_sp ? SP :
							UNFOLLOWED];
}

static struct value plus(struct value base, int64_t by)
{
	by += base.number;
	return base.meaning == ON_STACK && by > -STACK_MAX && by < STACK_MAX ?
		       (struct value){ by, ON_STACK } :
		       (struct value){};
}

static bool equal(struct value a, struct value b)
{
	return a.meaning == b.meaning && a.number == b.number && a.is_signed == b.is_signed;
}

static struct value load(const struct state *state, struct value place)
{
	for (const struct slot *slot = state->slots;
	     place.meaning && slot < state->slots + NR_SLOTS; slot++)
		if (slot->value.meaning && slot->offset == place.number)
			return slot->value;
	return (struct value){};
}

static void store(struct state *state, struct value place, struct value value)
{
	struct slot *vacant = NULL;

	for (struct slot *slot = state->slots; place.meaning && slot < state->slots + NR_SLOTS;
	     slot++) {
		if (slot->offset == place.number)
			slot->value = (struct value){};
		vacant = vacant || slot->value.meaning ? vacant : slot;
	}
	if (vacant)
		*vacant = (struct slot){ place.number, value };
}

/* stp and ldp of 64-bit registers. */
static void transfer_pair(struct state *state, uint32_t insn)
{
	const unsigned int post_index = 1, pre_index = 3, mode = a64_field(insn, 23, 2);
	struct value base = *reg(state, insn, 5, true),
		     moved = plus(base, a64_signed(insn, 15, 7) * 8);
	struct value place = plus(mode == post_index ? base : moved, 0);

	for (unsigned int shift = 0; shift <= 10; shift += 10, place = plus(place, 8)) {
		struct value loaded = load(state, place);

		if (a64_field(insn, 22, 1))
			*reg(state, insn, shift, false) = loaded;
		else
			store(state, place, *reg(state, insn, shift, false));
	}
	if (mode == post_index || mode == pre_index)
		*reg(state, insn, 5, true) = moved;
}

/* Any other load or store. Forgetting too much only makes the answer unknown. */
static void transfer(struct state *state, uint32_t insn)
{
	bool is_pair = (insn & 0x3a000000) == 0x28000000,
	     is_exclusive = (insn & 0x3f000000) == 0x08000000;
	bool is_indexed = (insn & 0x3b200400) == 0x38000400;
	bool is_store = (insn & 0x3bc00000) == 0x39000000 || (insn & 0x3be00000) == 0x38000000 ||
			(insn & 0x3be00c00) == 0x38200800;

	if (!is_store)
		*reg(state, insn, 0, false) = (struct value){};
	if (is_pair || is_exclusive)
		*reg(state, insn, 10, false) = (struct value){};
	if (is_exclusive)
		*reg(state, insn, 16, false) = (struct value){};
	if (is_indexed || (is_pair && a64_field(insn, 23, 1)))
		*reg(state, insn, 5, true) = (struct value){};
}

static void execute(struct state *state, uint32_t insn, size_t offset)
{
	bool may_be_sp = (insn & 0x3f800000) == 0x11000000 || (insn & 0x3fe00000) == 0x0b200000 ||
			 ((insn & 0x1f800000) == 0x12000000 && a64_field(insn, 29, 2) != 3);
	struct value result = {};

	if (insn == A64_PACIASP || insn == A64_AUTIASP) {
		state->registers[X30].is_signed = insn == A64_PACIASP;
		return;
	}
	if ((insn & 0xfe000000) == 0xa8000000) {
		transfer_pair(state, insn);
		return;
	}
	if ((insn & 0x0a000000) == 0x08000000) {
		transfer(state, insn);
		return;
	}
	if ((insn & 0xfffffc00) == 0x91000000) /* the JIT's mov, which adds 0 */
		result = *reg(state, insn, 5, true);
	else if ((insn & 0xbf800000) == 0x91000000) /* add and sub of a number */
		result = plus(*reg(state, insn, 5, true),
			      ((int64_t)a64_field(insn, 10, 12) << 12 * a64_field(insn, 22, 1)) *
				      (a64_field(insn, 30, 1) ? -1 : 1));
	else if ((insn & 0xffe0ffe0) == 0xaa0003e0) /* mov */
		result = *reg(state, insn, 16, false);
	else if ((insn & A64_ADR_MASK) == A64_ADR)
		result = (struct value){ (int32_t)(offset + a64_adr_immediate(insn)), IN_CODE };
	*reg(state, insn, 0, may_be_sp) = result;
}

static bool saves_x30(uint32_t insn)
{
	return insn == A64_MOV_X9_X30 || insn == 0x910003c9; /* add x9, x30, #0 */
}

static const struct slot *slot_of(const struct state *state, enum meaning meaning)
{
	for (const struct slot *slot = state->slots; slot < state->slots + NR_SLOTS; slot++)
		if (slot->value.meaning == meaning)
			return slot;
	return NULL;
}

static bool is_in_body(const struct state *state)
{
	const struct slot *saved = slot_of(state, RETURN_ADDRESS);

	return saved && equal(state->registers[X29], (struct value){ saved->offset - 8, ON_STACK });
}

/* An interrupt may overwrite what lies below the stack pointer. */
static void settle(struct state *state)
{
	for (struct slot *slot = state->slots; slot < state->slots + NR_SLOTS; slot++)
		if (state->registers[SP].meaning != ON_STACK ||
		    slot->offset < state->registers[SP].number)
			slot->value = (struct value){};
	state->had_body |= is_in_body(state);
}

/* Keeps what both know, and returns whether @to has changed. */
static bool merge(struct state *to, const struct state *from)
{
	bool changed = !to->reached;

	if (changed)
		*to = *from;
	for (size_t i = 0; i < NR_REGISTERS; i++) {
		if (to->registers[i].meaning && !equal(to->registers[i], from->registers[i])) {
			to->registers[i] = (struct value){};
			changed = true;
		}
	}
	for (struct slot *slot = to->slots; slot < to->slots + NR_SLOTS; slot++) {
		if (slot->value.meaning &&
		    !equal(slot->value, load(from, (struct value){ slot->offset, ON_STACK }))) {
			slot->value = (struct value){};
			changed = true;
		}
	}
	return changed;
}

static void reach(struct analysis *all, uint64_t offset, const struct state *from)
{
	struct state *to = offset / A64_SIZE < all->nr ? &all->states[offset / A64_SIZE] : NULL;

	if (to && merge(to, from) && !to->queued) {
		to->queued = true;
		all->queue[all->nr_queued++] = offset;
	}
}

static void step(struct analysis *all, const uint8_t *bytes, size_t offset)
{
	struct insn insn = arm64_decode(offset, bytes + offset, A64_SIZE);
	struct state state;

	all->states[offset / A64_SIZE].queued = false;
	state = all->states[offset / A64_SIZE];
	/* A trampoline calls the traced function with "adr x30, next; ret x10". */
	if (insn.kind == INSN_RETURN && a64_field(load32(bytes + offset), 5, 5) != 30 &&
	    equal(state.registers[X30], (struct value){ (int32_t)offset + A64_SIZE, IN_CODE }))
		insn.kind = INSN_INDIRECT_CALL;
	if (insn.kind == INSN_CALL || insn.kind == INSN_INDIRECT_CALL) {
		/* What is called from just after "mov x9, x30" is a trampoline, which puts x30 back. */
		if (!offset || !saves_x30(load32(bytes + offset - A64_SIZE)))
			state.registers[X30] = (struct value){};
		state.registers[X9] = state.registers[X10] = (struct value){};
	} else if (insn.kind == INSN_OTHER) {
		execute(&state, load32(bytes + offset), offset);
	}
	settle(&state);
	if (insn.kind == INSN_JUMP || insn.kind == INSN_BRANCH)
		reach(all, insn.target, &state);
	if (insn.kind != INSN_JUMP && insn.kind != INSN_INDIRECT_JUMP && insn.kind != INSN_RETURN &&
	    insn.kind != INSN_TRAP)
		reach(all, offset + A64_SIZE, &state);
}

void *arm64_analyse_frames(const uint8_t *bytes, size_t size)
{
	static const struct state entry = {
		{ [X30] = { 0, RETURN_ADDRESS },
		  [X9] = { 0, OUTER_RETURN_ADDRESS },
		  [X29] = { 0, CALLERS_FP },
		  [SP] = { 0, ON_STACK } },
		.reached = true,
	};
	size_t nr = size / A64_SIZE;
	struct analysis *all = xcalloc(1, sizeof(*all) + nr * sizeof(struct state));

	all->nr = nr;
	all->queue = xcalloc(nr, sizeof(*all->queue));
	reach(all, 0, &entry);
	while (all->nr_queued)
		step(all, bytes, all->queue[--all->nr_queued]);
	free(all->queue);
	return all;
}

static bool find_return(const struct state *state, enum meaning meaning, int32_t base,
			struct frame *frame)
{
	const struct slot *slot = slot_of(state, meaning);

	if (slot) {
		frame->offset = slot->offset - base;
		frame->is_signed = slot->value.is_signed;
		return true;
	}
	for (size_t i = 0; i < X29; i++) {
		if (state->registers[i].meaning == meaning) {
			frame->ra_register = names[i];
			frame->is_signed = state->registers[i].is_signed;
			return true;
		}
	}
	return false;
}

bool arm64_find_frame(const void *analysis, size_t offset, struct frame *frame)
{
	const struct analysis *all = analysis;
	const struct state *state;
	const struct slot *saved;
	int32_t base;

	if (offset % A64_SIZE || offset / A64_SIZE >= all->nr)
		return false;
	state = &all->states[offset / A64_SIZE];
	*frame = (struct frame){ FRAME_BASE_SP, state->had_body ? FRAME_EPILOGUE : FRAME_PROLOGUE };
	if (is_in_body(state))
		*frame = (struct frame){ FRAME_BASE_FP, FRAME_BODY };
	base = state->registers[frame->base == FRAME_BASE_FP ? X29 : SP].number;
	saved = slot_of(state, CALLERS_FP);
	if (state->registers[X29].meaning == CALLERS_FP)
		frame->fp_register = names[X29];
	else if (saved)
		frame->fp_offset = saved->offset - base;
	else
		return false;
	/* A trampoline that has called the function itself leaves for that one's caller. */
	return find_return(state, RETURN_ADDRESS, base, frame) ||
	       (state->registers[X30].meaning == OUTER_RETURN_ADDRESS &&
		find_return(state, OUTER_RETURN_ADDRESS, base, frame));
}
