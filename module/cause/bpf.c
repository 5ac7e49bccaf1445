// SPDX-License-Identifier: GPL-2.0
/*
 * BPF programs, trampolines and dispatchers. Most live in a pack: they are
 * copied in, and overwritten with int3 when freed. A program gets its symbol
 * after the copy, if at all; a trampoline or dispatcher gets it before.
 */

#include <linux/bpf.h>
#include <linux/filter.h>
#include <asm/text-patching.h>

#include "cause/cause.h"
#include "kernel/kallsyms.h"
#include "kernel/memory.h"
#include "log/ring.h"
#include "track/region.h"
#include "track/task.h"

/* A program with no name of its own is called what kallsyms will call it. */
static void program_name(char *buf, const struct bpf_prog *prog)
{
	if (*prog->aux->name)
		strscpy(buf, prog->aux->name, KTEXT_PROGRAM_LEN);
	else if (bpf_prog_was_classic(prog))
		strscpy(buf, "classic_filter", KTEXT_PROGRAM_LEN);
	else
		snprintf(buf, KTEXT_PROGRAM_LEN, "bpf_prog_%*phN", BPF_TAG_SIZE, prog->tag);
}

/* bpf_check(&prog, ...), which compiles subprograms that have no name of their own. */
void ktext_hook_bpf_check(struct ftrace_regs *regs)
{
	const struct bpf_prog *prog = *(struct bpf_prog **)ktext_arg(regs, 0);
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	strscpy(ktext_notes()->program, prog->aux->name, KTEXT_PROGRAM_LEN);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/* bpf_int_jit_compile() */
void ktext_hook_bpf_compile(struct ftrace_regs *regs)
{
	const struct bpf_prog *prog = ktext_bpf_jit_prog(ktext_arg(regs, 0), ktext_arg(regs, 1));
	struct ktext_notes *notes;
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	notes = ktext_notes();
	if (prog && (!prog->is_func || !*notes->program))
		program_name(notes->program, prog);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/* bpf_trampoline_link_prog() and bpf_trampoline_unlink_prog() */
void ktext_hook_bpf_link(struct ftrace_regs *regs)
{
	const struct bpf_prog *prog = ktext_bpf_linked_prog(ktext_arg(regs, 0));
	const struct bpf_trampoline *tramp = (void *)ktext_arg(regs, 1);
	struct ktext_notes *notes;
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	notes = ktext_notes();
	strscpy(notes->attachment, prog ? prog->aux->name : "", sizeof(notes->attachment));
	notes->attached_to = (unsigned long)tramp->func.addr;
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

void ktext_bpf_describe_pack(struct ktext_region *region)
{
	region->kind = KTEXT_REGION_BPF;
	region->flags |= KTEXT_REGION_CONTAINER;
	region->cache = false;
	strscpy(region->name, "bpf_prog_pack", sizeof(region->name));
}

/* The code starts at a random offset past the header, with int3 on either side. */
void ktext_bpf_describe_program(struct ktext_region *region, unsigned long bytes)
{
	size_t start = sizeof(struct bpf_binary_header);
	size_t end = region->extent.end - region->extent.start;

	region->kind = KTEXT_REGION_BPF;
	while (start < end && ktext_memory_is(bytes + start, 1, INT3_INSN_OPCODE))
		start++;
	while (end > start && ktext_memory_is(bytes + end - 1, 1, INT3_INSN_OPCODE))
		end--;
	if (start < end)
		region->code = (struct ktext_range){ region->extent.start + start,
						     region->extent.start + end };
}

void ktext_bpf_name(struct ktext_region *region, const struct bpf_ksym *ksym)
{
	/* FineIBT's preamble has a symbol too. */
	if (ksym->end > region->extent.end || strstarts(ksym->name, "__cfi_"))
		return;
	region->kind = KTEXT_REGION_BPF;
	region->code = (struct ktext_range){ ksym->start, ksym->end };
	strscpy(region->name, ksym->name, sizeof(region->name));
	ktext_region_renamed(region);
}

static struct ktext_region *code_at(unsigned long addr)
{
	struct ktext_region *region = ktext_region_at(addr);

	if (!region || region->kind != KTEXT_REGION_BPF || (region->flags & KTEXT_REGION_CONTAINER))
		return NULL;
	return region;
}

/* bpf_ksym_add(ksym) */
void ktext_hook_bpf_ksym(struct ftrace_regs *regs)
{
	const struct bpf_ksym *ksym = (void *)ktext_arg(regs, 0);
	struct ktext_region *region;
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	region = code_at(ksym->start);
	if (region) {
		ktext_bpf_name(region, ksym);
	} else {
		struct ktext_notes *notes = ktext_notes();

		notes->image = (struct ktext_range){ ksym->start, ksym->end };
		strscpy(notes->image_name, ksym->name, sizeof(notes->image_name));
	}
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/* Makes @region the trampoline or dispatcher that the task has just named, if it is that. */
static void describe_image(struct ktext_region *region)
{
	struct ktext_notes *notes = ktext_notes();

	if (notes->image.start != region->extent.start)
		return;
	region->extent.end = max(region->extent.end, notes->image.end);
	strscpy(region->name, notes->image_name, sizeof(region->name));
}

static void name_program(struct ktext_region *region, u32 marks)
{
	const char *name = ktext_notes()->program;

	if (marks & KTEXT_IN_SOCKET_FILTER)
		name = "socket_filter";
	else if (marks & KTEXT_IN_SECCOMP)
		name = "seccomp";
	strscpy(region->program, name, sizeof(region->program));
}

/* @region may be NULL. */
static struct ktext_op *prepare(enum ktext_action action, const struct ktext_region *region,
				const struct ktext_stack *stack)
{
	struct ktext_op *op = ktext_op_prepare(KTEXT_CAUSE_BPF, action, NULL, stack);
	struct ktext_notes *notes = ktext_notes();

	if (stack->marks & KTEXT_IN_BPF_LINK)
		ktext_subject_join(op, notes->attachment, notes->attached_to);
	else if (region)
		strscpy(op->subject, *region->program ? region->program : region->name,
			sizeof(op->subject));
	return op;
}

static struct ktext_op *copy_op(struct ktext_range range, unsigned long bytes,
				const struct ktext_stack *stack)
{
	struct ktext_region new = { .extent = range, .kind = KTEXT_REGION_BPF };
	bool compiling = stack->marks & KTEXT_IN_BPF_COMPILE;
	struct ktext_region *old = code_at(range.start);
	struct ktext_op *op;

	if (!compiling && old && range.end <= old->extent.end)
		return prepare(KTEXT_ACTION_UPDATE, old, stack);

	if (compiling) {
		ktext_bpf_describe_program(&new, bytes);
		name_program(&new, stack->marks);
	} else {
		describe_image(&new);
	}
	op = prepare(KTEXT_ACTION_CREATE, &new, stack);
	ktext_region_add(&new, op, NULL);
	return op;
}

static struct ktext_op *wipe_op(struct ktext_range range, const struct ktext_stack *stack)
{
	struct ktext_region *region = code_at(range.start);
	struct ktext_op *op;

	if (!region)
		return prepare(KTEXT_ACTION_DESTROY, NULL, stack);
	op = ktext_cause_of_death(region);
	ktext_region_remove(region, op, NULL);
	return op;
}

/* The writes follow, two pages at a time, once the task has text_mutex. No @bytes is a wipe. */
static void expect_writes(struct ftrace_regs *regs, unsigned long bytes)
{
	struct ktext_range range = { ktext_arg(regs, 0), ktext_arg(regs, 0) + ktext_arg(regs, 2) };
	const struct ktext_stack *stack;
	struct ktext_op *op;
	unsigned long flags;

	raw_spin_lock_irqsave(&ktext_lock, flags);
	stack = ktext_stack_take();
	/* What execmem wipes has died already. */
	if (range.start != range.end && (stack->marks & KTEXT_IN_BPF) &&
	    !(stack->marks & KTEXT_IN_EXECMEM)) {
		op = bytes ? copy_op(range, bytes, stack) : wipe_op(range, stack);
		op->expected = range;
	}
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

static_assert(KTEXT_DECLARED(text_poke_copy, void *, void *, const void *, size_t));
static_assert(KTEXT_DECLARED(text_poke_set, void *, void *, int, size_t));

/* text_poke_copy(addr, opcode, len). BPF's own wrappers get inlined. */
void ktext_hook_bpf_copy(struct ftrace_regs *regs)
{
	expect_writes(regs, ktext_arg(regs, 1));
}

/* text_poke_set(addr, c, len) */
void ktext_hook_bpf_invalidate(struct ftrace_regs *regs)
{
	expect_writes(regs, 0);
}

struct ktext_op *ktext_bpf_expected_write(unsigned long addr)
{
	struct ktext_op *op = ktext_op_current(KTEXT_CAUSE_BPF);

	return op && ktext_range_has(op->expected, addr) ? op : NULL;
}

/* A tail call, or a call to a trampoline from where ftrace has no site. */
struct ktext_op *ktext_bpf_write(unsigned long addr, const struct ktext_stack *stack)
{
	struct ktext_op *op;

	/* A copy is here only if it began before the history, or the task has lost its slot. */
	if (!(stack->marks & KTEXT_IN_BPF) ||
	    !(stack->marks & (KTEXT_IN_BPF_POKE | KTEXT_IN_BULK_WRITE)))
		return NULL;
	op = prepare(KTEXT_ACTION_UPDATE, code_at(addr), stack);
	op->stepped = stack->marks & KTEXT_IN_BPF_POKE;
	if (!*op->subject)
		ktext_subject_join(op, "", addr);
	return op;
}

struct ktext_op *ktext_bpf_birth(struct ktext_region *region, const struct ktext_stack *stack)
{
	if (!(stack->marks & KTEXT_IN_BPF))
		return NULL;
	region->kind = KTEXT_REGION_BPF;
	if (stack->marks & KTEXT_IN_BPF_PACK)
		ktext_bpf_describe_pack(region);
	else
		describe_image(region);
	return prepare(KTEXT_ACTION_CREATE, region, stack);
}

static void mark_released(const struct bpf_prog *prog, const struct ktext_who *who)
{
	struct ktext_region *region = prog ? code_at((unsigned long)prog->bpf_func) : NULL;

	if (!region)
		return;
	if (who->pid)
		region->asker = *who;
	/* A classic filter that is older than ktext was found by its header alone. */
	if (!*region->program && !*region->name)
		program_name(region->program, prog);
}

/* A worker frees the code later. The task that let go of it last is the one that asked. */
static void note_release(const struct bpf_prog *prog)
{
	struct ktext_who who = ktext_who_asks();
	unsigned long flags;
	u32 i;

	if (!prog->jited)
		return;
	raw_spin_lock_irqsave(&ktext_lock, flags);
	mark_released(prog, &who);
	for (i = 0; prog->aux->func && i < prog->aux->func_cnt; i++)
		mark_released(prog->aux->func[i], &who);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/* bpf_prog_put_deferred(work), which is most often called directly. */
void ktext_hook_bpf_put(struct ftrace_regs *regs)
{
	struct work_struct *work = (void *)ktext_arg(regs, 0);

	note_release(container_of(work, struct bpf_prog_aux, work)->prog);
}

/* bpf_prog_free(prog) */
void ktext_hook_bpf_free(struct ftrace_regs *regs)
{
	note_release((void *)ktext_arg(regs, 0));
}

/* sk_filter_uncharge(sk, filter). An eBPF program may have other users. */
void ktext_hook_filter_uncharge(struct ftrace_regs *regs)
{
	const struct sk_filter *filter = (void *)ktext_arg(regs, 1);

	if (refcount_read(&filter->refcnt) == 1 && bpf_prog_was_classic(filter->prog))
		note_release(filter->prog);
}
