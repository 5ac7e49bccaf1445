// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the return address at each instruction of generated x86-64 code.
 *
 * It follows every path from the entry, and notes at each instruction what all the
 * paths to it agree on: where %rsp and %rbp point, and which registers and stack
 * slots hold the caller's frame pointer. Stack positions count from %rsp at the
 * entry, which is where the return address is.
 *
 * Two things are taken from the calling convention: a call comes back with %rsp
 * and the callee-saved registers as they were, and the saved frame pointer is
 * written only through %rsp or %rbp.
 */
#include <string.h>

#include <Zydis/Zydis.h>

#include "arch/x86/ops.h"
#include "base/alloc.h"

#define NOWHERE INT32_MIN
#define WORD 8

/* This is far more than any kernel stack, yet sums of positions cannot overflow. */
#define STACK_LIMIT (1 << 24)

/* With CONFIG_FRAME_POINTER, an ftrace trampoline saves the frame pointer three times. */
#define NR_SLOTS 4

#define REG_BIT(name) (1U << (ZYDIS_REGISTER_##name - ZYDIS_REGISTER_RAX))
#define CALLEE_SAVED \
	(REG_BIT(RBX) | REG_BIT(RBP) | REG_BIT(R12) | REG_BIT(R13) | REG_BIT(R14) | REG_BIT(R15))

struct state {
	int32_t sp, fp; /* stack positions, or NOWHERE */
	int32_t slots[NR_SLOTS]; /* these and regs hold the caller's frame pointer */
	uint16_t regs;
	uint16_t phase;
};

struct node {
	struct state state;
	uint32_t offset;
	uint32_t next_pending;
	bool pending;
	bool leaves; /* it returns, or jumps out of the code */
};

/*
 * There is a node for each instruction that can be reached. They are numbered from 1, so
 * that 0 means none. The finished map has them after node_at[], in the same allocation.
 */
struct frame_map {
	size_t size;
	struct node *nodes;
	size_t nr;
	uint32_t first_pending;
	uint32_t node_at[]; /* for each byte of the code */
};

static int32_t moved(int32_t position, int64_t by)
{
	if (position == NOWHERE || llabs(position + by) > STACK_LIMIT)
		return NOWHERE;
	return (int32_t)(position + by);
}

static bool slot_holds(const struct state *s, int32_t position)
{
	for (int i = 0; i < NR_SLOTS && position != NOWHERE; i++) {
		if (s->slots[i] == position)
			return true;
	}
	return false;
}

static void forget_slots(struct state *s, int32_t from, int32_t to)
{
	for (int i = 0; i < NR_SLOTS; i++) {
		if (s->slots[i] < to && s->slots[i] > from - WORD)
			s->slots[i] = NOWHERE;
	}
}

/* What an operand holds, as far as it matters here. */
struct value {
	int32_t position;
	bool caller_fp;
};

static const struct value opaque = { NOWHERE, false };

static unsigned int reg_bit(ZydisRegister reg)
{
	reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	if (reg < ZYDIS_REGISTER_RAX || reg > ZYDIS_REGISTER_R15)
		return 0;
	return 1U << (reg - ZYDIS_REGISTER_RAX);
}

static int32_t reg_position(const struct state *s, ZydisRegister reg)
{
	return reg == ZYDIS_REGISTER_RSP ? s->sp : reg == ZYDIS_REGISTER_RBP ? s->fp : NOWHERE;
}

static int32_t mem_position(const struct state *s, const ZydisDecodedOperand *op)
{
	if (op->mem.index != ZYDIS_REGISTER_NONE || op->mem.segment == ZYDIS_REGISTER_GS ||
	    op->mem.segment == ZYDIS_REGISTER_FS)
		return NOWHERE;
	return moved(reg_position(s, op->mem.base), op->mem.disp.value);
}

static struct value load(const struct state *s, const ZydisDecodedOperand *op)
{
	if (op->size != 64)
		return opaque;
	if (op->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return (struct value){ reg_position(s, op->reg.value),
				       s->regs & reg_bit(op->reg.value) };
	if (op->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return (struct value){ NOWHERE, slot_holds(s, mem_position(s, op)) };
	return opaque;
}

static void store_reg(struct state *s, ZydisRegister reg, struct value value)
{
	unsigned int bit = reg_bit(reg);

	s->regs = value.caller_fp ? s->regs | bit : s->regs & ~bit;
	if (bit == REG_BIT(RBP))
		s->fp = value.position;
	if (bit == REG_BIT(RSP)) {
		s->sp = value.position;
		/* An interrupt may overwrite whatever is below the stack pointer. */
		if (s->sp != NOWHERE)
			forget_slots(s, -STACK_LIMIT, s->sp);
	}
}

static void store_stack(struct state *s, int32_t position, int32_t size, struct value value)
{
	if (position == NOWHERE) {
		forget_slots(s, -STACK_LIMIT, STACK_LIMIT);
		return;
	}
	forget_slots(s, position, position + size);
	for (int i = 0; i < NR_SLOTS && value.caller_fp; i++) {
		if (s->slots[i] == NOWHERE) {
			s->slots[i] = position;
			break;
		}
	}
}

static void store(struct state *s, const ZydisDecodedOperand *op, struct value value)
{
	if (op->size != 64)
		value = opaque;
	if (op->type == ZYDIS_OPERAND_TYPE_REGISTER)
		store_reg(s, op->reg.value, value);
	else if (op->type == ZYDIS_OPERAND_TYPE_MEMORY && mem_position(s, op) != NOWHERE)
		store_stack(s, mem_position(s, op), op->size / 8, value);
}

static void set_sp(struct state *s, int32_t position)
{
	store_reg(s, ZYDIS_REGISTER_RSP, (struct value){ position, false });
}

static void push(struct state *s, struct value value)
{
	set_sp(s, moved(s->sp, -WORD));
	store_stack(s, s->sp, WORD, value);
}

static struct value pop(struct state *s)
{
	struct value value = { NOWHERE, slot_holds(s, s->sp) };

	set_sp(s, moved(s->sp, WORD));
	return value;
}

/*
 * Models the instructions that move or save the stack and frame pointers. Returns false for
 * any other, of which the caller only forgets what it writes.
 */
static bool execute_known(struct state *s, const ZydisDecodedInstruction *in,
			  const ZydisDecodedOperand *ops)
{
	int64_t by;

	if (in->operand_width != 64)
		return false;

	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
		push(s, load(s, &ops[0]));
		return true;
	case ZYDIS_MNEMONIC_PUSHFQ:
		push(s, opaque);
		return true;
	case ZYDIS_MNEMONIC_POP:
		store(s, &ops[0], pop(s));
		return true;
	case ZYDIS_MNEMONIC_POPFQ:
		pop(s);
		return true;
	case ZYDIS_MNEMONIC_LEAVE:
		set_sp(s, s->fp);
		store_reg(s, ZYDIS_REGISTER_RBP, pop(s));
		return true;
	case ZYDIS_MNEMONIC_CALL:
		s->regs &= CALLEE_SAVED;
		return true;
	case ZYDIS_MNEMONIC_MOV:
		store(s, &ops[0], load(s, &ops[1]));
		return true;
	case ZYDIS_MNEMONIC_LEA:
		store(s, &ops[0], (struct value){ mem_position(s, &ops[1]), false });
		return true;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (ops[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return false;
		by = in->mnemonic == ZYDIS_MNEMONIC_ADD ? ops[1].imm.value.s : -ops[1].imm.value.s;
		store(s, &ops[0], (struct value){ moved(load(s, &ops[0]).position, by), false });
		return true;
	default:
		return false;
	}
}

static void execute(struct state *s, const ZydisDecodedInstruction *in,
		    const ZydisDecodedOperand *ops)
{
	const struct state before = *s;

	if (!execute_known(s, in, ops)) {
		for (int i = 0; i < in->operand_count; i++) {
			if (ops[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
				store(s, &ops[i], opaque);
		}
	}

	/* The prologue ends when %rbp points at the frame or, without one, when %rsp is lowered. */
	if (s->phase == FRAME_PROLOGUE) {
		if (s->fp != NOWHERE || (in->mnemonic == ZYDIS_MNEMONIC_SUB && s->sp < before.sp))
			s->phase = FRAME_BODY;
	} else if (s->fp == NOWHERE && s->sp > before.sp) {
		s->phase = FRAME_EPILOGUE;
	}
}

/* Keeps in @s only what @other agrees with, and returns whether that changed @s. */
static bool meet(struct state *s, const struct state *other)
{
	const struct state before = *s;

	if (s->sp != other->sp)
		s->sp = NOWHERE;
	if (s->fp != other->fp)
		s->fp = NOWHERE;
	for (int i = 0; i < NR_SLOTS; i++) {
		if (!slot_holds(other, s->slots[i]))
			s->slots[i] = NOWHERE;
	}
	s->regs &= other->regs;
	s->phase = MAX(s->phase, other->phase);
	return memcmp(s, &before, sizeof(before)) != 0;
}

/* Notes that a path comes to @offset with @state, and queues the instruction if that is news. */
static void reach(struct frame_map *map, uint64_t offset, const struct state *state)
{
	struct node *node;

	if (offset >= map->size)
		return;
	if (map->node_at[offset]) {
		node = &map->nodes[map->node_at[offset]];
		if (!meet(&node->state, state) || node->pending)
			return;
	} else {
		map->node_at[offset] = map->nr;
		node = array_push(map->nodes, map->nr);
		*node = (struct node){ .state = *state, .offset = offset };
	}
	node->pending = true;
	node->next_pending = map->first_pending;
	map->first_pending = map->node_at[offset];
}

static void follow(struct frame_map *map, struct node *node, const ZydisDecoder *decoder,
		   const uint8_t *bytes)
{
	ZydisDecodedOperand ops[ZYDIS_MAX_OPERAND_COUNT];
	struct state state = node->state;
	ZydisDecodedInstruction in;
	uint64_t next, target;

	if (ZYAN_FAILED(ZydisDecoderDecodeFull(decoder, bytes + node->offset,
					       map->size - node->offset, &in, ops)))
		return;
	next = node->offset + in.length;
	target = in.raw.imm[0].is_relative ? next + in.raw.imm[0].value.u : UINT64_MAX;

	switch (in.mnemonic) {
	case ZYDIS_MNEMONIC_RET:
		node->leaves = true;
		break;
	case ZYDIS_MNEMONIC_JMP:
		node->leaves = target >= map->size;
		reach(map, target, &state);
		break;
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		break;
	default:
		execute(&state, &in, ops);
		if (in.mnemonic != ZYDIS_MNEMONIC_CALL)
			reach(map, target, &state);
		reach(map, next, &state);
	}
}

void *x86_analyse_frames(const uint8_t *bytes, size_t size)
{
	const struct state entry = {
		.sp = 0,
		.fp = NOWHERE,
		.slots = { [0 ... NR_SLOTS - 1] = NOWHERE },
		.regs = REG_BIT(RBP),
		.phase = FRAME_PROLOGUE,
	};
	size_t map_size = offsetof(struct frame_map, node_at) + size * sizeof(uint32_t), nodes_size;
	struct frame_map *map = xcalloc(1, map_size + sizeof(uint32_t));
	ZydisDecoder decoder;
	struct node *nodes;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	map->size = size;
	*array_push(map->nodes, map->nr) = (struct node){};
	reach(map, 0, &entry);

	/* A node is queued again only when its state has lost something, so this loop ends. */
	while (map->first_pending) {
		struct node *node = &map->nodes[map->first_pending];

		map->first_pending = node->next_pending;
		node->pending = false;
		follow(map, node, &decoder, bytes);
	}

	nodes = map->nodes;
	nodes_size = map->nr * sizeof(*nodes);
	map = xreallocarray(map, 1, map_size + nodes_size);
	map->nodes = memcpy(map->node_at + size, nodes, nodes_size);
	free(nodes);
	return map;
}

bool x86_find_frame(const void *analysis, size_t offset, struct frame *frame)
{
	const struct frame_map *map = analysis;
	const struct node *node;
	const struct state *s;
	int32_t base, slot = NOWHERE;

	if (offset >= map->size || !map->node_at[offset])
		return false;
	node = &map->nodes[map->node_at[offset]];
	s = &node->state;
	for (int i = 0; i < NR_SLOTS; i++)
		slot = MAX(slot, s->slots[i]);

	*frame = (struct frame){ .phase = s->phase, .fp_register = "%rbp" };
	if (s->sp == NOWHERE || (s->fp == slot && slot == -WORD))
		frame->base = FRAME_BASE_FP;
	base = frame->base == FRAME_BASE_FP ? s->fp : s->sp;
	if (base == NOWHERE)
		return false;

	/*
	 * A BPF trampoline that has called the traced function itself drops its
	 * own return address, and returns through the one above.
	 */
	if (s->sp > 0 && !node->leaves)
		return false;
	frame->offset = s->sp > 0 ? 0 : -base;

	if (slot == -WORD || !(s->regs & REG_BIT(RBP))) {
		if (slot == NOWHERE)
			return false;
		frame->fp_register = NULL;
		frame->fp_offset = slot - base;
	}
	return true;
}
