// SPDX-License-Identifier: GPL-2.0
/*
 * What is attached to kernel code. The kernel's own lists are the truth: each mechanism scans
 * its list under the kernel's lock for it, and whatever is new or missing since the last scan
 * goes into the history. So nothing that the kernel refuses is ever listed, and a second user
 * of a function is found though it patches nothing. claim.c says when scans are made.
 *
 * Only the load and a reader scan everything. A claim costs a scan of one home, which is the part
 * of a list that an attachment would be in. The attachments that are known there are "sought"
 * until the mechanism finds them, and those that are left over have gone. If the list turns out to
 * be damaged, they may lie beyond the damage, and so stay. The damage itself is listed as an
 * attachment, for as long as it lasts.
 *
 * scan_lock guards the attachments, and is taken before any mutex of the kernel. Their list and
 * the index of their clues change under ktext_lock too, so that a tap may read them.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/bsearch.h>
#include <linux/hashtable.h>
#include <linux/slab.h>
#include <linux/sort.h>

#include "attach/attachment.h"
#include "log/record.h"
#include "track/taps.h"
#include "track/subject.h"

/* A reader's cursor is an id, with the index of an address in its low bits. */
#define CURSOR_SHIFT 24

static DEFINE_MUTEX(scan_lock);
static LIST_HEAD(attachments); /* by id */
static DEFINE_HASHTABLE(by_object, 10);
static DEFINE_HASHTABLE(by_clue, 12);
static u64 last_id;
static bool has_scanned; /* what the first scan finds is older than the history */
static char name[KSYM_SYMBOL_LEN];

static struct ktext_attachment *lookup(enum ktext_attachment_kind kind,
				       struct ktext_identity identity)
{
	struct ktext_attachment *attachment;

	hash_for_each_possible(by_object, attachment, hash_link, identity.object)
		if (attachment->kind == kind &&
		    !memcmp(&attachment->identity, &identity, sizeof(identity)))
			return attachment;
	return NULL;
}

void ktext_attachment_discard(struct ktext_attachment *attachment)
{
	kvfree(attachment->addrs);
	kfree(attachment);
}

struct ktext_attachment *ktext_attachment_found(enum ktext_attachment_kind kind,
						struct ktext_identity identity,
						unsigned int nr_addrs)
{
	struct ktext_attachment *attachment = lookup(kind, identity);

	lockdep_assert_held(&scan_lock);
	if (attachment) {
		list_del_init(&attachment->sought);
		return NULL;
	}
	attachment = kzalloc(sizeof(*attachment), KTEXT_GFP);
	if (attachment)
		attachment->addrs = kvmalloc_array(nr_addrs, sizeof(long), KTEXT_GFP);
	if (!attachment || !attachment->addrs) {
		kfree(attachment);
		raw_spin_lock_irq(&ktext_lock);
		ktext_record_missed_part(KTEXT_MISSED_ATTACHMENT);
		raw_spin_unlock_irq(&ktext_lock);
		return NULL;
	}
	attachment->kind = kind;
	attachment->identity = identity;
	attachment->nr_addrs = nr_addrs;
	INIT_LIST_HEAD(&attachment->sought);
	return attachment;
}

bool ktext_attachments_unchanged(struct ktext_clue home)
{
	struct ktext_attachment_clue *entry;
	bool known = false;

	hash_for_each_possible(by_clue, entry, link, ktext_clue_key(home)) {
		if (!ktext_clue_is(entry->clue, home))
			continue;
		list_del_init(&entry->attachment->sought);
		known = true;
	}
	return known;
}

void ktext_attachment_add_clue(struct ktext_attachment *attachment, struct ktext_clue clue)
{
	unsigned int i;

	for (i = 0; i < attachment->nr_clues; i++)
		if (ktext_clue_is(attachment->clues[i].clue, clue))
			return;
	if (!WARN_ON_ONCE(i == KTEXT_CLUES))
		attachment->clues[attachment->nr_clues++].clue = clue;
}

void ktext_attachment_set_home(struct ktext_attachment *attachment, struct ktext_clue home)
{
	attachment->home = home;
	ktext_attachment_add_clue(attachment, home);
}

/* These two need ktext_lock. */
static void index_clues(struct ktext_attachment *attachment)
{
	struct ktext_attachment_clue *entry;

	for (entry = attachment->clues; entry < attachment->clues + attachment->nr_clues; entry++) {
		entry->attachment = attachment;
		hash_add(by_clue, &entry->link, ktext_clue_key(entry->clue));
	}
}

static void unindex_clues(struct ktext_attachment *attachment)
{
	unsigned int i;

	for (i = 0; i < attachment->nr_clues; i++)
		hash_del(&attachment->clues[i].link);
}

/* Loading or unloading a module is a claim on all that has an address there. */
static void note_module(struct ktext_attachment *attachment, unsigned long addr, char *module)
{
	const struct module *mod;

	rcu_read_lock();
	mod = ktext_module_at(addr);
	if (mod && module)
		strscpy(module, mod->name, MODULE_NAME_LEN);
	if (mod)
		ktext_attachment_add_clue(attachment, KTEXT_CLUE(MODULE, mod));
	rcu_read_unlock();
}

/* The addresses are sorted, so any that lie outside vmlinux are at one end. */
static void note_target_modules(struct ktext_attachment *attachment)
{
	unsigned int nr = attachment->nr_addrs;

	if (nr == 1)
		note_module(attachment, attachment->addrs[0], NULL);
	else if (nr && (!ktext_range_has(ktext_kernel.text, attachment->addrs[0]) ||
			!ktext_range_has(ktext_kernel.text, attachment->addrs[nr - 1])))
		ktext_attachment_add_clue(attachment, KTEXT_CLUE(MODULE, NULL));
}

void ktext_attachment_set_function(struct ktext_attachment *attachment, const void *function)
{
	ktext_kallsyms_name(name, (unsigned long)function);
	strscpy(attachment->handler, name, sizeof(attachment->handler));
	attachment->function = (unsigned long)function;
	note_module(attachment, (unsigned long)function, attachment->module);
}

void ktext_attachment_set_program(struct ktext_attachment *attachment, const struct bpf_prog *prog)
{
	ktext_program_name(attachment->handler, prog, prog->aux->name);
	attachment->program = prog->aux->id;
}

/* A probe at a function's entry goes by the function alone, even if an ENDBR comes before it. */
static void name_site(unsigned long addr)
{
	unsigned long offset;
	char *plus;

	ktext_kallsyms_name(name, addr);
	plus = strchr(name, '+');
	if (plus && !kstrtoul(plus + 1, 0, &offset) && offset == ktext_arch.ftrace_offset)
		*plus = '\0';
}

static void name_target(struct ktext_attachment *attachment)
{
	char *target = attachment->target;
	unsigned int i;
	size_t len;

	if (!attachment->nr_addrs || (attachment->flags & KTEXT_ATTACHED_EVERYWHERE)) {
		strscpy(target, "*", KTEXT_NAME_LEN);
		return;
	}
	name_site(attachment->addrs[0]);
	strscpy(target, name, KTEXT_NAME_LEN - 1);
	for (i = 1; i < attachment->nr_addrs && *target; i++) {
		name_site(attachment->addrs[i]);
		for (len = 0; target[len] && target[len] == name[len];)
			len++;
		target[len] = '\0';
		ktext_yield();
	}
	if (attachment->nr_addrs > 1)
		strlcat(target, "*", KTEXT_NAME_LEN);
}

static int compare_addrs(const void *a, const void *b)
{
	unsigned long x = *(const unsigned long *)a, y = *(const unsigned long *)b;

	return (x > y) - (x < y);
}

static int put_attachment(struct sk_buff *skb, int type, const struct ktext_attachment *attachment,
			  unsigned int first)
{
	unsigned int nr = min(attachment->nr_addrs - first, KTEXT_ADDRS_MAX);
	struct nlattr *nest = ktext_nest_start(skb, type);

	if (!nest || ktext_put_u64(skb, KTEXT_A_ATTACHMENT_ID, attachment->id) ||
	    ktext_put_u32(skb, KTEXT_A_ATTACHMENT_KIND, attachment->kind) ||
	    ktext_put_u32(skb, KTEXT_A_ATTACHMENT_FLAGS, attachment->flags) ||
	    ktext_put_name(skb, KTEXT_A_ATTACHMENT_TARGET, attachment->target) ||
	    ktext_put_name(skb, KTEXT_A_ATTACHMENT_HANDLER, attachment->handler) ||
	    ktext_put_name(skb, KTEXT_A_ATTACHMENT_MODULE, attachment->module) ||
	    ktext_put_known(skb, KTEXT_A_ATTACHMENT_SINCE, attachment->since) ||
	    ktext_put_known(skb, KTEXT_A_ATTACHMENT_UNTIL, attachment->until) ||
	    ktext_put_known(skb, KTEXT_A_ATTACHMENT_OP, attachment->op) ||
	    (attachment->who.pid &&
	     ktext_put_u32(skb, KTEXT_A_ATTACHMENT_PID, attachment->who.pid)) ||
	    ktext_put_name(skb, KTEXT_A_ATTACHMENT_COMM, attachment->who.comm) ||
	    ktext_put_known(skb, KTEXT_A_ATTACHMENT_FUNCTION, attachment->function) ||
	    ktext_put_known(skb, KTEXT_A_ATTACHMENT_PROGRAM, attachment->program) ||
	    ktext_put_known(skb, KTEXT_A_ATTACHMENT_SETTLED, attachment->settled) ||
	    ktext_put_known(skb, KTEXT_A_ATTACHMENT_LEAVING, attachment->leaving) ||
	    ktext_put_u32(skb, KTEXT_A_ATTACHMENT_COUNT, attachment->nr_addrs) ||
	    ktext_put_u32(skb, KTEXT_A_ATTACHMENT_FIRST, first) ||
	    (nr &&
	     nla_put(skb, KTEXT_A_ATTACHMENT_ADDRS, nr * sizeof(u64), attachment->addrs + first)))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static void record(const struct ktext_attachment *attachment)
{
	enum ktext_record_type type = attachment->until ? KTEXT_RECORD_DETACH : KTEXT_RECORD_ATTACH;
	unsigned int first = 0;

	/* Any user could push all else out of the ring with these. */
	if (attachment->flags & KTEXT_ATTACHED_UNPRIVILEGED)
		return;
	do {
		raw_spin_lock_irq(&ktext_lock);
		ktext_records_tick();
		put_attachment(ktext_record_start(type, 0, KTEXT_LANE_MAIN),
			       KTEXT_A_RECORD_ATTACHMENT, attachment, first);
		ktext_record_commit();
		raw_spin_unlock_irq(&ktext_lock);
		first += KTEXT_ADDRS_MAX;
	} while (first < attachment->nr_addrs);
}

/*
 * perf arms a probe first, and is given its BPF program by a later system call. If the same
 * process does both, then the two are one attachment, which the program names.
 */
static bool adopt(const struct ktext_attachment *program, const struct ktext_claim *claim)
{
	struct ktext_identity bare = { program->identity.object, 0, program->identity.variant };
	struct ktext_attachment *probe = lookup(program->kind, bare);

	if (!probe || list_empty(&probe->sought) || probe->who.pid != claim->who.pid)
		return false;
	probe->identity = program->identity;
	probe->program = program->program;
	list_del_init(&probe->sought);
	raw_spin_lock_irq(&ktext_lock);
	unindex_clues(probe);
	memcpy(probe->clues, program->clues, sizeof(probe->clues));
	probe->nr_clues = program->nr_clues;
	index_clues(probe);
	strscpy(probe->handler, program->handler, sizeof(probe->handler));
	raw_spin_unlock_irq(&ktext_lock);
	record(probe);
	return true;
}

void ktext_attachment_set_transition(struct ktext_identity identity, bool in_transition)
{
	struct ktext_attachment *patch = lookup(KTEXT_ATTACHMENT_LIVEPATCH, identity);

	if (!patch || in_transition == (patch->settled == U64_MAX || patch->leaving))
		return;
	if (patch->settled == U64_MAX)
		patch->settled = ktime_get_ns();
	else
		patch->leaving = in_transition ? ktime_get_ns() : 0;
	record(patch);
}

/*
 * The kernel puts a probe or a patch back when its target is loaded again, or when all kprobes are
 * armed again. The task that brings that about has not made it. This needs ktext_lock.
 */
static bool is_put_back(const struct ktext_attachment *attachment, const struct ktext_claim *claim)
{
	const struct module *target;
	bool is_loading;

	rcu_read_lock();
	target = attachment->nr_addrs ? ktext_module_at(attachment->addrs[0]) : NULL;
	is_loading = target && strcmp(target->name, attachment->module) &&
		     ktext_claim_goes_with(claim, KTEXT_CLUE(MODULE, target));
	rcu_read_unlock();
	return is_loading || claim->clue.type == KTEXT_CLUE_KPROBES;
}

void ktext_attachment_add(struct ktext_attachment *attachment)
{
	struct ktext_claim claim;
	bool claimed;

	sort(attachment->addrs, attachment->nr_addrs, sizeof(long), compare_addrs, NULL);
	if (!*attachment->target)
		name_target(attachment);
	note_module(attachment, attachment->home.object, NULL);
	note_target_modules(attachment);

	raw_spin_lock_irq(&ktext_lock);
	claimed = ktext_claim_find(attachment, &claim);
	if (claimed) {
		attachment->since = claim.time;
		attachment->op = claim.op;
		if (!is_put_back(attachment, &claim))
			attachment->who = claim.who;
	} else if (has_scanned) {
		attachment->since = ktext_records_tick();
		attachment->flags |= KTEXT_ATTACHED_CAME_UNSEEN;
	}
	raw_spin_unlock_irq(&ktext_lock);
	if (claimed && adopt(attachment, &claim)) {
		ktext_attachment_discard(attachment);
		return;
	}

	attachment->id = ++last_id;
	hash_add(by_object, &attachment->hash_link, attachment->identity.object);
	raw_spin_lock_irq(&ktext_lock);
	list_add_tail(&attachment->link, &attachments);
	index_clues(attachment);
	raw_spin_unlock_irq(&ktext_lock);
	if (attachment->since)
		record(attachment);
}

/* What came with an "on" leaves with an "off", even if other users keep the code as it is. */
static void switch_off(const struct ktext_attachment *attachment, const struct ktext_claim *claim)
{
	static const struct ktext_stack no_stack;
	struct ktext_op *op;

	if (!attachment->via || !attachment->op || claim->op || !attachment->nr_addrs)
		return;
	op = ktext_op_prepare(KTEXT_CAUSE_FTRACE, KTEXT_ACTION_DISABLE, NULL, &no_stack);
	op->via = attachment->via;
	if (attachment->kind == KTEXT_ATTACHMENT_LIVEPATCH)
		ktext_subject_set_attached(op, KTEXT_SUBJECT_LIVEPATCH, attachment->module,
					   attachment->addrs[0]);
	else
		ktext_subject_set_attached(op, KTEXT_SUBJECT_PROGRAM, attachment->handler,
					   attachment->addrs[0]);
	ktext_claim_tell(claim, op);
}

static bool has_other_fprobe(const struct ktext_attachment *fprobe, unsigned long addr)
{
	const struct ktext_attachment *other;

	list_for_each_entry(other, &attachments, link)
		if (other != fprobe && other->kind == KTEXT_ATTACHMENT_FPROBE &&
		    bsearch(&addr, other->addrs, other->nr_addrs, sizeof(addr), compare_addrs))
			return true;
	return false;
}

/* An fprobe whose functions all keep others leaves without an update, and so without a claim. */
static bool leaves_quietly(const struct ktext_attachment *attachment)
{
	unsigned int i;

	if (attachment->home.type != KTEXT_CLUE_FPROBE || attachment->via)
		return false;
	for (i = 0; i < attachment->nr_addrs; i++) {
		if (!has_other_fprobe(attachment, attachment->addrs[i]))
			return false;
		ktext_yield();
	}
	return true;
}

static void remove(struct ktext_attachment *attachment)
{
	bool is_quiet = leaves_quietly(attachment), claimed;
	struct ktext_claim claim;

	raw_spin_lock_irq(&ktext_lock);
	claimed = ktext_claim_find(attachment, &claim) &&
		  !(is_quiet && claim.clue.type == KTEXT_CLUE_FPROBES);
	if (claimed && claim.under_way && claim.task != current) {
		raw_spin_unlock_irq(&ktext_lock);
		return;
	}
	if (claimed) {
		attachment->until = claim.time;
		switch_off(attachment, &claim);
	} else {
		attachment->until = ktext_records_tick();
		attachment->flags |= KTEXT_ATTACHED_WENT_UNSEEN;
	}
	list_del(&attachment->link);
	unindex_clues(attachment);
	raw_spin_unlock_irq(&ktext_lock);
	hash_del(&attachment->hash_link);
	record(attachment);
	ktext_attachment_discard(attachment);
}

/* Empties @missing. Its attachments have gone, unless the scan for them met @damage. */
static void settle(struct list_head *missing, unsigned long damage)
{
	struct ktext_attachment *attachment, *next;

	list_for_each_entry_safe(attachment, next, missing, sought) {
		list_del_init(&attachment->sought);
		if (!damage)
			remove(attachment);
	}
}

/* Lists the damage that the walks have met since the last call, and returns it. */
static unsigned long report_damage(void)
{
	unsigned long damage = ktext_lists_take_damage(), list;

	for_each_set_bit(list, &damage, KTEXT_NR_LISTS) {
		struct ktext_attachment *marker =
			ktext_attachment_found(KTEXT_ATTACHMENT_DAMAGE,
					       (struct ktext_identity){ list }, 0);

		if (!marker)
			continue;
		pr_err("the kernel's list of %s is damaged: a module may have freed an entry that it did not unregister\n",
		       ktext_list_name(list));
		strscpy(marker->target, ktext_list_name(list), sizeof(marker->target));
		ktext_attachment_set_home(marker, KTEXT_CLUE(LIST, list));
		ktext_attachment_add(marker);
	}
	return damage;
}

static noinline void ask(const struct ktext_mechanism *mechanism, const struct ktext_clue *clue)
{
	mechanism->scan(clue);
}

static void seek_homes(unsigned int types, struct list_head *missing)
{
	struct ktext_attachment *attachment;

	list_for_each_entry(attachment, &attachments, link)
		if (types & BIT(attachment->home.type))
			list_move_tail(&attachment->sought, missing);
}

static void scan_all(void)
{
	const struct ktext_mechanism *mechanism;
	LIST_HEAD(mended);
	LIST_HEAD(missing);

	seek_homes(BIT(KTEXT_CLUE_LIST), &mended);
	ktext_for_each_mechanism(mechanism) {
		if (!mechanism->scan)
			continue;
		seek_homes(mechanism->clues, &missing);
		ask(mechanism, NULL);
		settle(&missing, report_damage());
	}
	settle(&mended, 0);
	has_scanned = true;
}

/* Those that have @clue, but whose home is elsewhere, go on @elsewhere unless they are found. */
static void scan_clue(struct ktext_clue clue, struct list_head *elsewhere)
{
	const struct ktext_mechanism *mechanism;
	struct ktext_attachment_clue *entry;
	LIST_HEAD(missing);

	hash_for_each_possible(by_clue, entry, link, ktext_clue_key(clue))
		if (ktext_clue_is(entry->clue, clue))
			list_move_tail(&entry->attachment->sought,
				       ktext_clue_is(entry->attachment->home, clue) ? &missing :
										      elsewhere);
	ktext_for_each_mechanism(mechanism)
		if (mechanism->clues & BIT(clue.type))
			ask(mechanism, &clue);
	settle(&missing, report_damage());
}

static void follow_clue(struct ktext_clue clue)
{
	LIST_HEAD(elsewhere);

	scan_clue(clue, &elsewhere);
	while (!list_empty(&elsewhere))
		scan_clue(list_first_entry(&elsewhere, struct ktext_attachment, sought)->home,
			  &elsewhere);
}

void ktext_attachments_scan(const struct ktext_clue *clue)
{
	if (clue && clue->type >= KTEXT_CLUE_FIRST_HINT)
		return;
	mutex_lock(&scan_lock);
	if (ktext_taps_running()) {
		/* What a tap has met is no reason to doubt this scan. */
		report_damage();
		if (clue && has_scanned)
			follow_clue(*clue);
		else
			scan_all();
		/* This is a chance to find those that have left quietly, too. */
		if (clue && ktext_clue_is(*clue, KTEXT_CLUE(FPROBES, NULL, 1)))
			follow_clue(KTEXT_CLUE(FPROBES, NULL));
	}
	mutex_unlock(&scan_lock);
}

static int put_some(struct sk_buff *skb, size_t size, u64 *cursor)
{
	const struct ktext_attachment *attachment;
	u64 id = *cursor >> CURSOR_SHIFT;

	list_for_each_entry(attachment, &attachments, link) {
		unsigned int first = attachment->id == id ? *cursor % BIT(CURSOR_SHIFT) : 0;

		if (attachment->id < id)
			continue;
		for (; !first || first < attachment->nr_addrs; first += KTEXT_ADDRS_MAX) {
			*cursor = attachment->id << CURSOR_SHIFT | first;
			if (skb->len > size)
				return 0;
			if (put_attachment(skb, KTEXT_A_ATTACHMENT, attachment, first))
				return -EMSGSIZE;
		}
	}
	*cursor = 0;
	return 0;
}

int ktext_attachments_put(struct sk_buff *skb, size_t size, u64 *cursor, u64 *head)
{
	int err;

	/* A list starts with a scan, so it has even what no tap has seen. */
	if (!*cursor)
		ktext_attachments_scan(NULL);
	mutex_lock(&scan_lock);
	err = ktext_taps_running() ? put_some(skb, size, cursor) : -EIDRM;
	*head = ktext_records_head();
	mutex_unlock(&scan_lock);
	return err;
}

unsigned int ktext_attachments_left_by(const struct module *mod, char *first, size_t size)
{
	struct ktext_clue clue = KTEXT_CLUE(MODULE, mod);
	const struct ktext_attachment_clue *entry;
	unsigned int nr = 0;

	ktext_claims_follow_now(clue);
	mutex_lock(&scan_lock);
	hash_for_each_possible(by_clue, entry, link, ktext_clue_key(clue)) {
		const struct ktext_attachment *attachment = entry->attachment;

		if (ktext_clue_is(entry->clue, clue) && !strcmp(attachment->module, mod->name) &&
		    within_module(attachment->function, mod) && !nr++)
			snprintf(first, size, "%s is still attached to %s", attachment->handler,
				 attachment->target);
	}
	mutex_unlock(&scan_lock);
	return nr;
}

#define AT(member) .member = offsetof(struct ktext_attachment, member)

void __init ktext_attachments_describe(struct ktext_anchor_attachments *described)
{
	*described = (struct ktext_anchor_attachments){
		.list = (unsigned long)&attachments,
		.size = sizeof(struct ktext_attachment),
		.pid = offsetof(struct ktext_attachment, who.pid),
		.comm = offsetof(struct ktext_attachment, who.comm),
		.state = offsetof(struct ktext_attachment, function),
		AT(link),
		AT(id),
		AT(since),
		AT(op),
		AT(addrs),
		AT(kind),
		AT(flags),
		AT(nr_addrs),
		AT(target),
		AT(handler),
		AT(module),
	};
}

const char *ktext_attachment_patch_at(unsigned long site, const char *likely)
{
	struct ktext_clue clue = KTEXT_CLUE(PATCH_SITE, site);
	const struct ktext_attachment *best = NULL;
	const struct ktext_attachment_clue *entry;

	lockdep_assert_held(&ktext_lock);
	/* The newest comes first, and the oldest that patched the site is the best. */
	hash_for_each_possible(by_clue, entry, link, ktext_clue_key(clue)) {
		if (!ktext_clue_is(entry->clue, clue))
			continue;
		if (!strcmp(entry->attachment->module, likely))
			return likely;
		if (!best || entry->attachment->op)
			best = entry->attachment;
	}
	return best ? best->module : likely;
}

const struct ktext_attachment *ktext_attachment_with_clue(struct ktext_clue clue)
{
	const struct ktext_attachment_clue *entry;

	lockdep_assert_held(&ktext_lock);
	hash_for_each_possible(by_clue, entry, link, ktext_clue_key(clue))
		if (ktext_clue_is(entry->clue, clue))
			return entry->attachment;
	return NULL;
}

void ktext_attachments_exit(void)
{
	struct ktext_attachment *attachment, *next;

	list_for_each_entry_safe(attachment, next, &attachments, link)
		ktext_attachment_discard(attachment);
}
