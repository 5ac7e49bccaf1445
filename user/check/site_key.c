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
#include "store/store.h"

struct key_list {
	struct site_key *keys;
	size_t nr;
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
		name = text_after(location.symbol, "__SCK__");
		/*
		 * If the key is not exported, or not in kallsyms, use the name of its
		 * trampoline.
		 */
		if (!name && site->type == KTEXT_ENTRY_TRAMPOLINE) {
			struct location trampoline;

			site_table_location(table, site->addr, site->object, "__SCT__",
					    &trampoline);
			name = text_after(trampoline.symbol, "__SCT__");
		}
		key->tracepoint = xstrdup(text_after(name, "tp_func_"));
	} else {
		name = site_table_label(table, key->addr);
		key->dynamic_debug = name;
		key->tracepoint = xstrdup(text_after(location.symbol, "__tracepoint_"));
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

static void read_state(struct site_table *table, struct site_key *key)
{
	const struct site *latest = key->sites;

	for (const struct site *site = key->sites; site < key->sites + key->nr; site++) {
		if (site->seq > latest->seq)
			latest = site;
		if (site->type != KTEXT_ENTRY_TRAMPOLINE)
			++*(site->flags & KTEXT_SITE_INIT ? &key->nr_init : &key->nr_patched);
	}
	key->seq = latest->seq;
	key->foreign = latest->flags & SITE_FOREIGN;
	key->hidden = latest->flags & SITE_UNSURE;
	if (!key->foreign && !key->call)
		key->enabled_by_default = answer(latest->flags & KTEXT_SITE_DEFAULT);
	if (key->foreign || key->hidden)
		return;

	if (key->call)
		key->target = name_target(table, latest->target);
	else
		key->enabled = answer(!(latest->flags & KTEXT_SITE_ENABLED) !=
				      !(latest->flags & SITE_FLIPPED));
}

static int compare_keys(const void *a, const void *b)
{
	const struct site_key *x = a, *y = b;

	return y->call - x->call ?: compare_u64(x->addr, y->addr);
}

/* Operations on one key hold its lock, so their ids are in the order of their effects. */
static int apply_op(const struct op *op, void *arg)
{
	const struct key_list *list = arg;
	struct site_key wanted = { .call = op->cause == KTEXT_CAUSE_STATIC_CALL, .addr = op->key };
	struct site_key *key;

	if (op->cause != KTEXT_CAUSE_STATIC_KEY && op->cause != KTEXT_CAUSE_STATIC_CALL)
		return 0;
	key = bsearch(&wanted, list->keys, list->nr, sizeof(*key), compare_keys);
	if (!key)
		return 0;

	/* Compare the name too, as an earlier module may have had a key at this address. */
	if (!key->first_target && op->subject && !strcmp(op->subject, key->name))
		key->first_target = xstrdup(op->old_target);
	if (op->last_seq < key->seq)
		return 0;

	if (key->call && op->new_target) {
		free(key->target);
		key->target = xstrdup(op->new_target);
	} else if (!key->call &&
		   (op->action == KTEXT_ACTION_ENABLE || op->action == KTEXT_ACTION_DISABLE)) {
		key->enabled = answer(op->action == KTEXT_ACTION_ENABLE);
	} else {
		return 0;
	}
	key->seq = op->last_seq + 1;
	key->hidden = false;
	return 0;
}

static int bring_up_to_date(struct store *store, struct key_list *list)
{
	size_t nr;
	const struct gap *gaps;
	uint64_t sure_from;

	if (store_ops(store, &STORE_FILTER_ALL, apply_op, list))
		return -1;
	gaps = store_gaps(store, &nr);
	while (nr && !gap_hides_changes(&gaps[nr - 1]) && gaps[nr - 1].what != GAP_DAMAGED_OPS)
		nr--;
	/* A running kernel has just given its tables, so no gap can hide their state. */
	if (!nr || store_info(store)->state == STORE_LIVE)
		return 0;

	sure_from = gap_end(&gaps[nr - 1]);
	for (struct site_key *key = list->keys; key < list->keys + list->nr; key++) {
		if (key->seq >= sure_from)
			continue;
		key->hidden = true;
		key->enabled = ANSWER_UNKNOWN;
		free(key->target);
		key->target = NULL;
	}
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

	for (size_t i = 0; i < table->nr_sites; list.nr++) {
		struct site_key *key = &list.keys[list.nr];

		*key = (struct site_key){
			.call = table->sites[i].type != KTEXT_ENTRY_JUMP,
			.addr = table->sites[i].key,
			.sites = &table->sites[i],
			.nr = site_table_run(table, i),
			.enabled = ANSWER_UNKNOWN,
			.enabled_by_default = ANSWER_UNKNOWN,
		};
		read_state(table, key);
		name_key(table, key);
		i += key->nr;
	}

	if (table->store && bring_up_to_date(table->store, &list)) {
		site_keys_free(list.keys, list.nr);
		return NULL;
	}
	for (size_t i = 0; i < list.nr; i++)
		list.keys[i].changed = has_changed(table, &list.keys[i]);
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
