// SPDX-License-Identifier: GPL-2.0
/* Does to a file what the boot code does to vmlinux, and the module loader to a module. */
#include <errno.h>

#include <gelf.h>

#include "base/alloc.h"
#include "disk/load.h"
#include "elf/image.h"

#define IMAGE_SIZE_MAX (1ULL << 30)
#define CONSTANT_START "__start_runtime_"
/* An exported symbol is the distances to its address, its name and its namespace. */
#define EXPORT_SIZE 12

static struct symtab *symbols_of(const struct loader *loader, uint64_t id)
{
	addrmap_symtab(loader->map, id, KTEXT_TABLE_LAYOUT);
	return addrmap_symtab(loader->map, id, KTEXT_TABLE_SYMBOLS);
}

static void add_table(struct boot_object *object, const char *name, uint64_t addr, uint64_t size)
{
	*array_push(object->tables, object->nr_tables) = (struct boot_part){ addr, size, NULL,
									     xstrdup(name) };
}

static uint8_t *add_memory(struct boot_object *object, uint64_t addr, uint64_t size)
{
	struct boot_part *part = array_push(object->memory, object->nr_memory);

	*part = (struct boot_part){ addr, size, xcalloc(size + 1, 1) };
	return part->bytes;
}

/* From here on, the bytes that change are noted. */
static void begin_patching(struct boot_object *object, uint8_t **original)
{
	array_sort(object->memory, object->nr_memory, compare_u64_at);
	object->text.bytes = boot_at(object, object->text.addr, object->text.size);
	object->by = xcalloc(object->text.size + 1, 1);
	*original = xmemdup(object->text.bytes, object->text.size);
}

/* Per-CPU data may be linked at 0, and is no part of the image then. */
static bool is_in_image(Elf_Scn *section, Elf64_Shdr *header)
{
	return gelf_getshdr(section, header) && (header->sh_flags & SHF_ALLOC) &&
	       header->sh_type != SHT_NOBITS && header->sh_size && (int64_t)header->sh_addr < 0;
}

/* Returns the address that the image was linked at, or 0. */
static uint64_t place_sections(const struct elf_file *file, struct boot_object *object,
			       uint64_t start)
{
	uint64_t text_end = object->text.addr + object->text.size;
	struct span linked = SPAN_EMPTY;
	Elf64_Shdr header;
	uint8_t *image;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (is_in_image(section, &header))
			span_add(&linked, header.sh_addr,
				 header.sh_addr + MIN(header.sh_size - 1, ~header.sh_addr));
	if (linked.first > linked.last || linked.last - linked.first >= IMAGE_SIZE_MAX)
		return 0;
	image = add_memory(object, start, MAX(linked.last - linked.first + 1, text_end - start));
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!is_in_image(section, &header) || header.sh_size - 1 > ~header.sh_addr ||
		    !elf_file_contents(file, &header))
			continue;
		memcpy(image + (header.sh_addr - linked.first), elf_file_contents(file, &header),
		       header.sh_size);
		add_table(object, elf_section_name(file->elf, &header),
			  header.sh_addr - linked.first + start, header.sh_size);
	}
	return linked.first;
}

/* An image with no sections has the tables of its runtime constants between symbols. */
static void place_image(const struct elf_file *file, struct boot_object *object, struct symtab *tab,
			uint64_t start)
{
	size_t nr;

	memcpy(add_memory(object, start,
			  MAX(file->size, object->text.addr + object->text.size - start)),
	       file->data, file->size);
	for (const struct symbol *symbol = symtab_symbols(tab, &nr); nr--; symbol++) {
		const char *name = symbol->name + strlen("__start_");
		char *end;

		if (strncmp(symbol->name, CONSTANT_START, strlen(CONSTANT_START)) != 0)
			continue;
		end = xasprintf("__stop_%s", name);
		add_table(object, name, symbol->addr,
			  object->kernel->symbol(object->kernel, end) - symbol->addr);
		free(end);
	}
}

struct move {
	const struct boot_rules *rules;
	struct boot_object *object;
	uint64_t linked, offset;
	size_t nr;
};

static int move_one(void *arg, const struct elf_section *section, const Elf64_Rela *rela,
		    const struct elf_symbol *symbol)
{
	struct move *move = arg;

	move->rules->move_one(move->object, move->offset, ELF64_R_TYPE(rela->r_info),
			      rela->r_offset + move->offset,
			      symbol->value - move->linked < IMAGE_SIZE_MAX);
	move->nr++;
	return 0;
}

static int move_vmlinux(const struct elf_file *file, struct move *move)
{
	const Elf64_Ehdr *header = file->data;
	uint64_t end = file->elf ? MIN(header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr),
				       file->size) :
				   file->size;
	struct elf_image *image = NULL;
	Elf64_Shdr symbols;
	int err = 0;

	if (move->rules->move(move->object, move->offset, (const uint8_t *)file->data + end,
			      file->size - end) ||
	    !move->offset)
		return 0;
	/* A vmlinux from the build tree may have kept them in sections. */
	if (file->elf && move->rules->move_one &&
	    elf_section_named(file->elf, ".symtab", &symbols)) {
		image = elf_image_unrelocated(file);
		err = image ? elf_image_each_relocation(image, move_one, move) : -EINVAL;
		elf_image_free(image);
	}
	if (err || move->nr)
		return err;
	return msg_fail(
		-EINVAL,
		"%s lacks the relocations by which the kernel was moved at boot: name its vmlinuz",
		file->path);
}

static int compare_exports(const void *a, const void *b)
{
	return strcmp(((const struct exported *)a)->name, ((const struct exported *)b)->name);
}

/* kallsyms will not do: it has namesakes, and ktext does not serve its per-CPU symbols. */
static void read_exports(struct loader *loader, const struct boot_object *vmlinux,
			 const char *start, const char *end)
{
	struct boot_part table = boot_table(vmlinux, "", start, end);

	for_each_entry(at, table, EXPORT_SIZE) {
		/* A NUL follows all memory. */
		const char *name = (const char *)boot_at(vmlinux, boot_follow(vmlinux, at + 4), 1);

		if (name)
			*array_push(loader->exports, loader->nr_exports) =
				(struct exported){ name, boot_follow(vmlinux, at) };
	}
}

int load_vmlinux(struct loader *loader, const struct elf_file *file, struct boot_object *object,
		 uint8_t **original)
{
	struct symtab *tab = symbols_of(loader, KTEXT_OBJECT_VMLINUX);
	uint64_t start = tab->sections.nr ? tab->sections.items->addr : UNKNOWN;
	struct move move = { file->arch->boot, object };
	int err;

	if (object->text.addr < start || object->text.addr - start > IMAGE_SIZE_MAX)
		return msg_fail(-EBADMSG, "the history does not say where the kernel was loaded");
	if (file->elf) {
		move.linked = place_sections(file, object, start);
	} else {
		place_image(file, object, tab, start);
		move.linked = addrmap_link_address(loader->map);
	}
	if (!move.linked)
		return elf_damaged(file, "it holds no kernel");
	begin_patching(object, original);
	move.offset = start - move.linked;
	err = move_vmlinux(file, &move);
	read_exports(loader, object, "__start___ksymtab", "__stop___ksymtab");
	read_exports(loader, object, "__start___ksymtab_gpl", "__stop___ksymtab_gpl");
	array_sort(loader->exports, loader->nr_exports, compare_exports);
	return err;
}

static uint64_t address_in(const struct symbols *list, const char *name)
{
	for (size_t i = list->nr; i--;)
		if (!strcmp(list->items[i].name, name))
			return list->items[i].addr;
	return UNKNOWN;
}

static uint64_t find_export(const struct loader *loader, const char *name)
{
	size_t at = bisect(i, loader->nr_exports, strcmp(loader->exports[i].name, name) < 0);
	const struct region *region;
	uint64_t addr = UNKNOWN;
	char *mark;

	if (at < loader->nr_exports && !strcmp(loader->exports[at].name, name))
		return loader->exports[at].addr;
	mark = xasprintf("__ksymtab_%s", name);
	for_each_region(region, &loader->map->regions) {
		struct symtab *tab;

		if (addr != UNKNOWN)
			break;
		if (region->kind != KTEXT_REGION_MODULE || !region_lives_at(region, loader->seq))
			continue;
		tab = symbols_of(loader, region->object);
		if (symtab_only(tab, mark))
			addr = symtab_only(tab, name) ? symtab_only(tab, name)->addr :
							address_in(&tab->facts, name);
	}
	free(mark);
	return addr;
}

struct placement {
	struct loader *loader;
	const struct elf_image *image;
	struct boot_object *object;
	struct symtab *tab;
	/* The addresses that have been looked for, by index; 0 for the rest. */
	uint64_t *sections, *symbols;
};

/* sysfs does not list an empty section, but a symbol in it tells where it is. */
static uint64_t section_by_symbol(const struct placement *p, uint32_t index)
{
	for (const struct elf_symbol *symbol = p->image->symbols;
	     symbol < p->image->symbols + p->image->nr_symbols; symbol++) {
		const struct symbol *running = symbol->section == index && *symbol->name ?
						       symtab_only(p->tab, symbol->name) :
						       NULL;

		if (running)
			return running->addr - symbol->value;
	}
	return UNKNOWN;
}

static uint64_t address_of(struct placement *p, const struct elf_symbol *symbol)
{
	uint64_t *addr = &p->symbols[symbol - p->image->symbols], *section;

	if (*addr || symbol->section == SHN_ABS)
		return *addr ?: symbol->value;
	if (symbol->section == SHN_UNDEF) {
		*addr = find_export(p->loader, symbol->name);
		return *addr == UNKNOWN && symbol->weak ? (*addr = 0) : *addr;
	}
	/* Among those is what a livepatch takes from its target. */
	if (symbol->section >= p->image->nr_indexes)
		return UNKNOWN;
	section = &p->sections[symbol->section];
	if (!*section)
		*section = section_by_symbol(p, symbol->section);
	return *section == UNKNOWN ? UNKNOWN : *section + symbol->value;
}

static int relocate_one(void *arg, const struct elf_section *section, const Elf64_Rela *rela,
			const struct elf_symbol *symbol)
{
	struct placement *p = arg;
	uint64_t start = p->sections[section->index], value = address_of(p, symbol);

	if (start && start != UNKNOWN && rela->r_offset < section->size)
		p->image->file->arch->boot->relocate(p->object, ELF64_R_TYPE(rela->r_info),
						     start + rela->r_offset,
						     value == UNKNOWN ? UNKNOWN :
									value + rela->r_addend);
	return 0;
}

static void place_module(struct placement *p)
{
	struct boot_object *object = p->object;
	uint8_t *text = add_memory(object, object->text.addr, object->text.size);

	for (const struct elf_section *section = p->image->sections;
	     section < p->image->sections + p->image->nr_sections; section++) {
		uint64_t addr = address_in(&p->tab->sections, section->name);

		addr = addr != UNKNOWN ? addr : address_in(&p->tab->facts, section->name);
		p->sections[section->index] = addr;
		if (addr == UNKNOWN)
			continue;
		add_table(object, section->name, addr, section->size);
		if (boot_is_text(object, addr, section->size) && section->bytes)
			memcpy(text + (addr - object->text.addr), section->bytes, section->size);
		else if (section->bytes && !boot_is_text(object, addr, 1) &&
			 strcmp(section->name, ".data..percpu") != 0)
			memcpy(add_memory(object, addr, section->size), section->bytes,
			       section->size);
	}
}

int load_module(struct loader *loader, const struct elf_file *file, uint64_t id,
		struct boot_object *object, uint8_t **original)
{
	struct elf_image *image = elf_image_unrelocated(file);
	struct placement p = { loader, image, object, symbols_of(loader, id) };
	int err;

	if (!image)
		return -EINVAL;
	p.sections = xcalloc(image->nr_indexes, sizeof(*p.sections));
	p.symbols = xcalloc(image->nr_symbols, sizeof(*p.symbols));
	place_module(&p);
	begin_patching(object, original);
	err = elf_image_each_relocation(image, relocate_one, &p);
	free(p.sections);
	free(p.symbols);
	elf_image_free(image);
	return err;
}
