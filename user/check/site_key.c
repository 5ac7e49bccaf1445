// SPDX-License-Identifier: GPL-2.0
/*
 * Groups sites by their key or call, names each, and works out its state. The tables give
 * the state when they were read, and the operations after that bring it up to date.
 */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "check/site_key.h"
#include "replay/attached.h"

struct key_list {
	struct site_key *keys;
	size_t nr;
	struct key_log log;
};

static char *name_of(const struct location *location)
{
	char text[LOCATION_TEXT_MAX];

	return location->symbol ? xstrdup(location_text(location, text)) :
				  xasprintf("0x%016" PRIx64, location->addr);
}

/* A key or a call gets the name that the module gives to the subject of its operations. */
static void name_key(struct site_table *table, struct site_key *key)
{
	const struct site *site = key->sites;
	struct location location;
	const char *name;

	site_table_location(table, key->addr, site->object, key->call ? "__SCK__" : "__tracepoint_",
			    &location);
	key->symbol = location.symbol ? name_of(&location) : NULL;
	key->module = key->foreign ? NULL : location.module;

	if (key->call) {
		name = text_after(location.symbol ?: "", "__SCK__");
		/*
		 * If the key is not exported, or not in kallsyms, use the name of its
		 * trampoline.
		 */
		if (!name && site->type == KTEXT_ENTRY_TRAMPOLINE) {
			struct location trampoline;

			site_table_location(table, site->addr, site->object, "__SCT__",
					    &trampoline);
			name = text_after(trampoline.symbol ?: "", "__SCT__");
		}
		key->tracepoint = xstrdup(text_after(name ?: "", "tp_func_"));
	} else {
		name = site_table_label(table, key->addr);
		key->dynamic_debug = name;
		key->tracepoint = xstrdup(text_after(location.symbol ?: "", "__tracepoint_"));
	}
	if (key->tracepoint)
		name = key->tracepoint;
	key->name = name ? xstrdup(name) : name_of(&location);
}

char *site_key_name(struct site_table *table, const struct site *site)
{
	struct site_key key = { .call = site->type != KTEXT_ENTRY_JUMP,
				.addr = site->key,
				.sites = site };

	name_key(table, &key);
	free(key.symbol);
	free(key.tracepoint);
	return key.name;
}

static enum answer answer(bool yes)
{
	return yes ? ANSWER_YES : ANSWER_NO;
}

static char *name_target(struct site_table *table, uint64_t addr)
{
	struct location location;

	if (!addr)
		return xstrdup("NULL");
	site_table_location(table, addr, NULL, NULL, &location);
	return name_of(&location);
}

static void count_sites(struct site_key *key)
{
	key->latest = key->sites;
	for (const struct site *site = key->sites; site < key->sites + key->nr; site++) {
		if (site->seq > key->latest->seq)
			key->latest = site;
		if (site->type != KTEXT_ENTRY_TRAMPOLINE)
			++*(site->flags & KTEXT_SITE_INIT ? &key->nr_init : &key->nr_patched);
	}
	key->foreign = key->latest->flags & SITE_FOREIGN;
}

struct retargeting {
	const struct arch *arch;
	uint64_t target;
};

static int take_target(const struct batch *batch, void *arg)
{
	struct retargeting *to = arg;

	for (const struct change *c = batch->changes; c < batch->changes + batch->nr; c++) {
		struct insn insn = to->arch->decode(c->addr, c->new, c->len);

		if (insn.kind == INSN_CALL || insn.kind == INSN_JUMP)
			to->target = insn.target;
	}
	return !!to->target;
}

/* The latest time at which the call can have got its target. */
static uint64_t set_by(const struct site_table *table, const struct site_key *key)
{
	const struct replay *replay = table->replay;
	const struct region *holder = addrmap_owner(table->map, key->sites->addr, replay->end);
	uint64_t ns = MAX(key->op_ns, store_info(table->store)->start_ns);

	if (replay->nr_gaps)
		ns = MAX(ns, replay->gaps[replay->nr_gaps - 1].until_ns);
	return holder && holder->born_ns != UNKNOWN ? MAX(ns, holder->born_ns) : ns;
}

/* A live history grows with each name that is looked up. The key's state is as at @end. */
static int find_dangling(struct site_table *table, struct site_key *key, bool retargeted,
			 uint64_t end)
{
	struct retargeting to = { table->map->arch, retargeted ? 0 : key->latest->target };
	struct store_filter filter = STORE_FILTER_ALL;
	struct location now;
	int ret;

	filter.op = (struct span){ key->op, key->op };
	ret = retargeted ? store_batches(table->store, &filter, take_target, &to) : 0;
	if (ret >= 0)
		ret = replay_find_freed(table->replay, to.target, set_by(table, key), NULL, end,
					&key->was);
	if (ret <= 0)
		return ret;
	/* A module that is loaded again and sets the same target causes no operation. */
	location_find(table->map, to.target, end, &now);
	key->dangles = !location_is_namesake(&now, &key->was);
	if (!retargeted) {
		free(key->target);
		key->target = name_of(&key->was);
	}
	return 0;
}

static int read_state(struct site_table *table, const struct key_log *log, struct site_key *key,
		      uint64_t end)
{
	const struct site *site = key->latest;
	struct key_state state = key_log_state(log, key->addr, site->flags, site->seq);
	bool is_live = table->store && store_info(table->store)->state == STORE_LIVE;

	if (key->foreign)
		return 0;
	/* A running kernel has just given its tables, so no gap can hide their state. */
	key->hidden = state.unsure && table->store && !is_live;
	if (!key->call)
		key->enabled_by_default = answer(site->flags & KTEXT_SITE_DEFAULT);
	if (key->hidden)
		return 0;
	if (key->call) {
		key->target = state.target ? xstrdup(state.target) :
					     name_target(table, site->target);
		return table->store ? find_dangling(table, key, state.retargeted, end) : 0;
	}
	key->enabled = answer(state.enabled);
	/* Only the first increment and the last decrement are operations. */
	if (!state.enabled || (is_live && site->count))
		key->count = state.enabled ? site->count : 0;
	return 0;
}

static int compare_keys(const void *a, const void *b)
{
	const struct site_key *x = a, *y = b;

	return y->call - x->call ?: compare_u64(x->addr, y->addr);
}

static int note_op(const struct op *op, void *arg)
{
	struct site_key wanted = { .call = op->cause == KTEXT_CAUSE_STATIC_CALL, .addr = op->key },
			*key = NULL;
	struct key_list *list = arg;

	key_log_note(&list->log, op, false);
	if (wanted.call || op->cause == KTEXT_CAUSE_STATIC_KEY)
		key = bsearch(&wanted, list->keys, list->nr, sizeof(*key), compare_keys);
	if (!key)
		return 0;
	key->op = op->id;
	key->op_ns = op->time_ns;
	/* Compare the name too, as an earlier module may have had a call at this address. */
	if (key->call && !key->first_target && op->subject && !strcmp(op->subject, key->name))
		key->first_target = xstrdup(op->old_target);
	return 0;
}

/*
 * The kernel keeps a key's default, but not a call's. A tracepoint's call starts out at the
 * tracepoint's iterator. Without its file, any other is known to have changed only if the history
 * saw it.
 */
static enum answer has_changed(const struct site_table *table, const struct site_key *key)
{
	if (!table->store)
		return ANSWER_NO;
	if (key->hidden || key->foreign)
		return ANSWER_UNKNOWN;
	if (!key->call)
		return answer(key->enabled != key->enabled_by_default);
	if (key->default_target)
		return answer(strcmp(key->default_target, key->target) != 0);
	if (key->tracepoint)
		return answer(!text_after(key->target, "__traceiter_"));
	if (key->first_target && strcmp(key->first_target, key->target) != 0)
		return ANSWER_YES;
	return ANSWER_UNKNOWN;
}

struct site_key *site_keys_new(struct site_table *table, size_t *nr)
{
	struct key_list list = { xcalloc(table->nr_sites + 1, sizeof(*list.keys)), 0 };
	uint64_t end = 0;
	int err = 0;

	for (size_t i = 0; i < table->nr_sites; list.nr++) {
		struct site_key *key = &list.keys[list.nr];

		*key = (struct site_key){
			.call = table->sites[i].type != KTEXT_ENTRY_JUMP,
			.addr = table->sites[i].key,
			.sites = &table->sites[i],
			.nr = site_table_run(table, i),
			.enabled = ANSWER_UNKNOWN,
			.enabled_by_default = ANSWER_UNKNOWN,
			.count = UNKNOWN,
		};
		count_sites(key);
		name_key(table, key);
		i += key->nr;
	}

	/* Damage at the very end of a recording takes up one more position. */
	if (table->store) {
		end = store_info(table->store)->end_seq;
		key_log_init(&list.log, table->store, (struct span){ end + 1, end + 1 });
		err = replay_update(table->replay) ?:
			      store_ops(table->store, &STORE_FILTER_ALL, note_op, &list);
	}
	for (size_t i = 0; !err && i < list.nr; i++) {
		err = read_state(table, &list.log, &list.keys[i], end);
		list.keys[i].changed = has_changed(table, &list.keys[i]);
	}
	key_log_free(&list.log);
	if (err) {
		site_keys_free(list.keys, list.nr);
		return NULL;
	}
	*nr = list.nr;
	return list.keys;
}

/* A call's key begins with the address of its target. */
int site_keys_read_defaults(struct site_table *table, struct site_key *keys, size_t nr,
			    struct disk *disk)
{
	const struct region *region;

	for_each_region(region, &table->map->regions) {
		const struct account *account;

		if (!disk_covers(region) || !region_lives_at(region, disk_position(disk)))
			continue;
		account = disk_predict(disk, region);
		if (!account)
			return -EINVAL;
		for (struct site_key *key = keys; key < keys + nr && key->call; key++) {
			const uint8_t *target = boot_at(&account->object, key->addr,
							sizeof(uint64_t));

			if (!target || key->default_target)
				continue;
			key->default_target = name_target(table, load64(target));
			key->changed = has_changed(table, key);
		}
	}
	return 0;
}

void site_keys_free(struct site_key *keys, size_t nr)
{
	for (size_t i = 0; i < nr; i++) {
		free(keys[i].name);
		free(keys[i].symbol);
		free(keys[i].tracepoint);
		free(keys[i].target);
		free(keys[i].default_target);
		free(keys[i].first_target);
	}
	free(keys);
}
