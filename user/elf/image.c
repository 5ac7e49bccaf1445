// SPDX-License-Identifier: GPL-2.0
/* Reads an ELF file's sections and symbols, and applies a module's relocations. */
#include <errno.h>
#include <string.h>

#include <gelf.h>

#include "base/alloc.h"
#include "base/span.h"
#include "elf/image.h"

/*
 * A module's sections go in the lower half of the top 2 GiB, and each symbol
 * that it imports gets a stretch of the upper half, wide enough for an array of
 * keys. Every 32-bit relocation can then reach its symbol.
 */
#define MODULE_BASE 0xffffffff80000000ULL
#define FOREIGN_BASE 0xffffffffc0000000ULL
#define FOREIGN_SIZE 0x4000
#define FOREIGN_MAX 65000
#define SECTION_ALIGN 64

/* An allyesconfig vmlinux has under two million. */
#define SYMBOLS_MAX (8 << 20)

#define SHN_LIVEPATCH 0xff20

static int read_sections(struct elf_image *image)
{
	const struct elf_file *file = image->file;
	uint64_t next = MODULE_BASE,
		 limit = file->relocatable ? FOREIGN_BASE - SECTION_ALIGN : UINT64_MAX;

	for (size_t i = 1; i < image->nr_indexes; i++) {
		struct elf_section section;
		Elf64_Shdr header;

		if (!gelf_getshdr(elf_getscn(file->elf, i), &header) ||
		    !(header.sh_flags & SHF_ALLOC) || !header.sh_size)
			continue;
		section = (struct elf_section){
			.name = elf_section_name(file->elf, &header),
			.addr = file->relocatable ? next : header.sh_addr,
			.size = header.sh_size,
			.bytes = (uint8_t *)elf_file_contents(file, &header),
			/* The .data of 7.x is flagged as code too, but text is never writable. */
			.code = (header.sh_flags & (SHF_EXECINSTR | SHF_WRITE)) == SHF_EXECINSTR,
			.index = i,
		};
		if (!section.bytes && section.code)
			return msg_fail(-1, "%s holds only debug info: name the file with the code",
					file->path);
		if (section.addr >= limit || section.size > limit - section.addr)
			return elf_damaged(file, "section %s is too large", section.name);

		/* The gap keeps a symbol at the end of one section out of the next. */
		next += (section.size + SECTION_ALIGN) & ~(SECTION_ALIGN - 1ULL);
		if (file->relocatable && section.bytes)
			section.bytes = xmemdup(section.bytes, section.size);
		image->sections[image->nr_sections++] = section;
	}
	array_sort(image->sections, image->nr_sections, compare_u64_at);
	for (size_t i = 0; i < image->nr_sections; i++)
		image->by_index[image->sections[i].index] = &image->sections[i];
	return 0;
}

static Elf_Data *find_data(Elf *elf, uint32_t type, Elf64_Shdr *header)
{
	Elf_Scn *scn = NULL;

	while ((scn = elf_nextscn(elf, scn))) {
		if (gelf_getshdr(scn, header) && header->sh_type == type)
			return elf_getdata(scn, NULL);
	}
	return NULL;
}

static int read_symbols(struct elf_image *image)
{
	const struct elf_file *file = image->file;
	Elf64_Shdr header;
	Elf_Data *indexes = find_data(file->elf, SHT_SYMTAB_SHNDX, &header);
	Elf_Data *table = find_data(file->elf, SHT_SYMTAB, &header);

	if (!table || table->d_size < 2 * sizeof(Elf64_Sym))
		return msg_fail(-1, "%s has no symbols: name the file from the kernel's %s",
				file->path, "build tree or debug package");
	if (table->d_size / sizeof(Elf64_Sym) > SYMBOLS_MAX)
		return msg_fail(-1, "%s has over %d symbols", file->path, SYMBOLS_MAX);
	image->nr_symbols = table->d_size / sizeof(Elf64_Sym);
	image->symbols = xcalloc(image->nr_symbols, sizeof(*image->symbols));

	for (size_t i = 0; i < image->nr_symbols; i++) {
		struct elf_symbol *symbol = &image->symbols[i];
		const struct elf_section *section = NULL;
		Elf32_Word index = 0;
		Elf64_Sym sym;

		if (!gelf_getsymshndx(table, indexes, (int)i, &sym, &index))
			return elf_damaged(file, "symbol %zu: %s", i, elf_errmsg(-1));
		symbol->name = elf_strptr(file->elf, header.sh_link, sym.st_name);
		if (!symbol->name)
			return elf_damaged(file, "symbol %zu has no name", i);
		symbol->addr = sym.st_value;
		symbol->size = sym.st_size;

		if (sym.st_shndx < SHN_LORESERVE)
			index = sym.st_shndx;
		if (index < image->nr_indexes)
			section = image->by_index[index];
		symbol->weak = ELF64_ST_BIND(sym.st_info) == STB_WEAK;
		symbol->section = sym.st_shndx == SHN_XINDEX ? index : sym.st_shndx;
		symbol->value = sym.st_value;
		if (section && file->relocatable)
			symbol->addr += section->addr;
		symbol->code = section && section->code;

		if (ELF64_ST_TYPE(sym.st_info) == STT_SECTION ||
		    ELF64_ST_TYPE(sym.st_info) == STT_FILE || *symbol->name == '$' ||
		    strnlen(symbol->name, NAME_LEN_MAX + 1) > NAME_LEN_MAX) {
			symbol->name = "";
		} else if (i && file->relocatable &&
			   (sym.st_shndx == SHN_UNDEF || sym.st_shndx == SHN_LIVEPATCH)) {
			if (image->foreign_end ==
			    FOREIGN_BASE + (uint64_t)FOREIGN_MAX * FOREIGN_SIZE)
				return msg_fail(-1,
						"%s imports over %d symbols, which no module does",
						file->path, FOREIGN_MAX);
			symbol->addr = image->foreign_end;
			symbol->size = FOREIGN_SIZE;
			image->foreign_end += FOREIGN_SIZE;
		}
	}
	return 0;
}

static int relocate_one(void *image, const struct elf_section *section, const Elf64_Rela *rela,
			const struct elf_symbol *symbol)
{
	const struct elf_file *file = ((struct elf_image *)image)->file;
	uint32_t type = ELF64_R_TYPE(rela->r_info);
	uint64_t at = rela->r_offset;
	int err = -ERANGE;

	if (section->bytes && at < section->size)
		err = file->arch->relocate(type, section->bytes + at, section->size - at,
					   section->addr + at, symbol->addr + rela->r_addend);
	if (err == -ERANGE)
		return elf_damaged(file, "a relocation of %s is out of range", section->name);
	if (err)
		return msg_fail(-1, "%s: %s has a relocation of type %u, which no module may have",
				file->path, section->name, type);
	return 0;
}

int elf_image_each_relocation(const struct elf_image *image, elf_relocator fn, void *arg)
{
	Elf *elf = image->file->elf;
	Elf_Scn *scn = NULL;

	while ((scn = elf_nextscn(elf, scn))) {
		const struct elf_section *section;
		Elf64_Shdr header;
		Elf64_Rela rela;
		Elf_Data *data;

		if (!gelf_getshdr(scn, &header) || header.sh_type != SHT_RELA ||
		    header.sh_info >= image->nr_indexes || !image->by_index[header.sh_info])
			continue;
		section = image->by_index[header.sh_info];
		data = elf_getdata(scn, NULL);
		if (!data)
			return elf_damaged(image->file, "the relocations of %s: %s", section->name,
					   elf_errmsg(-1));
		for (int i = 0; gelf_getrela(data, i, &rela); i++) {
			/* On every machine, type 0 asks for nothing. */
			if (!ELF64_R_TYPE(rela.r_info))
				continue;
			if (ELF64_R_SYM(rela.r_info) >= image->nr_symbols)
				return elf_damaged(image->file,
						   "a relocation of %s is out of range",
						   section->name);
			if (fn(arg, section, &rela, &image->symbols[ELF64_R_SYM(rela.r_info)]))
				return -1;
		}
	}
	return 0;
}

struct elf_image *elf_image_unrelocated(const struct elf_file *file)
{
	struct elf_image *image = xcalloc(1, sizeof(*image));

	image->file = file;
	image->foreign_end = FOREIGN_BASE;
	elf_getshdrnum(file->elf, &image->nr_indexes);
	image->sections = xcalloc(image->nr_indexes, sizeof(*image->sections));
	image->by_index = xcalloc(image->nr_indexes, sizeof(struct elf_section *));
	if (!read_sections(image) && !read_symbols(image))
		return image;
	elf_image_free(image);
	return NULL;
}

int elf_image_relocate(struct elf_image *image)
{
	return image->file->relocatable ? elf_image_each_relocation(image, relocate_one, image) : 0;
}

void elf_image_free(struct elf_image *image)
{
	if (!image)
		return;
	for (size_t i = 0; image->file->relocatable && i < image->nr_sections; i++)
		free(image->sections[i].bytes);
	free(image->sections);
	free(image->by_index);
	free(image->symbols);
	free(image);
}

static int compare_addr(const void *key, const void *member)
{
	const struct elf_section *section = member;
	uint64_t addr = *(const uint64_t *)key;

	return addr < section->addr ? -1 : addr - section->addr >= section->size;
}

const struct elf_section *elf_image_section_at(const struct elf_image *image, uint64_t addr)
{
	return bsearch(&addr, image->sections, image->nr_sections, sizeof(*image->sections),
		       compare_addr);
}

const struct elf_section *elf_image_section(const struct elf_image *image, const char *name)
{
	for (size_t i = 0; i < image->nr_sections; i++) {
		if (!strcmp(image->sections[i].name, name))
			return &image->sections[i];
	}
	return NULL;
}

const struct elf_symbol *elf_image_symbol(const struct elf_image *image, const char *name)
{
	for (size_t i = 0; i < image->nr_symbols; i++) {
		if (!strcmp(image->symbols[i].name, name))
			return &image->symbols[i];
	}
	return NULL;
}

bool elf_image_foreign(const struct elf_image *image, uint64_t addr)
{
	return addr >= FOREIGN_BASE && addr < image->foreign_end;
}

bool elf_image_read(const struct elf_image *image, uint64_t addr, void *to, size_t size)
{
	const struct elf_section *section = elf_image_section_at(image, addr);

	if (!section || size > section->size - (addr - section->addr))
		return false;
	if (section->bytes)
		memcpy(to, section->bytes + (addr - section->addr), size);
	else
		memset(to, 0, size);
	return true;
}
