// SPDX-License-Identifier: GPL-2.0
/*
 * A module's sections all lie at 0 in its file, so its DWARF is copied
 * and relocated, with its code laid out as the kernel did it. That layout is the same in every boot,
 * so one copy serves for all profiles.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include <elfutils/libdwfl.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/features.h"
#include "base/newfile.h"
#include "base/text.h"
#include "export/code.h"
#include "export/perf_lines.h"
#include "symbols/debuginfo.h"

struct layout {
	const struct elf_file *file;
	const struct region *region;
	const struct symbols *sections;
	uint64_t addr; /* where the region is to be */
};

static int give_file(Dwfl_Module *module, void **layout, const char *name, Dwarf_Addr base,
		     char **path, Elf **elf)
{
	return elf_file_reopen(((const struct layout *)*layout)->file);
}

/* Any section that is not the region's gets a place of its own, far from it. */
static int place_section(Dwfl_Module *module, void **arg, const char *module_name, Dwarf_Addr base,
			 const char *name, GElf_Word index, const GElf_Shdr *header,
			 Dwarf_Addr *addr)
{
	const struct layout *layout = *arg;

	*addr = (uint64_t)index << 32;
	for (size_t i = 0; i < layout->sections->nr; i++) {
		const struct symbol *section = &layout->sections->items[i];

		if (!strcmp(section->name, name) && region_holds(layout->region, section->addr))
			*addr = layout->addr + (section->addr - layout->region->addr);
	}
	return DWARF_CB_OK;
}

/* libdw has relocated and unpacked the sections that it knows. */
static void add_dwarf(struct elf_code *code, Elf *elf)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section))) {
		const Elf64_Shdr *header = elf64_getshdr(section);
		const char *name = header ? elf_section_name(elf, header) : "";
		const Elf_Data *data = elf_getdata(section, NULL);

		/* The places of variables are a third of it all, and have no bearing on lines. */
		if (text_after(name, ".debug_") && !text_after(name, ".debug_loc") && data &&
		    data->d_buf && !(header->sh_flags & SHF_COMPRESSED))
			elf_code_add_section(code, name, 0, 0, data->d_buf, data->d_size);
	}
}

/* Returns 1 if the DWARF cannot be read. */
static int write_copy(struct layout *layout, char *path)
{
	static const Dwfl_Callbacks callbacks = { give_file, debuginfo_no_other_file,
						  place_section };
	uint64_t addr = layout->addr;
	Dwfl *dwfl = xcheck(dwfl_begin(&callbacks));
	Dwfl_Module *module =
		xcheck(dwfl_report_module(dwfl, "", addr, addr + layout->region->size));
	struct elf_code code = { layout->file->arch->elf_machine };
	Dwarf_Addr bias;
	Dwarf *dwarf;
	void **arg;
	int ret = 1;

	dwfl_report_end(dwfl, NULL, NULL);
	dwfl_module_info(module, &arg, NULL, NULL, NULL, NULL, NULL, NULL);
	*arg = layout;
	dwarf = dwfl_module_getdwarf(module, &bias);
	if (dwarf) {
		elf_code_add_section(&code, ".text", ELF_CODE, addr, NULL, layout->region->size);
		add_dwarf(&code, dwarf_getelf(dwarf));
		ret = newfile_make_parents(path);
		ret = ret ? ret : code_write(&code, (struct perf_build_id){}, path, true);
		ret = ret < 0 ? ret : code_publish(ret, path, true);
	} else {
		msg_warn("no source lines from %s: %s", layout->file->path, dwfl_errmsg(-1));
	}
	elf_code_free(&code);
	dwfl_end(dwfl);
	return ret;
}

static int use_file(const char *path, struct perf_lines *lines)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), err = 0;
	off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
	void *data = size < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (data == MAP_FAILED) {
		err = msg_fail(-errno, "cannot read %s: %m", path);
	} else {
		lines->path = xstrdup(path);
		lines->crc = crc32_z(0, data, size);
		munmap(data, size);
	}
	if (fd >= 0)
		close(fd);
	return err;
}

static int use_copy(struct layout *layout, const char *dir, struct perf_lines *lines)
{
	uint32_t places = 0;
	char *path;
	int ret;

	for (size_t i = 0; i < layout->sections->nr; i++) {
		uint64_t offset = layout->sections->items[i].addr - layout->region->addr;

		if (offset < layout->region->size)
			places = crc32_z(places, (const uint8_t *)&offset, sizeof(offset));
	}
	path = xasprintf("%s/%s-%08" PRIx32, dir, layout->file->build_id, places);
	ret = access(path, R_OK) ? write_copy(layout, path) : 0;
	if (!ret)
		ret = use_file(path, lines);
	free(path);
	return MIN(ret, 0);
}

/* perf names no frame that lies just past a function, as kallsyms does. So each symbol grows. */
static int write_vmlinux(const struct exporter *exporter, const struct elf_file *file,
			 const Elf64_Shdr *header, char *path)
{
	struct symtab *tab = addrmap_symtab(exporter->replay->map, KTEXT_OBJECT_VMLINUX,
					    KTEXT_TABLE_SYMBOLS);
	uint64_t slide = export_kernel(exporter).addr - elf_file_text_address(file);
	Elf64_Sym *symbols = xmemdup(elf_file_contents(file, header), header->sh_size);
	size_t after = header->sh_offset + header->sh_size;
	FILE *out = newfile_make_parents(path) ? NULL : newfile_open(path, true);

	for (size_t i = 0; i < header->sh_size / sizeof(*symbols); i++) {
		const struct symbol *ours = ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC ?
						    symtab_at(tab, symbols[i].st_value + slide) :
						    NULL;

		if (ours && ours->addr == symbols[i].st_value + slide)
			symbols[i].st_size = MAX(symbols[i].st_size, ours->size);
	}
	if (out) {
		fwrite(file->data, 1, header->sh_offset, out);
		fwrite(symbols, 1, header->sh_size, out);
		fwrite((const char *)file->data + after, 1, file->size - after, out);
	}
	free(symbols);
	return out ? newfile_close(out, true) : -EIO;
}

static int use_vmlinux(const struct exporter *exporter, const struct file_search *search,
		       const char *dir, struct perf_lines *lines)
{
	const struct elf_file *file = search->file;
	Elf64_Shdr header;

	if (!elf_section_named(file->elf, ".text", &header) || header.sh_type != SHT_PROGBITS ||
	    !elf_section_named(file->elf, ".symtab", &header) ||
	    !elf_file_contents(file, &header)) {
		msg_warn("no source lines from %s: perf needs a vmlinux with its code and symbols",
			 file->path);
		return 0;
	}
	/* perf would have used an installed one in any case. */
	if (file->mapped && !search->is_named) {
		lines->path = xstrdup(file->path);
		return 0;
	}
	lines->path = xasprintf("%s/%s", dir, file->build_id);
	return access(lines->path, R_OK) ? write_vmlinux(exporter, file, &header, lines->path) : 0;
}

int perf_lines_find(const struct exporter *exporter, struct finder *finder, const char *dir,
		    const struct region *region, struct perf_lines *lines)
{
	bool is_kernel = region->kind == KTEXT_REGION_VMLINUX;
	struct file_search search = { is_kernel ? NULL : region->name,
				      export_build_id(exporter, region->object) };
	struct symtab *tab = addrmap_symtab(exporter->replay->map, region->object,
					    KTEXT_TABLE_LAYOUT);
	struct layout layout = { NULL, region, &tab->sections };
	Elf64_Shdr header;
	int err;

	/* Before 6.4, perf hangs if addr2line knows of anything at address 0. */
	*lines = (struct perf_lines){ .addr = exporter->replay->map->arch->insn_align };
	if (!search.build_id || !(is_kernel || search.module))
		return 0;
	err = finder_search(finder, &search);
	if (search.problem && !err && !search.is_installed)
		msg_warn("no source lines: %s", search.problem);
	if (search.file && elf_section_named(search.file->elf, ".debug_line", &header)) {
		layout.file = search.file;
		layout.addr = lines->addr;
		if (IS_STATIC)
			err = msg_fail(-EOPNOTSUPP, LACKS("source-lines") ", or give --no-lines");
		else if (is_kernel)
			err = use_vmlinux(exporter, &search, dir, lines);
		else
			err = use_copy(&layout, dir, lines);
	}
	elf_file_close(search.file);
	return err;
}
