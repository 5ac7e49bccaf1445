// SPDX-License-Identifier: GPL-2.0
/*
 * The tables of vmlinux and of modules: those of symbols.c, and the sites of static keys and
 * static calls. Readers may ask for those of what is loaded. A module's also go into the
 * history as it comes and goes, since a reader may be too late for one that lives a moment.
 * And a copy of each is kept for as long as its object is loaded, for a crash dump to have.
 */
#include <linux/jump_label.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/static_call.h>
#include <linux/stringhash.h>

#include "kernel/imports.h"
#include "kernel/memory.h"
#include "kernel/modsyms.h"
#include "serve/serve.h"
#include "serve/symbols.h"
#include "track/encoding.h"
#include "track/taps.h"
#include "track/region.h"

static void add_site(struct ktext_excerpt *excerpt, enum ktext_entry_type type, u8 flags,
		     unsigned long addr, const void *key, unsigned long target)
{
	struct ktext_site *site = ktext_excerpt_add(excerpt, type, sizeof(*site));

	if (!site)
		return;
	site->entry.flags = flags;
	site->addr = addr;
	site->key = (unsigned long)key;
	site->target = target;
	if (type == KTEXT_ENTRY_JUMP && (flags & KTEXT_SITE_ENABLED))
		site->count = clamp(ktext_peek(((const struct static_key *)key)->enabled.counter),
				    1, (int)U16_MAX);
	if (flags & KTEXT_SITE_INIT)
		return;
	/* A short site may end its mapping. */
	for (site->len = sizeof(site->bytes); site->len; site->len--)
		if (ktext_memory_read(site->bytes, addr, site->len))
			break;
}

/* A key that only init text uses may have been init data, and be gone. */
static u8 key_flags(const struct static_key *key)
{
	struct static_key copy;

	if (!ktext_memory_read(&copy, (unsigned long)key, sizeof(copy)))
		return 0;
	return (atomic_read(&copy.enabled) ? KTEXT_SITE_ENABLED : 0) |
	       (copy.type & JUMP_TYPE_TRUE ? KTEXT_SITE_DEFAULT : 0);
}

static void add_label(struct ktext_excerpt *excerpt, unsigned long key, const struct module *mod)
{
	char label[256];

	if (ktext_ddebug_label(label, ktext_excerpt_skips(excerpt) ? 0 : sizeof(label), key, mod))
		ktext_excerpt_add_name(excerpt, KTEXT_ENTRY_LABEL, key, 0, label);
}

static void add_jumps(struct ktext_excerpt *excerpt, const struct module *mod,
		      const struct jump_entry *entry, const struct jump_entry *end)
{
	const struct static_key *previous = NULL;

	for (; entry < end && !excerpt->full; entry++) {
		struct static_key *key = jump_entry_key(entry);
		u8 flags = (jump_entry_is_init(entry) ? KTEXT_SITE_INIT : 0) |
			   (jump_entry_is_branch(entry) ? KTEXT_SITE_BRANCH : 0);

		if (!ktext_excerpt_skips(excerpt))
			flags |= key_flags(key);
		add_site(excerpt, KTEXT_ENTRY_JUMP, flags, jump_entry_code(entry), key,
			 jump_entry_target(entry));
		if (key != previous)
			add_label(excerpt, (unsigned long)key, mod);
		previous = key;
	}
}

static void add_calls(struct ktext_excerpt *excerpt, const struct static_call_site *site,
		      const struct static_call_site *end)
{
	for (; site < end && !excerpt->full; site++) {
		unsigned long tagged = (unsigned long)&site->key + site->key;
		const struct static_call_key *key = (void *)(tagged & ~STATIC_CALL_SITE_FLAGS);
		u8 flags = (tagged & STATIC_CALL_SITE_INIT ? KTEXT_SITE_INIT : 0) |
			   (tagged & STATIC_CALL_SITE_TAIL ? KTEXT_SITE_TAIL : 0);

		add_site(excerpt, KTEXT_ENTRY_CALL, flags, (unsigned long)&site->addr + site->addr,
			 key, (unsigned long)ktext_peek(key->func));
	}
}

/* Only their names tie a static call's trampoline to its key. */
struct pair {
	const char *name; /* without the prefix */
	unsigned long key, trampoline; /* 0 if there is no such symbol */
};

struct pairs {
	struct pair *items;
	size_t nr;
};

static struct pairs vmlinux_pairs; /* constant after the load */

static_assert(STATIC_CALL_KEY_PREFIX_LEN == STATIC_CALL_TRAMP_PREFIX_LEN);

/* Moves on to the next key or trampoline. */
static bool next_half(const struct module *mod, struct ktext_sym *sym)
{
	while (ktext_symbols_next(mod, sym)) {
		const char *prefix = sym->text ? STATIC_CALL_TRAMP_PREFIX_STR :
						 STATIC_CALL_KEY_PREFIX_STR;

		/* Many names start with two underscores, but few go on like these. */
		if (sym->name[0] && sym->name[1] && sym->name[2] == prefix[2] &&
		    strstarts(sym->name, prefix))
			return true;
	}
	return false;
}

/* @table is a hash table with @size places, of which some are always empty. */
static struct pair **place_of(struct pair **table, size_t size, const char *name)
{
	size_t i = hashlen_hash(hashlen_string(NULL, name)) % size;

	while (table[i] && strcmp(table[i]->name, name))
		i = (i + 1) % size;
	return &table[i];
}

static int find_pairs(const struct module *mod, struct pairs *pairs)
{
	struct ktext_sym sym = {};
	struct pair **table;
	size_t nr = 1;

	while (next_half(mod, &sym))
		nr++;
	table = kvcalloc(2 * nr, sizeof(*table), KTEXT_GFP);
	if (!table)
		return -ENOMEM;
	*pairs = (struct pairs){ kvcalloc(nr, sizeof(*pairs->items), KTEXT_GFP) };
	sym = (struct ktext_sym){};
	while (pairs->items && pairs->nr < nr && next_half(mod, &sym)) {
		const char *name = sym.name + STATIC_CALL_KEY_PREFIX_LEN;
		struct pair **place = place_of(table, 2 * nr, name);

		if (!*place)
			*place = &pairs->items[pairs->nr++];
		(*place)->name = name;
		if (sym.text)
			(*place)->trampoline = sym.addr;
		else
			(*place)->key = sym.addr;
	}
	kvfree(table);
	return pairs->items ? 0 : -ENOMEM;
}

static int add_trampolines(struct ktext_excerpt *excerpt, const struct module *mod)
{
	struct pairs pairs = vmlinux_pairs;
	const struct pair *pair;

	if (mod && find_pairs(mod, &pairs))
		return -ENOMEM;
	for (pair = pairs.items; pair < pairs.items + pairs.nr && !excerpt->full; pair++) {
		const struct static_call_key *key = (void *)pair->key;

		if (key && pair->trampoline)
			add_site(excerpt, KTEXT_ENTRY_TRAMPOLINE, 0, pair->trampoline, key,
				 (unsigned long)ktext_peek(key->func));
	}
	if (mod)
		kvfree(pairs.items);
	return 0;
}

/* Returns 0 or -ENOMEM. */
static int fill_sites(const struct module *mod, struct ktext_excerpt *excerpt)
{
	lockdep_assert_held(ktext_kernel.text_mutex);
	if (mod) {
		const struct static_call_site *calls;
		unsigned int nr = ktext_module_calls(mod, &calls);

		add_jumps(excerpt, mod, mod->jump_entries,
			  mod->jump_entries + mod->num_jump_entries);
		add_calls(excerpt, calls, calls + nr);
	} else {
		add_jumps(excerpt, NULL, ktext_kernel.jumps, ktext_kernel.jumps_end);
		add_calls(excerpt, ktext_kernel.calls, ktext_kernel.calls_end);
	}
	return excerpt->full || !KTEXT_HAVE_STATIC_CALLS ? 0 : add_trampolines(excerpt, mod);
}

static int fill(struct module *mod, enum ktext_table table, struct ktext_excerpt *excerpt)
{
	switch (table) {
	case KTEXT_TABLE_SYMBOLS:
		ktext_symbols_fill(mod, excerpt);
		return 0;
	case KTEXT_TABLE_LAYOUT:
		ktext_layout_fill(mod, excerpt);
		ktext_facts_fill(mod, excerpt);
		return 0;
	case KTEXT_TABLE_SITES:
		return fill_sites(mod, excerpt);
	}
	return -EINVAL;
}

static struct module *find_object(u64 object)
{
	struct module *mod, *found = NULL;

	lockdep_assert_held(ktext_kernel.module_mutex);
	raw_spin_lock_irq(&ktext_lock);
	ktext_for_each_module(mod)
		if (mod->state != MODULE_STATE_UNFORMED && ktext_module_object(mod) == object)
			found = mod;
	raw_spin_unlock_irq(&ktext_lock);
	return found;
}

/* Only the table of sites needs all patching to stand still. */
static void lock_table(enum ktext_table table)
{
	if (table == KTEXT_TABLE_SITES)
		ktext_patching_lock();
	else
		mutex_lock(ktext_kernel.module_mutex);
}

static void unlock_table(enum ktext_table table)
{
	if (table == KTEXT_TABLE_SITES)
		ktext_patching_unlock();
	else
		mutex_unlock(ktext_kernel.module_mutex);
}

/*
 * A module's sections are known, and its sites kept up, only while it is live.
 * A reader that asks sooner gets them from the records made when it goes live.
 */
static bool is_ready(const struct module *mod, enum ktext_table table)
{
	return !mod || mod->state == MODULE_STATE_LIVE || table == KTEXT_TABLE_SYMBOLS;
}

int ktext_table_read(u64 object, enum ktext_table table, struct ktext_excerpt *excerpt, u64 *head)
{
	struct module *mod = NULL;
	int err = 0;

	lock_table(table);
	if (object && object != KTEXT_OBJECT_VMLINUX)
		mod = find_object(object);
	if (!ktext_taps_running())
		err = -EIDRM;
	else if (!mod && object != KTEXT_OBJECT_VMLINUX)
		err = -ENOENT;
	else if (is_ready(mod, table))
		err = fill(mod, table, excerpt);

	*head = ktext_records_head();
	unlock_table(table);
	return err;
}

/* module_mutex guards the list. */
struct copy {
	struct list_head link;
	struct ktext_anchor_table table;
	const struct module *mod; /* only to be compared; NULL for vmlinux */
	u64 trampolines; /* the offset of those entries, which come last, as far as it is known */
	bool borrowed; /* the entries are those of a struct ktext_symbol_block */
};

static LIST_HEAD(copies);

/* Pages that are mapped and unmapped for a copy may cost other CPUs a TLB flush. */
static bool is_small(size_t size)
{
	return size <= SZ_128K;
}

static void free_copy(struct copy *copy)
{
	void *entries = copy->borrowed ? NULL : (void *)(unsigned long)copy->table.entries;

	list_del(&copy->link);
	if (is_small(copy->table.size))
		kvfree(entries);
	else
		ktext_memory_free(entries);
	kfree(copy);
}

/* Frees those of @mod, or all for NULL. */
static void free_copies(const struct module *mod)
{
	struct copy *copy, *next;

	mutex_lock(ktext_kernel.module_mutex);
	list_for_each_entry_safe(copy, next, &copies, link)
		if (!mod || copy->mod == mod)
			free_copy(copy);
	mutex_unlock(ktext_kernel.module_mutex);
}

static bool has_copy(u64 object, enum ktext_table table)
{
	struct copy *copy;

	list_for_each_entry_reverse(copy, &copies, link)
		if (copy->table.object == object && copy->table.table == table)
			return true;
	return false;
}

/* The result is on no list yet. NULL if there is no memory. */
static struct copy *copy_table(struct module *mod, u64 object, enum ktext_table table)
{
	struct ktext_excerpt measure = { .size = U32_MAX }, excerpt = {};
	struct copy *copy = fill(mod, table, &measure) ? NULL : kzalloc(sizeof(*copy), KTEXT_GFP);

	if (!copy)
		return NULL;
	INIT_LIST_HEAD(&copy->link);
	copy->mod = mod;
	excerpt.size = measure.used;
	excerpt.buf = is_small(excerpt.size) ? kvmalloc(excerpt.size, KTEXT_GFP) :
					       ktext_memory_alloc(excerpt.size);
	copy->table = (struct ktext_anchor_table){ object, (unsigned long)excerpt.buf, excerpt.size,
						   table };
	if (excerpt.buf && !fill(mod, table, &excerpt) && excerpt.used == excerpt.size)
		return copy;
	free_copy(copy);
	return NULL;
}

static u64 object_of(const struct module *mod)
{
	u64 object;

	raw_spin_lock_irq(&ktext_lock);
	object = ktext_module_object(mod);
	raw_spin_unlock_irq(&ktext_lock);
	return object;
}

static void record_table(struct module *mod, enum ktext_table table)
{
	struct ktext_image image = { .state = KTEXT_IMAGE_LOST };
	struct copy *copy;
	u64 object;

	lock_table(table);
	object = object_of(mod);
	copy = object ? copy_table(mod, object, table) : NULL;
	if (copy && copy->table.size) {
		ktext_images_make_room(copy->table.size);
		image = ktext_image_keep(copy->table.entries, copy->table.size, true);
	}
	raw_spin_lock_irq(&ktext_lock);
	if (object && ktext_taps_running() && (!copy || copy->table.size))
		ktext_record_table(object, &image);
	raw_spin_unlock_irq(&ktext_lock);
	if (copy && has_copy(object, table))
		free_copy(copy);
	else if (copy)
		list_add_tail(&copy->link, &copies);
	unlock_table(table);
}

static int __init borrow_symbols(void)
{
	struct ktext_symbol_block *block;

	list_for_each_entry(block, &ktext_symbol_blocks, link) {
		struct copy *copy = kzalloc(sizeof(*copy), KTEXT_GFP);

		if (!copy)
			return -ENOMEM;
		copy->table = (struct ktext_anchor_table){ KTEXT_OBJECT_VMLINUX,
							   (unsigned long)&block->base,
							   sizeof(block->base) + block->size,
							   KTEXT_ANCHOR_PACKED_SYMBOLS };
		copy->borrowed = true;
		list_add_tail(&copy->link, &copies);
	}
	return 0;
}

static void __init keep_missing(struct module *mod, u64 object)
{
	/* The symbols of vmlinux are borrowed. */
	enum ktext_table table = mod ? KTEXT_TABLE_SYMBOLS : KTEXT_TABLE_LAYOUT;

	for (; object && table <= KTEXT_TABLE_SITES; table++) {
		struct copy *copy = has_copy(object, table) ? NULL : copy_table(mod, object, table);

		if (copy)
			list_add_tail(&copy->link, &copies);
		ktext_yield();
	}
}

struct list_head *__init ktext_tables_keep_all(void)
{
	struct module *mod;

	ktext_patching_lock();
	keep_missing(NULL, KTEXT_OBJECT_VMLINUX);
	ktext_for_each_module(mod)
		if (mod->state == MODULE_STATE_LIVE)
			keep_missing(mod, object_of(mod));
	ktext_patching_unlock();
	return &copies;
}

void ktext_tables_calls_into(const struct module *mod,
			     void (*fn)(unsigned long trampoline, void *arg), void *arg)
{
	const struct ktext_site *site;
	struct copy *copy;
	u64 at;

	mutex_lock(ktext_kernel.module_mutex);
	list_for_each_entry(copy, &copies, link) {
		if (copy->table.table != KTEXT_TABLE_SITES || copy->mod == mod)
			continue;
		for (at = copy->trampolines; at < copy->table.size; at += site->entry.size) {
			const struct static_call_key *key;

			site = (void *)(unsigned long)(copy->table.entries + at);
			key = (void *)(unsigned long)site->key;
			if (site->entry.type != KTEXT_ENTRY_TRAMPOLINE)
				copy->trampolines = at + site->entry.size;
			else if (within_module((unsigned long)ktext_peek(key->func), mod))
				fn(site->addr, arg);
		}
	}
	mutex_unlock(ktext_kernel.module_mutex);
}

/* Text is copied once more as it is freed, by a tap. */
static void prepare_for_death(struct ktext_range text)
{
	mutex_lock(ktext_kernel.module_mutex);
	ktext_images_make_room(text.end - text.start);
	mutex_unlock(ktext_kernel.module_mutex);
}

static int module_changed(struct notifier_block *nb, unsigned long state, void *mod)
{
	if (state == MODULE_STATE_COMING)
		ktext_modsyms_add(mod);
	/*
	 * They are recorded as it goes too, since the ring may no longer hold its coming. ktext
	 * was too late for its own coming.
	 */
	if (state != MODULE_STATE_LIVE || mod == THIS_MODULE)
		record_table(mod, KTEXT_TABLE_SYMBOLS);
	if (state != MODULE_STATE_COMING)
		record_table(mod, KTEXT_TABLE_LAYOUT);
	if (state == MODULE_STATE_LIVE)
		record_table(mod, KTEXT_TABLE_SITES);
	if (state != MODULE_STATE_COMING)
		prepare_for_death(ktext_module_text(mod, true));
	if (state == MODULE_STATE_GOING) {
		prepare_for_death(ktext_module_text(mod, false));
		ktext_modsyms_remove(mod);
		free_copies(mod);
	}
	return NOTIFY_OK;
}

/* First, so that a module's symbols come before the patching of its keys and calls. */
static struct notifier_block module_nb = {
	.notifier_call = module_changed,
	.priority = INT_MAX,
};

int __init ktext_tables_init(void)
{
	int err = borrow_symbols();
	struct module *mod;

	if (!err && KTEXT_HAVE_STATIC_CALLS)
		err = find_pairs(NULL, &vmlinux_pairs);
	if (!err)
		err = register_module_notifier(&module_nb);
	if (err)
		return err;
	ktext_facts_init();
	/* A live module stays so under this mutex, and so its going is still to be notified. */
	mutex_lock(ktext_kernel.module_mutex);
	ktext_for_each_module(mod)
		if (mod->state == MODULE_STATE_LIVE)
			ktext_modsyms_add(mod);
	mutex_unlock(ktext_kernel.module_mutex);
	return 0;
}

void ktext_tables_exit(void)
{
	unregister_module_notifier(&module_nb);
	ktext_modsyms_remove(NULL);
	kvfree(vmlinux_pairs.items);
	free_copies(NULL);
}
