// SPDX-License-Identifier: GPL-2.0
/*
 * BPF programs, trampolines and dispatchers. Most of them live in a pack, which is a large
 * executable allocation. They are copied into it, and wiped when they are freed. A program
 * gets its symbol after the copy, if at all. A trampoline or a dispatcher, which the
 * kernel calls an image, gets it before.
 *
 * The making and the freeing of code that needs no privilege go into the filters' lanes. Any other
 * write to such code needs privilege, and stays in the main lane.
 */

#include <linux/bpf.h>
#include <linux/filter.h>

#include "attach/claim.h"
#include "cause/bpf.h"
#include "cause/cause.h"

struct bpf_notes {
	/* What its loader called the program that the task is compiling, and its full name. */
	char given[BPF_OBJ_NAME_LEN];
	char program[KTEXT_NAME_LEN];
	bool privileged, classic;
	u32 lane_flags; /* of the regions that are made for it */
	/* The program that it is attaching or detaching, which of the two, and the function. */
	char attachment[KTEXT_NAME_LEN];
	enum ktext_action direction; /* "update", once an operation has said so */
	unsigned long attached_to;
	struct ktext_claim *detaching;
	/* The image that it has given a symbol, and has yet to write. */
	struct ktext_range image;
	char image_name[KTEXT_NAME_LEN];
	/* What it will copy, or wipe if there are no bytes, once it has the lock. */
	struct ktext_range coming;
	unsigned long bytes;
};

static struct ktext_notes bpf_notes = { sizeof(struct bpf_notes) };

#define HAS_JIT IS_ENABLED(CONFIG_BPF_JIT)
#define HAS_EBPF (HAS_JIT && IS_ENABLED(CONFIG_BPF_SYSCALL))

static struct ktext_mark in_compile = {
	{ "bpf_int_jit_compile" },
	"new BPF programs",
	HAS_JIT,
};
static struct ktext_mark in_link = {
	{ "bpf_trampoline_link_prog", "bpf_trampoline_unlink_prog", "bpf_trampoline_multi_attach",
	  "bpf_trampoline_multi_detach" },
	"what a BPF trampoline is for",
	HAS_EBPF,
};
static struct ktext_mark in_multi_link = {
	{ "bpf_kprobe_multi_link_attach", "bpf_kprobe_multi_link_release" },
	"what a kprobe.multi link patches",
	IS_ENABLED(CONFIG_BPF_EVENTS) && IS_ENABLED(CONFIG_FPROBE) && HAS_EBPF,
};
static struct ktext_mark in_struct_ops = {
	{ "bpf_struct_ops_map_update_elem", "bpf_struct_ops_test_run" },
	"the trampolines of struct_ops",
	HAS_EBPF,
};
static struct ktext_mark in_map_free = {
	{ "bpf_struct_ops_map_free", "__bpf_struct_ops_map_free" },
	"the end of a struct_ops map",
	HAS_EBPF,
};
static struct ktext_mark in_new_pack = {
	{ "bpf_prog_pack_alloc", "alloc_new_pack" },
	"packs of BPF programs",
	HAS_JIT,
};
static struct ktext_mark in_poke = {
	{ "bpf_arch_text_poke", "__bpf_arch_text_poke" },
	"tail calls of BPF",
	HAS_JIT,
};
static struct ktext_mark in_other_bpf = {
	{ "__sys_bpf", "bpf_link_free", "bpf_dispatcher_change_prog", "bpf_trampoline_update",
	  "bpf_prog_pack_free", "bpf_arch_text_copy", "bpf_arch_text_invalidate",
	  "arch_prepare_bpf_trampoline" },
	"what else BPF patches",
	HAS_JIT,
};
static struct ktext_mark in_bulk_write = {
	{ "text_poke_copy", "text_poke_set", "bpf_arch_text_copy", "bpf_arch_text_invalidate",
	  "arch_prepare_bpf_trampoline" },
	"copies of BPF code",
	HAS_JIT,
};
static struct ktext_mark in_socket_filter = {
	{ "sk_attach_filter", "sk_reuseport_attach_filter" },
	"names of socket filters",
	true,
};
static struct ktext_mark in_seccomp = {
	{ "do_seccomp" },
	"names of seccomp filters",
	IS_ENABLED(CONFIG_SECCOMP),
};

static bool in_bpf(const struct ktext_stack *stack)
{
	return ktext_stack_has(stack, &in_other_bpf) || ktext_stack_has(stack, &in_compile) ||
	       ktext_stack_has(stack, &in_link) || ktext_stack_has(stack, &in_new_pack) ||
	       ktext_stack_has(stack, &in_poke) || ktext_stack_has(stack, &in_multi_link);
}

bool ktext_bpf_needs_privilege(const struct bpf_prog *prog)
{
	return !bpf_prog_was_classic(prog) && prog->type != BPF_PROG_TYPE_SOCKET_FILTER &&
	       prog->type != BPF_PROG_TYPE_CGROUP_SKB;
}

/* bpf_capable() would ask the security modules, which may log, and may run BPF programs. */
static bool has_bpf_privilege(void)
{
	const struct cred *cred = current_cred();

	return cred->user_ns == &init_user_ns && (cap_raised(cred->cap_effective, CAP_BPF) ||
						  cap_raised(cred->cap_effective, CAP_SYS_ADMIN));
}

static u32 lane_flags_for(const struct bpf_prog *prog)
{
	if (bpf_prog_was_classic(prog))
		return KTEXT_REGION_FILTER;
	if (ktext_bpf_needs_privilege(prog) || has_bpf_privilege())
		return 0;
	return KTEXT_REGION_FILTER | KTEXT_REGION_PROGRAM;
}

u32 ktext_bpf_lane_flags(const struct ktext_stack *stack)
{
	const struct bpf_notes *notes;

	if (!ktext_stack_has(stack, &in_compile))
		return 0;
	notes = ktext_task_notes(&bpf_notes);
	return notes->lane_flags;
}

/* bpf_check(&prog, ...), which compiles subprograms that have no name of their own. */
static void program_checking(struct ftrace_regs *regs)
{
	const struct bpf_prog *prog = *(struct bpf_prog **)ktext_arg(regs, 0);
	struct bpf_notes *notes = ktext_task_notes(&bpf_notes);

	strscpy(notes->given, prog->aux->name, sizeof(notes->given));
}

/* bpf_int_jit_compile() */
static void program_compiling(struct ftrace_regs *regs)
{
	const struct bpf_prog *prog = ktext_bpf_jit_prog(ktext_arg(regs, 0), ktext_arg(regs, 1));
	struct bpf_notes *notes = ktext_task_notes(&bpf_notes);

	if (!prog)
		return;
	ktext_program_name(notes->program, prog, prog->is_func ? notes->given : prog->aux->name);
	notes->privileged = ktext_bpf_needs_privilege(prog);
	notes->classic = bpf_prog_was_classic(prog);
	notes->lane_flags = lane_flags_for(prog);
	/* With a request, the task is known to need its notes until it leaves the kernel. */
	ktext_exit_work();
}

static void note_attachment(const struct bpf_prog *prog, enum ktext_action direction,
			    const struct bpf_trampoline *tramp)
{
	struct bpf_notes *notes = ktext_task_notes(&bpf_notes);

	notes->attachment[0] = '\0';
	if (prog)
		ktext_program_name(notes->attachment, prog, prog->aux->name);
	notes->direction = direction;
	notes->attached_to = tramp ? (unsigned long)tramp->func.addr : 0;
}

/* bpf_trampoline_link_prog(link, tr, ...) */
static void program_linking(struct ftrace_regs *regs)
{
	note_attachment(ktext_bpf_linked_prog(ktext_arg(regs, 0)), KTEXT_ACTION_ENABLE,
			(void *)ktext_arg(regs, 1));
}

/* bpf_trampoline_unlink_prog(link, tr, ...) */
static void program_unlinking(struct ftrace_regs *regs)
{
	note_attachment(ktext_bpf_linked_prog(ktext_arg(regs, 0)), KTEXT_ACTION_DISABLE,
			(void *)ktext_arg(regs, 1));
}

/* bpf_struct_ops_prepare_trampoline(tlinks, link, ...) */
static void operation_linking(struct ftrace_regs *regs)
{
	note_attachment(ktext_bpf_linked_prog(ktext_arg(regs, 1)), KTEXT_ACTION_UPDATE, NULL);
}

static void link_changing(const struct bpf_link *link, enum ktext_action direction)
{
	const struct bpf_prog *prog = link->prog;
	struct bpf_notes *notes = ktext_task_notes(&bpf_notes);
	bool is_fprobe = link->type == BPF_LINK_TYPE_KPROBE_MULTI;
	struct ktext_claim *claim;
	struct ktext_op *op;

	claim = ktext_claim(KTEXT_CLUE(LINK, link));
	if (!is_fprobe &&
	    (!prog || (prog->type != BPF_PROG_TYPE_TRACING && prog->type != BPF_PROG_TYPE_LSM &&
		       prog->type != BPF_PROG_TYPE_EXT)))
		return;
	op = ktext_op_last();
	if (op)
		op->compound = false;
	note_attachment(prog, direction, NULL);
	ktext_claim_await(claim, KTEXT_VIA_BPF);
	/* If its functions all have fprobes already, then ftrace has nothing to update. */
	if (is_fprobe && KTEXT_FPROBES_SHARE_OPS)
		ktext_claim(KTEXT_CLUE(FPROBES, NULL, 1));
	/* A link loses its id first, and under no lock that a scan could wait for. */
	claim->under_way = direction == KTEXT_ACTION_DISABLE &&
			   ktext_bpf_link_targets(link, NULL, 0);
	notes->detaching = claim;
}

/* bpf_link_prime(link, primer), which comes before attaching. */
static void link_making(struct ftrace_regs *regs)
{
	link_changing((void *)ktext_arg(regs, 0), KTEXT_ACTION_ENABLE);
}

/* bpf_link_free(link), which detaches. */
static void link_freeing(struct ftrace_regs *regs)
{
	link_changing((void *)ktext_arg(regs, 0), KTEXT_ACTION_DISABLE);
}

/* bpf_trampoline_put(tr), which follows the unlinking of a program. */
static void trampoline_putting(struct ftrace_regs *regs)
{
	struct bpf_notes *notes = ktext_task_notes(&bpf_notes);

	if (notes->detaching)
		ktext_claim_finish(notes->detaching);
	notes->detaching = NULL;
}

/* Only the first patch of one link or unlink switches the program on or off. */
static enum ktext_action take_direction(struct bpf_notes *notes)
{
	enum ktext_action direction = notes->direction;

	notes->direction = KTEXT_ACTION_UPDATE;
	return direction;
}

/*
 * To change the trampoline of a function that has one already, the kernel runs two updates of
 * ftrace, for a stub that comes and goes. Together they are the one operation of the program.
 */
static void name_attached_site(struct ktext_op *op, unsigned long site)
{
	struct bpf_notes *notes = ktext_task_notes(&bpf_notes);

	if (ktext_stack_has(&op->stack, &in_multi_link))
		ktext_subject_set_attached(op, KTEXT_SUBJECT_PROGRAM, notes->attachment, 0);
	if (!ktext_stack_has(&op->stack, &in_link))
		return;
	ktext_subject_set_attached(op, KTEXT_SUBJECT_PROGRAM, notes->attachment,
				   notes->attached_to);
	if (site)
		return;
	op->intent = take_direction(notes);
	if (ktext_holds(ktext_kernel.direct_mutex)) {
		op->lock = ktext_kernel.direct_mutex;
		op->compound = true;
	}
}

void ktext_bpf_describe_pack(struct ktext_region *region)
{
	region->kind = KTEXT_REGION_BPF;
	region->flags |= KTEXT_REGION_CONTAINER;
	region->cache = false;
	strscpy(region->name, "bpf_prog_pack", sizeof(region->name));
}

/* The code starts at a random offset past the header, and has filler on either side. */
void ktext_bpf_describe_program(struct ktext_region *region, unsigned long bytes)
{
	size_t start = sizeof(struct bpf_binary_header);
	size_t end = region->extent.end - region->extent.start, step;

	region->kind = KTEXT_REGION_BPF;
	for (step = 64; step >= ktext_arch.insn_align; step /= 4) {
		while (start + step <= end &&
		       ktext_memory_is(bytes + start, step, ktext_arch.filler))
			start += step;
		while (start + step <= end &&
		       ktext_memory_is(bytes + end - step, step, ktext_arch.filler))
			end -= step;
	}
	if (start < end)
		region->code = (struct ktext_range){ region->extent.start + start,
						     region->extent.start + end };
}

void ktext_bpf_give_symbol(struct ktext_region *region, const struct bpf_ksym *ksym)
{
	/* FineIBT's preamble has a symbol too. */
	if (ksym->end > region->extent.end || strstarts(ksym->name, "__cfi_"))
		return;
	region->kind = KTEXT_REGION_BPF;
	region->code = (struct ktext_range){ ksym->start, ksym->end };
	strscpy(region->name, ksym->name, sizeof(region->name));
	/* Old code passes for a filter until it gets a symbol, which takes privilege. */
	if (!region->born)
		ktext_region_promote(region);
	ktext_region_renamed(region);
}

static struct ktext_region *code_at(unsigned long addr)
{
	struct ktext_region *region = ktext_region_at(addr);

	if (!region || region->kind != KTEXT_REGION_BPF || (region->flags & KTEXT_REGION_CONTAINER))
		return NULL;
	return region;
}

/* Only a program that was loaded with privilege gets a symbol. It may have no id yet. */
static void claim_program(const struct bpf_prog_aux *aux)
{
	if (!aux->prog->is_func)
		ktext_claim(KTEXT_CLUE(LOADED, aux->prog));
}

/* bpf_ksym_add(ksym) */
static void symbol_adding(struct ftrace_regs *regs)
{
	const struct bpf_ksym *ksym = (void *)ktext_arg(regs, 0);
	struct ktext_region *region = code_at(ksym->start);
	struct bpf_notes *notes;

	if (ksym->prog)
		claim_program(container_of(ksym, struct bpf_prog_aux, ksym));
	if (region) {
		ktext_bpf_give_symbol(region, ksym);
		return;
	}
	notes = ktext_task_notes(&bpf_notes);
	notes->image = (struct ktext_range){ ksym->start, ksym->end };
	strscpy(notes->image_name, ksym->name, sizeof(notes->image_name));
}

/*
 * If @region is the image that the task has just given a symbol, this describes it so. An image
 * that is made for a program takes its subject from that program, and keeps it for life.
 */
static void describe_image(struct ktext_region *region, const struct ktext_stack *stack)
{
	const struct bpf_notes *notes = ktext_task_notes(&bpf_notes);
	static char function[KSYM_SYMBOL_LEN];

	if (notes->image.start == region->extent.start) {
		region->extent.end = max(region->extent.end, notes->image.end);
		strscpy(region->name, notes->image_name, sizeof(region->name));
	}
	if (ktext_stack_has(stack, &in_struct_ops)) {
		ktext_region_set_subject(region, KTEXT_SUBJECT_PROGRAM, notes->attachment,
					 "struct_ops");
		strscpy(region->name, "bpf_struct_ops_trampoline", sizeof(region->name));
	} else if (ktext_stack_has(stack, &in_link)) {
		ktext_function_name(function, notes->attached_to);
		if (*notes->attachment)
			ktext_region_set_subject(region, KTEXT_SUBJECT_PROGRAM, notes->attachment,
						 function);
		else
			ktext_region_set_subject(region, KTEXT_SUBJECT_PLACE, function, "");
	} else if (!*region->name) {
		ktext_region_set_subject(region, KTEXT_SUBJECT_CODE, "bpf_image", "");
	}
}

/* A classic filter gets no symbol, so it is named after what it is for and who made it. */
static void name_compiled(struct ktext_region *region, const struct ktext_stack *stack)
{
	const struct bpf_notes *notes = ktext_task_notes(&bpf_notes);
	struct ktext_who who = ktext_process_of(current);

	if (ktext_stack_has(stack, &in_socket_filter))
		ktext_region_set_subject(region, KTEXT_SUBJECT_FILTER, "socket_filter", "");
	else if (ktext_stack_has(stack, &in_seccomp))
		ktext_region_set_subject(region, KTEXT_SUBJECT_FILTER, "seccomp", "");
	else
		ktext_region_set_subject(region,
					 notes->classic ? KTEXT_SUBJECT_SOME_FILTER :
							  KTEXT_SUBJECT_PROGRAM,
					 notes->program, "");
	region->filter = !notes->privileged;
	region->flags |= notes->lane_flags;
	if (region->subject_kind != KTEXT_SUBJECT_PROGRAM)
		scnprintf(region->name, sizeof(region->name), "%s:%s[%d]", region->subject,
			  who.comm, who.pid);
}

/* What another mechanism has asked for is part of that one's history. */
static void set_lane(struct ktext_op *op, u32 region_flags)
{
	if (op->via == KTEXT_VIA_NONE)
		op->lane = ktext_lane_of(region_flags);
}

/* @region may be NULL. */
static struct ktext_op *prepare(enum ktext_action action, const struct ktext_region *region,
				const struct ktext_stack *stack)
{
	struct ktext_op *op = ktext_op_prepare(KTEXT_CAUSE_BPF, action, NULL, stack);

	if (region)
		ktext_subject_from_region(op, region);
	if (action == KTEXT_ACTION_CREATE)
		set_lane(op, region->flags);
	return op;
}

static struct ktext_op *copy_op(struct ktext_range range, unsigned long bytes,
				const struct ktext_stack *stack)
{
	struct ktext_region new = { .extent = range, .kind = KTEXT_REGION_BPF };
	bool compiling = ktext_stack_has(stack, &in_compile);
	struct ktext_region *old = code_at(range.start);
	struct ktext_op *op;

	if (!compiling && old && range.end <= old->extent.end)
		return prepare(KTEXT_ACTION_UPDATE, old, stack);

	if (compiling) {
		ktext_bpf_describe_program(&new, bytes);
		name_compiled(&new, stack);
	} else {
		describe_image(&new, stack);
	}
	op = prepare(KTEXT_ACTION_CREATE, &new, stack);
	ktext_region_add(&new, op, NULL);
	return op;
}

/* One wipe may end several regions, such as all the trampolines of a struct_ops map. */
static struct ktext_op *wipe_op(struct ktext_range range, const struct ktext_stack *stack)
{
	struct ktext_region *region = code_at(range.start);
	struct ktext_op *op;

	op = region ? ktext_region_dies(region, NULL, stack) : NULL;
	while ((region = ktext_region_from(range.start + 1)) && region->extent.start < range.end &&
	       region == code_at(region->extent.start) && !region->mapped)
		op = ktext_region_dies(region, NULL, stack);
	if (op)
		return op;
	op = prepare(KTEXT_ACTION_DESTROY, NULL, stack);
	ktext_subject_set(op, KTEXT_SUBJECT_CODE, "bpf_image");

	/* What has never been written to has had no birth. */
	region = ktext_region_at(range.start);
	if (region && region->untracked &&
	    !ktext_memory_is(range.start, sizeof(u32), ktext_arch.filler)) {
		ktext_subject_set(op, KTEXT_SUBJECT_SOME_FILTER, "untracked_code");
		set_lane(op, region->marker_flags);
		ktext_region_untracked_dies(region, op);
	}
	return op;
}

/*
 * The writes will follow in pieces, once the task has the kernel's lock for them. Only then does
 * a region come or go, so that whoever holds off writes sees regions that agree with memory.
 */
void ktext_bpf_expect_writes(unsigned long start, size_t len, unsigned long bytes)
{
	struct bpf_notes *notes = ktext_task_notes(&bpf_notes);

	notes->coming = (struct ktext_range){ start, start + len };
	notes->bytes = bytes;
}

static struct ktext_op *bpf_foretold(unsigned long addr, struct ftrace_regs *regs)
{
	struct bpf_notes *notes = ktext_task_notes(&bpf_notes);
	struct ktext_op *op = ktext_op_current(KTEXT_CAUSE_BPF);
	struct ktext_range range = notes->coming;
	const struct ktext_stack *stack;

	if (op && ktext_range_has(op->expected, addr))
		return op;
	notes->coming = (struct ktext_range){};
	/* On some kernels ftrace copies its trampolines in the same way, and may do that for BPF. */
	if (addr != range.start || ktext_range_is_empty(range) ||
	    ktext_holds(ktext_kernel.ftrace_lock))
		return NULL;
	stack = ktext_stack_take(regs);
	if (!in_bpf(stack) || !ktext_stack_has(stack, &in_bulk_write))
		return NULL;
	op = notes->bytes ? copy_op(range, notes->bytes, stack) : wipe_op(range, stack);
	op->expected = range;
	return op;
}

/*
 * This is a tail call, or a call to a trampoline from where ftrace has no site. A copy
 * comes here only if its task has lost its slot.
 */
static struct ktext_op *bpf_writes(unsigned long addr, size_t len, const struct ktext_stack *stack)
{
	struct bpf_notes *notes = ktext_task_notes(&bpf_notes);
	struct ktext_op *op;

	if (!ktext_stack_has(stack, &in_poke) &&
	    !(in_bpf(stack) && ktext_stack_has(stack, &in_bulk_write)))
		return NULL;
	op = prepare(KTEXT_ACTION_UPDATE, code_at(addr), stack);
	if (ktext_stack_has(stack, &in_link) &&
	    addr - notes->attached_to <= ktext_arch.ftrace_offset) {
		op->action = take_direction(notes);
		ktext_subject_set_attached(op, KTEXT_SUBJECT_PROGRAM, notes->attachment, addr);
	}
	if (!*op->subject.name)
		ktext_subject_set_attached(op, KTEXT_SUBJECT_PLACE, "", addr);
	return op;
}

static struct ktext_op *bpf_born(struct ktext_region *region, const struct ktext_stack *stack)
{
	if (!in_bpf(stack))
		return NULL;
	region->kind = KTEXT_REGION_BPF;
	if (ktext_stack_has(stack, &in_new_pack)) {
		ktext_bpf_describe_pack(region);
		region->flags |= ktext_bpf_lane_flags(stack);
	} else {
		describe_image(region, stack);
	}
	return prepare(KTEXT_ACTION_CREATE, region, stack);
}

static struct ktext_op *bpf_dies(const struct ktext_region *region, const struct ktext_stack *stack)
{
	struct ktext_op *op;

	/* The page of a struct_ops map that is older than ktext has nothing to be known by. */
	if (region->kind != KTEXT_REGION_BPF && !ktext_stack_has(stack, &in_map_free))
		return NULL;
	op = ktext_op_for_death(KTEXT_CAUSE_BPF, region, stack);
	set_lane(op, region->flags);
	if (!*op->subject.name)
		ktext_subject_set(op, KTEXT_SUBJECT_CODE, "bpf_image");
	return op;
}

static void mark_released(const struct bpf_prog *prog, const struct ktext_who *who)
{
	struct ktext_region *region = prog ? code_at((unsigned long)prog->bpf_func) : NULL;

	if (region && who->pid)
		region->asker = *who;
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

/* __bpf_prog_put_noref(prog, deferred), which follows the loss of its last reference. */
static void program_putting(struct ftrace_regs *regs)
{
	const struct bpf_prog *prog = (void *)ktext_arg(regs, 0);
	unsigned long flags;

	note_release(prog);
	if (list_empty(&prog->aux->ksym.lnode))
		return;
	raw_spin_lock_irqsave(&ktext_lock, flags);
	claim_program(prog->aux);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/* bpf_prog_free(prog) */
static void program_freeing(struct ftrace_regs *regs)
{
	note_release((void *)ktext_arg(regs, 0));
}

/* sk_filter_uncharge(sk, filter). An eBPF program may have other users. */
static void filter_uncharging(struct ftrace_regs *regs)
{
	const struct sk_filter *filter = (void *)ktext_arg(regs, 1);

	if (refcount_read(&filter->refcnt) == 1 && bpf_prog_was_classic(filter->prog))
		note_release(filter->prog);
}

#define JIT (KTEXT_TAP_OPTIONAL | KTEXT_TAP_IF(HAS_JIT))
#define EBPF (KTEXT_TAP_OPTIONAL | KTEXT_TAP_IF(HAS_EBPF))

static struct ktext_tap taps[] = {
	KTEXT_TAP("bpf_ksym_add", symbol_adding, "symbols of BPF code", JIT),
	KTEXT_TAP("bpf_int_jit_compile", program_compiling, "names of BPF programs", JIT),
	KTEXT_TAP("bpf_check", program_checking, "names of BPF subprograms", EBPF),
	KTEXT_TAP("bpf_trampoline_link_prog", program_linking, "attached BPF programs", EBPF),
	KTEXT_TAP("bpf_trampoline_unlink_prog", program_unlinking, "detached BPF programs", EBPF),
	KTEXT_TAP("bpf_struct_ops_prepare_trampoline", operation_linking,
		  "names of struct_ops trampolines", EBPF),
	KTEXT_TAP("bpf_link_prime", link_making, "who attached a BPF program", EBPF),
	KTEXT_TAP("bpf_link_free", link_freeing, "when a BPF program was detached", EBPF),
	KTEXT_TAP("bpf_trampoline_put", trampoline_putting, "the end of a BPF detachment",
		  EBPF | KTEXT_TAP_CLONES),
	KTEXT_TAP("__bpf_prog_put_noref", program_putting, "who freed a BPF program",
		  EBPF | KTEXT_TAP_UNLOCKED),
	KTEXT_TAP("bpf_prog_free", program_freeing, "who freed a seccomp filter",
		  JIT | KTEXT_TAP_UNLOCKED),
	KTEXT_TAP("sk_filter_uncharge", filter_uncharging, "who freed a socket filter",
		  JIT | KTEXT_TAP_UNLOCKED),
	{}
};

static struct ktext_mark *const marks[] = { &in_compile,       &in_link,      &in_new_pack,
					    &in_poke,	       &in_other_bpf, &in_bulk_write,
					    &in_socket_filter, &in_seccomp,   &in_multi_link,
					    &in_struct_ops,    &in_map_free,  NULL };

DEFINE_KTEXT_MECHANISM(bpf) = {
	.taps = taps,
	.marks = marks,
	.notes = &bpf_notes,
	.foretold = bpf_foretold,
	.write = bpf_writes,
	.birth = bpf_born,
	.death = bpf_dies,
	.via = KTEXT_VIA_BPF,
	.cause = KTEXT_CAUSE_BPF,
	.is_inside = in_bpf,
	.name_site = name_attached_site,
};
