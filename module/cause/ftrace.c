// SPDX-License-Identifier: GPL-2.0
/*
 * ftrace, through which kprobes, BPF programs and livepatches patch too. Its own code
 * cannot be tapped. But any write by the holder of ftrace_lock is ftrace's, and the flags
 * on its list of users say for which of them.
 *
 * ftrace may make a trampoline for a user, and then refuse it. So an operation is an "update"
 * until it patches a site or reaches its last flush, and only then gets its true action.
 */

#include "attach/scans.h"
#include "cause/cause.h"

static struct ftrace_ops **removed_ops __ro_after_init;
static struct list_head *trampoline_owners __initdata;

static struct ktext_mark in_last_flush = {
	{ "ftrace_arch_code_modify_post_process" },
	"the end of an ftrace update",
	true,
};
/* These write to ftrace's own callers, or in front of them, and not to a traced function. */
static struct ktext_mark in_own_code = {
	{ "ftrace_update_ftrace_func", "arch_ftrace_update_trampoline",
	  "callthunks_translate_call_dest" },
	"ftrace's writes to its own code",
	true,
};

/* How many updates have come to their last flush. ftrace_lock guards it. */
static unsigned long nr_updates;

static __always_inline bool is_changing(unsigned long flags, enum ktext_action *action)
{
	bool is_coming = (flags & FTRACE_OPS_FL_ADDING) || !(flags & FTRACE_OPS_FL_ENABLED);

	*action = is_coming ? KTEXT_ACTION_ENABLE : KTEXT_ACTION_UPDATE;
	return is_coming || (flags & FTRACE_OPS_FL_MODIFYING);
}

/* The ftrace_ops that the update is for, if it is for one. One that is being added comes first. */
static const struct ftrace_ops *changing_ops(enum ktext_action *action)
{
	const struct ftrace_ops *ops;

	*action = KTEXT_ACTION_DISABLE;
	if (*removed_ops)
		return *removed_ops;

	ktext_for_each_ftrace_ops(ops)
		if (is_changing(ktext_peek(ops->flags), action))
			return ops;
	*action = KTEXT_ACTION_UPDATE;
	return NULL;
}

/* Whether @ops serves many users, each of which comes and goes by a change to its filter. */
static bool is_shared(const struct ftrace_ops *ops, const struct ktext_op *op)
{
	return op->via == KTEXT_VIA_KPROBE || ktext_holds(ktext_kernel.fprobe_mutex) ||
	       (ktext_peek(ops->flags) & FTRACE_OPS_FL_DIRECT);
}

/* direct_mutex alone does not tell, as it is held while any callback is registered. */
static bool is_direct_update(const struct ftrace_ops *ops)
{
	return ktext_holds(ktext_kernel.direct_mutex) &&
	       (!ops || (ktext_peek(ops->flags) & FTRACE_OPS_FL_DIRECT) ||
		ktext_ftrace_callback(ops) == ktext_kernel.ftrace_stub);
}

static void claim_update(const struct ktext_op *op, const struct ftrace_ops *ops)
{
	struct ktext_clue clue = KTEXT_CLUE(OPS, ops);

	if (ktext_holds(ktext_kernel.fprobe_mutex))
		clue = KTEXT_CLUE(FPROBES, NULL, op->via == KTEXT_VIA_BPF);
	else if (is_direct_update(ops))
		clue = KTEXT_CLUE(DIRECT_CALLS, NULL);
	/* What BPF attaches by a direct call is found by its link. */
	if (clue.type != KTEXT_CLUE_DIRECT_CALLS || op->via != KTEXT_VIA_BPF)
		ktext_claim_await(ktext_claim(clue), KTEXT_VIA_NONE);
}

static void describe_update(struct ktext_op *op, const struct ftrace_ops *ops)
{
	unsigned long callback = (unsigned long)ktext_ftrace_callback(ops);
	const struct module *mod = ktext_module_at(callback);

	ktext_subject_set_symbol(op, KTEXT_SUBJECT_CALLBACK, callback);
	if (mod)
		strscpy(op->owner, mod->name, sizeof(op->owner));
	/* A stub comes and goes so that the kernel can change a direct call, which stays. */
	if (callback == (unsigned long)ktext_kernel.ftrace_stub)
		op->intent = KTEXT_ACTION_UPDATE;
	else if (op->intent == KTEXT_ACTION_UPDATE && is_shared(ops, op) &&
		 ktext_ftrace_growth(ops))
		op->intent = ktext_ftrace_growth(ops) > 0 ? KTEXT_ACTION_ENABLE :
							    KTEXT_ACTION_DISABLE;
}

/* Where no flush shows that an update has ended, the filters that it is between tell it apart. */
static unsigned long serial_of(const void __rcu *filter, const void __rcu *old_filter,
			       enum ktext_action action)
{
	return (__force unsigned long)filter - 3 * (__force unsigned long)old_filter + action;
}

static unsigned long serial_by_filters(const struct ftrace_ops *ops, enum ktext_action action)
{
	if (!ops)
		return 0;
	return serial_of(ktext_peek(ktext_peek(ops->func_hash)->filter_hash),
			 ktext_peek(ops->old_hash.filter_hash), action);
}

/* ftrace itself has just read the first of its users, and the one that it is removing. */
bool ktext_ftrace_goes_on(const struct ktext_op *op)
{
	const struct ftrace_ops *ops = *removed_ops;
	enum ktext_action action = KTEXT_ACTION_DISABLE;

	if (!ops)
		ops = rcu_dereference_raw(*ktext_kernel.ftrace_ops_list);
	if (!op->named || op->object != (unsigned long)ops ||
	    (!*removed_ops && !is_changing(ops->flags, &action)))
		return false;
	return op->serial ==
	       serial_of(ops->func_hash->filter_hash, ops->old_hash.filter_hash, action);
}

/* The task's operation, if it is the one for the update with this @serial number. */
static struct ktext_op *same_update(unsigned long serial, const struct ftrace_ops *ops)
{
	struct ktext_op *op = ktext_op_current(KTEXT_CAUSE_FTRACE);

	if (op && op->compound && ktext_holds(op->lock)) {
		op->serial = serial;
		return op;
	}
	return op && op->serial == serial && op->object == (unsigned long)ops ? op : NULL;
}

static struct ktext_op *update_op(const struct ktext_stack *stack)
{
	enum ktext_action action;
	const struct ftrace_ops *ops = changing_ops(&action);
	unsigned long serial = ktext_arch.sees_flush ?
				       nr_updates - ktext_stack_has(stack, &in_last_flush) :
				       serial_by_filters(ops, action);
	struct ktext_op *op = same_update(serial, ops);

	if (op)
		return op;
	op = ktext_op_prepare(KTEXT_CAUSE_FTRACE, KTEXT_ACTION_UPDATE, ktext_kernel.ftrace_lock,
			      stack);
	op->serial = serial;
	op->object = (unsigned long)ops;
	op->intent = action;
	if (ops) {
		describe_update(op, ops);
		claim_update(op, ops);
	}
	ktext_subject_from_site(op, 0);
	return op;
}

/* An update that has written nothing gets an operation too, which may never be published. */
void ktext_ftrace_flushing(struct ftrace_regs *regs)
{
	const struct ktext_stack *stack;
	struct ktext_op *op = NULL;
	enum ktext_action action;
	unsigned long flags;

	if (!ktext_holds(ktext_kernel.ftrace_lock))
		return;
	raw_spin_lock_irqsave(&ktext_lock, flags);
	stack = ktext_stack_take(regs);
	if (ktext_stack_has(stack, &in_last_flush)) {
		nr_updates++;
		/* One that is for nobody, as when a module comes, must not end that module's. */
		if (changing_ops(&action) || ktext_op_current(KTEXT_CAUSE_FTRACE))
			op = update_op(stack);
	}
	if (op)
		op->action = op->intent;
	if (op && op->id)
		ktext_claims_offer(op);
	raw_spin_unlock_irqrestore(&ktext_lock, flags);
}

/* Where sites are not batched, this spares all but the first of them the unwinding. */
static struct ktext_op *ftrace_foretold(unsigned long addr, struct ftrace_regs *regs)
{
	const struct ftrace_ops *ops;
	enum ktext_action action;
	struct ktext_op *op;

	if (ktext_arch.sees_flush || !ktext_holds(ktext_kernel.ftrace_lock))
		return NULL;
	ops = changing_ops(&action);
	op = same_update(serial_by_filters(ops, action), ops);
	return op && op->named ? op : NULL;
}

static struct ktext_op *ftrace_writes(unsigned long addr, size_t len,
				      const struct ktext_stack *stack)
{
	const struct ftrace_ops *ops;
	struct ktext_op *op;

	if (!ktext_holds(ktext_kernel.ftrace_lock))
		return NULL;
	op = update_op(stack);
	if (op->named || ktext_stack_has(stack, &in_own_code))
		return op;

	/* Where users share one callback, the site says more. */
	op->named = true;
	ops = (const struct ftrace_ops *)op->object;
	if ((op->subject.kind == KTEXT_SUBJECT_CALLBACK || !op->subject.kind) &&
	    (ktext_is_fprobe_update(ops) || is_direct_update(ops)))
		ktext_subject_set_attached(op, KTEXT_SUBJECT_PLACE, "", addr);
	ktext_subject_from_site(op, addr);
	op->action = op->intent;
	return op;
}

static void describe_trampoline(struct ktext_region *region, const struct ftrace_ops *ops)
{
	region->kind = KTEXT_REGION_FTRACE;
	strscpy(region->name, ktext_trampoline_name(ops), sizeof(region->name));
}

static struct ktext_op *trampoline_born(struct ktext_region *region,
					const struct ktext_stack *stack)
{
	enum ktext_action action;
	struct ktext_op *op;

	if (!ktext_holds(ktext_kernel.ftrace_lock))
		return NULL;
	op = update_op(stack);
	describe_trampoline(region, changing_ops(&action));
	return op;
}

/* If others share all of a user's functions, the end of its trampoline is all that shows it go. */
static void name_last_trace(struct ktext_op *op, unsigned long trampoline)
{
	struct ktext_clue clue = KTEXT_CLUE(TRAMPOLINE, trampoline);
	const struct ktext_attachment *user = ktext_attachment_with_clue(clue);

	if (!user)
		return;
	ktext_claim(clue);
	if (user->kind != KTEXT_ATTACHMENT_FTRACE)
		return;
	op->action = KTEXT_ACTION_DISABLE;
	ktext_subject_set(op, KTEXT_SUBJECT_CALLBACK, user->handler);
	strscpy(op->owner, user->module, sizeof(op->owner));
}

/* A trampoline is freed just after the update that left it unused, and as part of it. */
static struct ktext_op *trampoline_dies(const struct ktext_region *region,
					const struct ktext_stack *stack)
{
	struct ktext_op *op = ktext_op_current(KTEXT_CAUSE_FTRACE);

	if (region->kind != KTEXT_REGION_FTRACE)
		return NULL;
	if (op && op->action == KTEXT_ACTION_DISABLE && op->serial + 1 == nr_updates)
		return op;
	/* Or else its user has been refused. */
	if (op && op->action != op->intent && ktext_holds(ktext_kernel.ftrace_lock))
		return op;
	op = ktext_op_for_death(KTEXT_CAUSE_FTRACE, region, stack);
	name_last_trace(op, region->extent.start);
	return op;
}

/* perf_event_ksymbol(type, addr, len, ...), by which ftrace tells the size of a new trampoline. */
static void symbol_announcing(struct ftrace_regs *regs)
{
	unsigned long addr = ktext_arg(regs, 1), end = addr + (u32)ktext_arg(regs, 2);
	struct ktext_region *region = ktext_region_at(addr);

	if (region && region->kind == KTEXT_REGION_FTRACE && region->code.start == addr &&
	    end < region->code.end) {
		region->code.end = end;
		ktext_region_renamed(region);
	}
}

static void __init discover_trampolines(void)
{
	struct ktext_region region = { .mapped = true };
	struct ftrace_ops *ops;

	/* An ftrace_ops of vmlinux keeps its trampoline while it is not registered. */
	ktext_walk_list(ops, KTEXT_LIST_FTRACE, trampoline_owners, list) {
		region.code.start = ktext_peek(ops->trampoline);
		region.code.end = region.code.start + ktext_peek(ops->trampoline_size);
		region.extent.start = region.code.start;
		region.extent.end = PAGE_ALIGN(region.code.end);
		describe_trampoline(&region, ops);
		ktext_regions_restock(0);
		ktext_region_found(&region);
	}
}

static struct ktext_import imports[] __initdata = {
	KTEXT_IMPORT("removed_ops", removed_ops),
	KTEXT_IMPORT("ftrace_ops_trampoline_list", trampoline_owners),
	{},
};

static struct ktext_tap taps[] = {
	KTEXT_TAP("perf_event_ksymbol", symbol_announcing, "sizes of ftrace trampolines",
		  KTEXT_TAP_OPTIONAL | KTEXT_TAP_IF(IS_ENABLED(CONFIG_PERF_EVENTS))),
	{},
};

static struct ktext_mark *const marks[] = { &in_last_flush, &in_own_code, NULL };

DEFINE_KTEXT_MECHANISM(ftrace) = {
	.imports = imports,
	.taps = taps,
	.marks = marks,
	.foretold = ftrace_foretold,
	.write = ftrace_writes,
	.birth = trampoline_born,
	.death = trampoline_dies,
	.at_load[KTEXT_STAGE_MAPPINGS] = discover_trampolines,
};
