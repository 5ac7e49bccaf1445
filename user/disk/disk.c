// SPDX-License-Identifier: GPL-2.0
/*
 * The architecture's rules predict the text. A byte that differs from the prediction is then
 * explained by the first of these that fits: a form that a rule has allowed, an attachment, or a
 * change in the history. The last also covers whatever was patched while the tables and the text
 * were being read.
 */
#include <errno.h>

#include "base/alloc.h"
#include "disk/disk.h"
#include "disk/load.h"
#include "model/table.h"
#include "replay/doubt.h"
#include "replay/key_state.h"
#include "symbols/finder.h"

#define IN_GAP "a gap or a lost image hides some of it"
#define COMPARE_STRIDE 64

/* The bytes of a mapping, as they were found. */
struct copy {
	uint64_t addr, size;
	uint8_t *bytes;
	struct span_set unknown;
};

struct disk {
	struct boot_kernel kernel;
	struct replay *replay;
	struct finder *finder;
	struct elf_file *file;
	struct loader loader;
	struct symtab *symbols;
	void *landmarks;
	const struct attachment_set *attachments;
	struct span_set settled; /* the ids of the objects whose tables a live history has read */
	struct copy *copies;
	size_t nr_copies;
	struct account vmlinux, module;
	int error;
};

static struct disk *disk_of(struct boot_kernel *kernel)
{
	return container_of(kernel, struct disk, kernel);
}

static uint64_t find_symbol(struct boot_kernel *kernel, const char *name)
{
	const struct symbol *symbol = symtab_only(disk_of(kernel)->symbols, name);

	return symbol ? symbol->addr : 0;
}

static uint64_t find_fact(struct boot_kernel *kernel, const char *name, uint32_t index)
{
	return symtab_fact(disk_of(kernel)->symbols, name, index);
}

static const struct copy *copy_of(struct disk *disk, const struct region *region)
{
	struct excerpt text;
	struct copy *copy;

	for (size_t i = 0; i < disk->nr_copies; i++)
		if (disk->copies[i].addr == region->map_addr &&
		    disk->copies[i].size == region->map_size)
			return &disk->copies[i];
	excerpt_init(&text, region->map_addr, region->map_size, false);
	if (!disk->error)
		disk->error = replay_text(disk->replay, disk->loader.seq, &text);
	copy = array_push(disk->copies, disk->nr_copies);
	*copy = (struct copy){ text.addr, text.size, text.bytes };
	for (size_t at = 0, end; at < text.size; at = end) {
		at += text_known(&text, at, text.size);
		for (end = at; end < text.size && text.state[end] != BYTE_KNOWN;)
			end++;
		if (end > at)
			span_set_add(&copy->unknown,
				     (struct span){ text.addr + at, text.addr + end - 1 });
	}
	free(text.state);
	return copy;
}

static const uint8_t *read_memory(struct boot_kernel *kernel, struct boot_object *reader,
				  uint64_t addr, size_t size)
{
	struct disk *disk = disk_of(kernel);
	const struct region *region = addrmap_owner(disk->replay->map, addr, disk->loader.seq);
	const struct copy *copy = region && region->map_size ? copy_of(disk, region) : NULL;

	if (!copy || addr - copy->addr > copy->size || size > copy->size - (addr - copy->addr))
		return NULL;
	for (size_t i = 0; i < copy->unknown.nr; i++) {
		if (span_meets(copy->unknown.items[i], (struct span){ addr, addr + size - 1 })) {
			boot_give_up(reader, reader->text.addr, reader->text.size, IN_GAP);
			return NULL;
		}
	}
	return copy->bytes + (addr - copy->addr);
}

static bool starts_function(struct boot_kernel *kernel, uint64_t addr)
{
	struct disk *disk = disk_of(kernel);
	struct location location;

	return location_find(disk->replay->map, addr, disk->loader.seq, &location) &&
	       !location_is_vacant(&location) && location.start == addr;
}

static enum patcher patcher_of(const struct attachment *attachment)
{
	switch (attachment->kind) {
	case KTEXT_ATTACHMENT_KPROBE:
	case KTEXT_ATTACHMENT_KRETPROBE:
		return BY_KPROBE;
	case KTEXT_ATTACHMENT_LIVEPATCH:
		return BY_LIVEPATCH;
	case KTEXT_ATTACHMENT_FTRACE:
	case KTEXT_ATTACHMENT_FPROBE:
		return BY_FTRACE;
	case KTEXT_ATTACHMENT_TRACEPOINT:
		return BY_NOTHING;
	default:
		return BY_BPF;
	}
}

/* A site calls ftrace, a trampoline, or directly the function of a module that has asked for that. */
static bool may_lead_to(struct disk *disk, const struct attachment *attachment, uint64_t target)
{
	struct location location;

	if (!target || target == find_symbol(&disk->kernel, "ftrace_caller") ||
	    target == find_symbol(&disk->kernel, "ftrace_regs_caller"))
		return true;
	if (!location_find(disk->replay->map, target, disk->loader.seq, &location) ||
	    location.start != target)
		return false;
	if (location.region->kind == KTEXT_REGION_MODULE)
		return location.symbol && attachment->handler &&
		       !strcmp(location.symbol, attachment->handler);
	return location.region->kind == KTEXT_REGION_FTRACE ||
	       (location.region->kind == KTEXT_REGION_BPF && patcher_of(attachment) == BY_BPF);
}

static enum patcher traces(struct boot_kernel *kernel, uint64_t addr, uint64_t target)
{
	struct disk *disk = disk_of(kernel);
	enum patcher by = BY_NOTHING;

	for (size_t i = 0; i < disk->attachments->nr; i++) {
		const struct attachment *attachment = disk->attachments->items[i];

		if (patcher_of(attachment) > by && attachment_stands_at(attachment, UNKNOWN) &&
		    attachment_lists(attachment, addr) ==
			    !(attachment->flags & KTEXT_ATTACHED_EVERYWHERE) &&
		    may_lead_to(disk, attachment, target))
			by = patcher_of(attachment);
	}
	return by;
}

bool disk_covers(const struct region *region)
{
	return region && region->object && region->map_size && !(region->flags & KTEXT_REGION_INIT);
}

bool disk_has_facts(struct replay *replay)
{
	return addrmap_symtab(replay->map, KTEXT_OBJECT_VMLINUX, KTEXT_TABLE_LAYOUT)->facts.nr;
}

/* The text must be no older than any table, or it would lack patches that the table shows. */
static int read_live(struct disk *disk)
{
	struct replay *replay = disk->replay;
	const struct region *region;
	int err = store_refresh(replay->store);

	if (!err)
		err = replay_update(replay);
	for_each_region(region, &replay->map->regions) {
		uint64_t id = region->object;

		if (err || !disk_covers(region) || region->died_seq != UNKNOWN)
			continue;
		addrmap_symtab(replay->map, id, KTEXT_TABLE_SYMBOLS);
		if (addrmap_symtab(replay->map, id, KTEXT_TABLE_LAYOUT)->sections.nr)
			span_set_add(&disk->settled, (struct span){ id, id });
		err = store_tables(replay->store, id, KTEXT_TABLE_SITES, NULL, NULL);
	}
	span_set_merge(&disk->settled);
	if (!err)
		err = store_fetch_text(replay->store, 0, UINT64_MAX);
	return err ? err : replay_update(replay);
}

/* Fails after saying why, or with the reason in *@absent. */
static int find_kernel(struct disk *disk, char **absent)
{
	struct addrmap *map = disk->replay->map;
	const char *id = addrmap_symtab(map, KTEXT_OBJECT_VMLINUX, KTEXT_TABLE_LAYOUT)->build_id;
	struct file_search search = { NULL, id, map };

	if (!disk_has_facts(disk->replay))
		*absent = xstrdup(NO_FACTS);
	else if (!id)
		*absent = xstrdup(
			"this history lacks the kernel's build ID, so no file can be matched with it");
	else if (!finder_search(disk->finder, &search) && !search.file)
		*absent =
			search.problem ?
				xstrdup(search.problem) :
				xasprintf(
					"there is no /boot/vmlinuz-%s: name that kernel's vmlinuz with -k",
					disk->kernel.release);
	disk->file = search.file;
	return disk->file ? 0 : -ENOENT;
}

static int read_history(struct disk *disk)
{
	struct replay *replay = disk->replay;
	int err;

	finder_warn_unused(disk->finder, replay->map);
	err = store_feed(replay->store) ? read_live(disk) : 0;
	if (err)
		return err;
	disk->attachments = store_attachments(replay->store);
	if (!disk->attachments)
		return -EBADMSG;
	return replay_want(replay,
			   (struct window){ SPAN_ALL, SPAN_EMPTY, { replay->end, replay->end } });
}

struct disk *disk_open(struct replay *replay, const char *const *paths, size_t nr, char **absent)
{
	struct disk *disk = xcalloc(1, sizeof(*disk));
	char *why = NULL;

	disk->replay = replay;
	disk->kernel = (struct boot_kernel){ store_info(replay->store)->release,
					     &disk->vmlinux.object,
					     find_symbol,
					     find_fact,
					     read_memory,
					     starts_function,
					     traces };
	disk->finder = finder_new(disk->kernel.release, NULL, paths, nr);
	if (!disk->finder || find_kernel(disk, &why) || read_history(disk)) {
		if (absent)
			*absent = xstrdup(why);
		else if (why)
			msg_error("%s", why);
		free(why);
		disk_close(disk);
		return NULL;
	}
	disk->loader = (struct loader){ replay->map, replay->end };
	disk->symbols = addrmap_symtab(replay->map, KTEXT_OBJECT_VMLINUX, KTEXT_TABLE_SYMBOLS);
	disk->landmarks = addrmap_landmarks(replay->map, KTEXT_OBJECT_VMLINUX, false);
	return disk;
}

static void account_free(struct account *account)
{
	boot_object_free(&account->object);
	free(account->original);
	free(account->path);
	*account = (struct account){};
}

void disk_close(struct disk *disk)
{
	if (!disk)
		return;
	account_free(&disk->vmlinux);
	account_free(&disk->module);
	for (size_t i = 0; i < disk->nr_copies; i++) {
		free(disk->copies[i].bytes);
		free(disk->copies[i].unknown.items);
	}
	free(disk->copies);
	free(disk->settled.items);
	free(disk->landmarks);
	free(disk->loader.exports);
	elf_file_close(disk->file);
	finder_free(disk->finder);
	free(disk);
}

uint64_t disk_position(const struct disk *disk)
{
	return disk->loader.seq;
}

void disk_rewind(struct disk *disk, uint64_t seq)
{
	disk->loader.seq = seq;
}

struct read_site {
	struct site_code code;
	size_t order;
	bool unsure;
};

struct site_reader {
	struct disk *disk;
	struct read_site *sites;
	size_t nr;
};

static int read_sites(const struct table *table, void *arg)
{
	struct site_reader *reader = arg;
	struct question since = {
		SPAN_ALL, { table->seq, reader->disk->loader.seq }, SPAN_ALL, ASKS_RECORDS
	};
	bool stale = doubt_of(reader->disk->replay, apart_from_filters(since)).is_gap;
	const struct ktext_site *site = NULL;

	while ((site = table_next(table, site))) {
		uint8_t flags = site->entry.flags;
		struct site_code code;

		if (site->entry.type == KTEXT_ENTRY_LABEL)
			continue;
		code = (struct site_code){ site_role(site->entry.type, flags),
					   flags & KTEXT_SITE_INIT ? 0 : site->addr, site->target,
					   site_is_enabled(flags) !=
						   !!(flags & KTEXT_SITE_BRANCH) };
		*array_push(reader->sites, reader->nr) =
			(struct read_site){ code, reader->nr, stale || (flags & SITE_UNSURE) };
	}
	return 0;
}

static int compare_sites(const void *left, const void *right)
{
	const struct read_site *a = left, *b = right;

	return compare_u64(a->code.addr, b->code.addr) ?: compare_u64(a->order, b->order);
}

/* Of several states of a site, the last counts. Returns 1 if the history has none at all. */
static int find_sites(struct disk *disk, struct account *account)
{
	struct boot_object *object = &account->object;
	struct site_reader reader = { disk };
	int err = store_tables(disk->replay->store, account->region->object, KTEXT_TABLE_SITES,
			       read_sites, &reader);

	array_sort(reader.sites, reader.nr, compare_sites);
	for (size_t i = 0; i < reader.nr; i++) {
		const struct read_site *site = &reader.sites[i];

		if ((i + 1 < reader.nr && site[1].code.addr == site->code.addr) ||
		    !boot_is_text(object, site->code.addr, 1))
			continue;
		*array_push(object->sites, object->nr_sites) = site->code;
		if (site->unsure)
			boot_give_up(object, site->code.addr, SITE_FORM_MAX,
				     "the state of some keys or calls is not known");
	}
	free(reader.sites);
	return err ? err : !reader.nr;
}

static void begin_account(struct disk *disk, struct account *account, const struct region *region)
{
	const struct copy *copy = copy_of(disk, region);

	account_free(account);
	account->region = region;
	account->module = region->kind == KTEXT_REGION_MODULE ? region->name ?: "?" : NULL;
	account->object = (struct boot_object){ &disk->kernel, account->module,
						.text = { copy->addr, copy->size }, copy->bytes };
	for (size_t i = 0; i < copy->unknown.nr; i++) {
		struct span span = copy->unknown.items[i];

		boot_give_up(&account->object, span.first, span.last - span.first + 1, IN_GAP);
	}
}

static bool has_sites(const struct boot_object *object)
{
	return !object->is_module || boot_table(object, "__jump_table", NULL, NULL).size ||
	       boot_table(object, ".static_call_sites", NULL, NULL).size ||
	       boot_table(object, ".static_call.text", NULL, NULL).size;
}

static void leave_out(struct disk *disk, struct account *account, const char *why)
{
	account->unsettled = store_feed(disk->replay->store) && account->module;
	account->why_not = account->unsettled ? "it was being loaded or unloaded" : why;
}

static int patch(struct disk *disk, struct account *account)
{
	int ret = find_sites(disk, account);

	if (ret > 0 && has_sites(&account->object))
		leave_out(disk, account,
			  store_info(disk->replay->store)->state == STORE_DUMPED ?
				  "the dump lacks its sites" :
				  "the history has lost its sites: raise images_kb");
	else if (ret >= 0)
		disk->replay->map->arch->boot->patch(&account->object);
	if (ret < 0)
		return ret;
	return disk->error ? disk->error : disk->replay->map->error;
}

static int read_vmlinux(struct disk *disk)
{
	const struct region *region = addrmap_owner(disk->replay->map,
						    find_symbol(&disk->kernel, "_stext"),
						    disk->loader.seq);
	struct account *account = &disk->vmlinux;
	int err;

	if (!disk_covers(region))
		return msg_fail(
			-ENODATA,
			"this history lacks the kernel's symbols: use a recording that has its first snapshot");
	begin_account(disk, account, region);
	account->path = xstrdup(disk->file->path);
	err = load_vmlinux(&disk->loader, disk->file, &account->object, &account->original);
	elf_file_close(disk->file);
	disk->file = NULL;
	return err;
}

static int predict_module(struct disk *disk, struct account *account)
{
	uint64_t id = account->region->object;
	const struct symtab *layout = addrmap_symtab(disk->replay->map, id, KTEXT_TABLE_LAYOUT);
	struct file_search search = { account->module, layout->build_id ?: "" };
	int err;

	if (!layout->sections.nr ||
	    (store_feed(disk->replay->store) && !span_set_has(&disk->settled, id))) {
		leave_out(disk, account, "the history lacks the places of its sections");
		return 0;
	}
	err = finder_search(disk->finder, &search);
	account->why_not = search.why_not;
	if (!search.file)
		return err;
	account->path = xstrdup(search.file->path);
	err = load_module(&disk->loader, search.file, id, &account->object, &account->original);
	elf_file_close(search.file);
	return err ? err : patch(disk, account);
}

struct account *disk_predict(struct disk *disk, const struct region *region)
{
	if (disk->file && read_vmlinux(disk))
		return NULL;
	if (region == disk->vmlinux.region)
		return patch(disk, &disk->vmlinux) ? NULL : &disk->vmlinux;
	begin_account(disk, &disk->module, region);
	if (!disk->module.module)
		disk->module.why_not = "it lies apart from the rest of the kernel's text";
	return disk->module.module && predict_module(disk, &disk->module) ? NULL : &disk->module;
}

/* Returns the offset of the first byte from @at on in which two copies of the text differ. */
static size_t next_difference(const uint8_t *a, const uint8_t *b, size_t at, size_t size)
{
	while (size - at >= COMPARE_STRIDE && !memcmp(a + at, b + at, COMPARE_STRIDE))
		at += COMPARE_STRIDE;
	while (at < size && a[at] == b[at])
		at++;
	return at;
}

#define for_each_difference(at, a, b, size) \
	for (size_t at = 0; ((at) = next_difference(a, b, at, size)) < (size); (at)++)

/* Takes what was found in a site, as something that is legal and no more. */
static void accept_form(struct account *account, uint64_t addr, size_t len, enum patcher by)
{
	struct boot_object *object = &account->object;
	size_t at = addr - object->text.addr;

	if (!boot_differs(object, addr, len))
		return;
	account->legal[by].sites++;
	for (size_t end = at + len; at < end; at++) {
		object->text.bytes[at] = object->found[at];
		object->by[at] = by | BY_LEGAL_FORM;
	}
}

/* "verify" knows all the forms that mean the same as the predicted one. */
static void accept_sites(struct disk *disk, struct account *account)
{
	const struct arch *arch = disk->replay->map->arch;
	struct boot_object *object = &account->object;

	for (size_t i = 0; i < object->nr_sites; i++) {
		struct site_code site = object->sites[i];
		size_t at = site.addr - object->text.addr;
		struct site_form expected = {};

		site.bytes = object->found + at;
		site.len = MIN(object->text.size - at, SITE_FORM_MAX);
		if (site.role != SITE_BRANCH && boot_differs(object, site.addr, site.len) &&
		    arch->site_is_right(disk->landmarks, &site, &expected))
			accept_form(account, site.addr, expected.len, BY_STATIC_CALL);
	}
}

/* A kprobe is a breakpoint, or a jump to its own detour. */
static void accept_kprobe(struct disk *disk, struct account *account, uint64_t addr)
{
	const struct arch *arch = disk->replay->map->arch;
	const struct site_form *breakpoint = &arch->boot->breakpoint;
	const struct boot_object *object = &account->object;
	const struct region *detour;
	struct insn insn;
	size_t at = addr - object->text.addr;

	if (!boot_is_text(object, addr, breakpoint->len))
		return;
	insn = arch->decode(addr, object->found + at, object->text.size - at);
	detour = insn.kind == INSN_JUMP ?
			 addrmap_owner(disk->replay->map, insn.target, disk->loader.seq) :
			 NULL;
	if (!memcmp(object->found + at, breakpoint->bytes, breakpoint->len))
		boot_put(&account->object, addr, breakpoint->bytes, breakpoint->len, BY_KPROBE);
	else if (detour && detour->origin == addr && detour->addr == insn.target)
		boot_put(&account->object, addr, object->found + at, insn.len, BY_KPROBE);
}

static void accept_kprobes(struct disk *disk, struct account *account)
{
	for (size_t i = 0; i < disk->attachments->nr; i++) {
		const struct attachment *attachment = disk->attachments->items[i];

		for (size_t n = 0;
		     patcher_of(attachment) == BY_KPROBE &&
		     attachment_stands_at(attachment, UNKNOWN) && n < attachment->nr_addrs;
		     n++)
			accept_kprobe(disk, account, attachment->addrs[n]);
	}
}

static enum patcher patcher_of_op(const struct op *op)
{
	static const enum patcher causes[] = {
		[KTEXT_CAUSE_STATIC_KEY] = BY_STATIC_KEY,
		[KTEXT_CAUSE_STATIC_CALL] = BY_STATIC_CALL,
		[KTEXT_CAUSE_FTRACE] = BY_FTRACE,
		[KTEXT_CAUSE_KPROBE] = BY_KPROBE,
		[KTEXT_CAUSE_BPF] = BY_BPF,
		[KTEXT_CAUSE_LIVEPATCH] = BY_LIVEPATCH,
		[KTEXT_CAUSE_ALTERNATIVE] = BY_ALTERNATIVE,
	};

	return op->cause < ARRAY_SIZE(causes) ? causes[op->cause] : BY_NOTHING;
}

/* Such a byte may have been wrong before the kprobe came. */
static bool is_put_back(const struct disk *disk, const struct op *op,
			const struct byte_history *byte)
{
	if (op->cause != KTEXT_CAUSE_KPROBE || byte->first != byte->last)
		return false;
	return op->action == KTEXT_ACTION_DISABLE ||
	       (op->detail && !strcmp(op->detail, "unoptimised") &&
		byte->last != *disk->replay->map->arch->boot->breakpoint.bytes);
}

/* A write of unknown cause explains nothing. */
static int accept_changes(struct disk *disk, struct account *account)
{
	struct boot_object *object = &account->object;
	struct span since_birth = { account->region->born_seq + 1, disk->loader.seq - 1 };
	struct byte_history *bytes = NULL;
	size_t nr = 0;
	int ret = 0;

	for_each_difference(at, object->text.bytes, object->found, object->text.size)
		array_push(bytes, nr)->addr = object->text.addr + at;
	if (disk->loader.seq)
		ret = replay_byte_histories(disk->replay, since_birth, bytes, nr);
	for (size_t i = 0; ret >= 0 && i < nr; i++) {
		const struct byte_history *byte = &bytes[i];
		size_t at = byte->addr - object->text.addr;
		bool is_site = object->by[at] == BY_STATIC_KEY || object->by[at] == BY_STATIC_CALL;
		struct op op;

		if (!byte->op || byte->last != object->found[at])
			continue;
		ret = store_op(disk->replay->store, byte->op, &op);
		if (!ret)
			boot_give_up(object, byte->addr, 1, IN_GAP);
		if (ret <= 0 || !patcher_of_op(&op) || is_put_back(disk, &op, byte))
			continue;
		object->nr_patched[patcher_of_op(&op)] += !is_site &&
							  (!i || byte[-1].addr + 1 != byte->addr);
		object->text.bytes[at] = byte->last;
		object->by[at] = patcher_of_op(&op);
	}
	free(bytes);
	return MIN(ret, 0);
}

/* If the history may lack an attachment, whatever leads out of the function may be one. */
static void doubt_attachments(struct disk *disk, struct account *account)
{
	const struct arch *arch = disk->replay->map->arch;
	struct boot_object *object = &account->object;
	struct moment end = { disk->loader.seq, store_info(disk->replay->store)->end_ns };
	struct question question = moments_question(disk->replay, &end, &end,
						    ASKS_ATTACHMENTS | ASKS_LISTING);

	if (!doubt_of(disk->replay, apart_from_filters(question)).reason)
		return;
	for_each_difference(at, object->text.bytes, object->found, object->text.size) {
		size_t start = at - at % arch->insn_align;
		struct insn insn = arch->decode(object->text.addr + start, object->found + start,
						object->text.size - start);

		if (object->by[at] == BY_FTRACE_SITE || insn.kind == INSN_TRAP ||
		    insn.kind == INSN_JUMP || insn.kind == INSN_CALL)
			boot_give_up(object, object->text.addr + start, insn.len,
				     UNSURE_ATTACHMENTS);
	}
}

int disk_explain(struct disk *disk, struct account *account)
{
	struct boot_object *object = &account->object;
	const struct copy *copy = copy_of(disk, account->region);
	int err;

	for (size_t i = 0; i < object->nr_legal; i++)
		accept_form(account, object->legal[i].addr, object->legal[i].len,
			    object->legal[i].by);
	accept_sites(disk, account);
	accept_kprobes(disk, account);
	err = accept_changes(disk, account);
	doubt_attachments(disk, account);
	span_set_merge(&object->unsure);
	for_each_difference(at, object->text.bytes, object->found, object->text.size) {
		if (!span_set_has(&object->unsure, object->text.addr + at))
			continue;
		object->text.bytes[at] = object->found[at];
		object->by[at] = BY_NOTHING;
		account->unsure++;
	}
	/* One that is not known has not been checked, even if it reads as the file's. */
	account->unsure += copy->unknown.nr && !account->unsure;
	for_each_difference(at, account->original, object->found, object->text.size)
		if (object->text.bytes[at] == object->found[at])
			(object->by[at] & BY_LEGAL_FORM ?
				 account->legal :
				 account->exact)[object->by[at] & ~BY_LEGAL_FORM]
				.bytes++;
	for (size_t by = 0; by < NR_PATCHERS; by++)
		account->exact[by].sites = object->nr_patched[by] -
					   MIN(object->nr_patched[by], account->legal[by].sites);
	return err ? err : disk->error;
}
