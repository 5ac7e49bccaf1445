// SPDX-License-Identifier: GPL-2.0
/*
 * An attachment dangles once the code that its handler was in has been freed, whoever has that
 * address afterwards. An inline attachment is a branch that an operation of unknown cause has
 * written, and that leads to other code than the kernel's own.
 */
#include <string.h>

#include "base/alloc.h"
#include "replay/attached.h"
#include "replay/owners.h"

/* The module's ids are far below this. The rest of an inline's id is the position of its change. */
#define FIRST_INLINE_ID (1ULL << 48)
#define INLINE_BYTES_MAX 32
/* What passes no tap is dated by the load of its module, which is just before that one's birth. */
#define LOAD_NS (100 * NSEC_PER_MSEC)

struct meaning {
	uint64_t addr, ns;
	const char *module;
	const struct region *meant;
	bool is_hidden; /* code with no region may have been there */
};

/* UNKNOWN wraps round to 0. A module's name allows for the start of its load. */
static bool was_born(const struct meaning *m, const struct region *region)
{
	return region->born_ns + 1 <= m->ns + 1 + (m->module && m->ns != UNKNOWN ? LOAD_NS : 0);
}

/* The first that had not died by then is meant, or else the last. */
static bool is_likelier(const struct meaning *m, const struct region *region)
{
	bool has_died = region->died_ns <= m->ns && m->ns != UNKNOWN;

	if (!m->meant)
		return true;
	if (has_died != (m->meant->died_ns <= m->ns && m->ns != UNKNOWN))
		return !has_died;
	return has_died == (region->died_ns > m->meant->died_ns);
}

static int note_owner(void *arg, const struct region *region)
{
	struct meaning *m = arg;

	m->is_hidden |= !!(region->flags & KTEXT_REGION_UNTRACKED);
	if (!(region->flags & KTEXT_REGION_CONTAINER) &&
	    (!m->addr || region_holds(region, m->addr)) &&
	    (!m->module || region_in_module(region, m->module)) && was_born(m, region) &&
	    is_likelier(m, region))
		m->meant = region;
	return 0;
}

int replay_find_freed(struct replay *replay, uint64_t addr, uint64_t ns, const char *module,
		      uint64_t seq, struct location *was)
{
	const struct region *owner = addrmap_owner(replay->map, addr, replay->end);
	struct meaning m = { addr, ns, module };
	int err;

	if ((int64_t)addr >= 0 || (owner && owner->kind == KTEXT_REGION_VMLINUX))
		return 0;
	err = replay_each_region(replay, (struct span){ addr, addr }, ANY_POSITION, note_owner, &m);
	if (err)
		return err;
	location_within(replay->map, m.meant, addr, was);
	if (m.meant)
		return m.meant->died_seq <= seq;
	return !m.is_hidden && !(store_info(replay->store)->holds & STORE_UNLISTED) &&
	       addrmap_is_module_area(replay->map, addr) && !location_find_init(replay->map, was);
}

/* An older ktext gave only the name of the handler's module. */
static uint64_t handler_of(const struct replay *replay, const struct attachment *attachment)
{
	struct meaning m = { 0, attachment->since_ns, attachment->module };
	const struct region *region;

	if (attachment->function || !attachment->module)
		return attachment->function;
	for_each_region(region, &replay->map->regions)
		if (region->kind == KTEXT_REGION_MODULE && !(region->flags & KTEXT_REGION_INIT))
			note_owner(&m, region);
	return m.meant ? m.meant->addr : 0;
}

static int mark(struct replay *replay, struct attachment *attachment, uint64_t seq)
{
	struct location was = {};
	int ret = replay_find_freed(replay, handler_of(replay, attachment), attachment->since_ns,
				    attachment->module, seq, &was);

	/* ktext has only its taps, but may have got the address of a module that was gone before. */
	attachment->dangles = ret > 0 || (!(attachment->flags & KTEXT_ATTACHED_OWN) &&
					  !strcmp(attachment->module ?: "", "ktext"));
	attachment->freed_ns = ret > 0 && was.region ? was.region->died_ns : UNKNOWN;
	attachment->freed_op = ret > 0 && was.region ? was.region->died_op : UNKNOWN;
	/* The end of one that went unseen is only a bound. */
	if (attachment->until_ns != UNKNOWN &&
	    (attachment->freed_ns == UNKNOWN || (attachment->flags & KTEXT_ATTACHED_WENT_UNSEEN)))
		attachment->dangles = false;
	return MIN(ret, 0);
}

struct inline_hook {
	struct attachment attachment;
	uint64_t addr;
	uint8_t old[INLINE_BYTES_MAX];
	char target[LOCATION_TEXT_MAX], handler[LOCATION_TEXT_MAX], comm[32];
};

struct inline_search {
	struct replay *replay;
	const struct op *op;
};

static struct inline_hook *hook_of(struct attachment *attachment)
{
	return container_of(attachment, struct inline_hook, attachment);
}

/* Whether @change only puts back what an earlier hook had replaced. */
static bool restores(const struct replay *replay, const struct change *change)
{
	for (size_t i = 0; i < replay->inlines.nr; i++) {
		const struct inline_hook *hook = hook_of(replay->inlines.items[i]);

		if (hook->addr == change->addr &&
		    !memcmp(hook->old, change->new, MIN(change->len, sizeof(hook->old))))
			return true;
	}
	return false;
}

/* Whether @change has a branch, and where that leads. A far one has its target among its bytes. */
static bool find_branch(struct addrmap *map, const struct change *change, uint64_t seq,
			struct location *to)
{
	struct insn insn = {};

	for (size_t at = 0; at < change->len && insn.kind != INSN_INDIRECT_JUMP; at += insn.len) {
		insn = map->arch->decode(change->addr + at, change->new + at, change->len - at);
		if (insn.kind == INSN_JUMP || insn.kind == INSN_CALL)
			return location_find(map, insn.target, seq, to);
	}
	for (size_t at = 0; insn.kind == INSN_INDIRECT_JUMP && at + 8 <= change->len; at++)
		if (location_find(map, load64(change->new + at), seq, to))
			return true;
	*to = (struct location){};
	return insn.kind == INSN_INDIRECT_JUMP;
}

static int end_hook(const struct batch *batch, void *attachment)
{
	((struct attachment *)attachment)->until_ns = batch->time_ns;
	return 1;
}

static int add_hook(const struct inline_search *s, const struct batch *batch, size_t i)
{
	const struct change *change = &batch->changes[i];
	struct task task = op_requester(s->op);
	struct store_filter later = STORE_FILTER_ALL;
	struct replay *replay = s->replay;
	struct location site, to;
	struct inline_hook *hook;

	if (!location_find(replay->map, change->addr, batch->seq, &site) ||
	    !find_branch(replay->map, change, batch->seq, &to) || restores(replay, change) ||
	    (to.region && (to.region == site.region || to.region->kind == KTEXT_REGION_VMLINUX)))
		return 0;
	hook = xcalloc(1, sizeof(*hook));
	hook->addr = change->addr;
	memcpy(hook->old, change->old, MIN(change->len, sizeof(hook->old)));
	strncpy(hook->comm, task.comm ?: "", sizeof(hook->comm) - 1);
	hook->attachment = (struct attachment){
		.id = FIRST_INLINE_ID + (batch->seq << 8) + i,
		.kind = ATTACHMENT_INLINE,
		.target = location_text(&site, hook->target),
		.handler = location_text(&to, hook->handler),
		.module = to.module,
		.since_ns = batch->time_ns,
		.until_ns = site.region->died_ns,
		.op = s->op->id,
		.task = { task.pid, task.comm ? hook->comm : NULL },
		.addrs = &hook->addr,
		.nr_addrs = 1,
		.count = 1,
		.function = to.addr,
	};
	*array_push(replay->inlines.items, replay->inlines.nr) = &hook->attachment;
	later.seq = (struct span){ batch->seq + 1, site.region->died_seq };
	later.addr = (struct span){ change->addr, change->addr };
	return MIN(store_batches(replay->store, &later, end_hook, &hook->attachment), 0);
}

static int search_batch(const struct batch *batch, void *search)
{
	int err = 0;

	for (size_t i = 0; !err && i < batch->nr; i++)
		err = add_hook(search, batch, i);
	return err;
}

static int search_op(const struct op *op, void *replay)
{
	struct inline_search search = { replay, op };
	struct store_filter own = STORE_FILTER_ALL;

	if (op->cause != KTEXT_CAUSE_UNKNOWN)
		return 0;
	own.op = (struct span){ op->id, op->id };
	own.seq = (struct span){ op->first_seq, search.replay->inlines_end - 1 };
	return store_batches(search.replay->store, &own, search_batch, &search);
}

static int find_inlines(struct replay *replay)
{
	if (replay->inlines_end == replay->end)
		return 0;
	while (replay->inlines.nr)
		free(replay->inlines.items[--replay->inlines.nr]);
	replay->inlines_end = replay->end;
	return store_ops(replay->store, &STORE_FILTER_ALL, search_op, replay);
}

/* A live history grows with each name that is looked up, so all is judged at one position. */
const struct attachment_set *replay_attachments(struct replay *replay, bool inlines)
{
	uint64_t end = store_info(replay->store)->end_seq;
	const struct attachment_set *set = end != replay->end && replay_update(replay) ?
						   NULL :
						   store_attachments(replay->store);
	struct attachment_set *all = &replay->attached;
	int err = !set || (inlines && find_inlines(replay));

	all->nr = 0;
	for (size_t i = 0; !err && i < set->nr; i++)
		*array_push(all->items, all->nr) = set->items[i];
	for (size_t i = 0; !err && inlines && i < replay->inlines.nr; i++)
		*array_push(all->items, all->nr) = replay->inlines.items[i];
	for (size_t i = 0; !err && i < all->nr; i++)
		err = mark(replay, all->items[i], end);
	return err ? NULL : all;
}

struct attachment_set attachments_to_list(const struct attachment_set *set, uint64_t ns, bool ever)
{
	struct span_set attached = {}, once_attached = {};
	struct attachment_set listed = {};

	for (size_t i = 0; i < set->nr; i++) {
		const struct attachment *attachment = set->items[i];
		struct span id = { attachment->program, attachment->program };

		if (attachment->program && attachment->kind != KTEXT_ATTACHMENT_BPF)
			span_set_add(attachment_stands_at(attachment, ns) ? &attached :
									    &once_attached,
				     id);
	}
	span_set_merge(&attached);
	span_set_merge(&once_attached);
	for (size_t i = 0; i < set->nr; i++) {
		struct attachment *attachment = set->items[i];

		if (attachment->kind != KTEXT_ATTACHMENT_BPF ||
		    !(span_set_has(&attached, attachment->program) ||
		      (ever && attachment->until_ns != UNKNOWN &&
		       span_set_has(&once_attached, attachment->program))))
			*array_push(listed.items, listed.nr) = attachment;
	}
	free(attached.items);
	free(once_attached.items);
	return listed;
}
