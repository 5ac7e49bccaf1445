// SPDX-License-Identifier: GPL-2.0
/* Looks up source lines with libdw, in the files that the finder gives. */
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/features.h"
#include "symbols/debuginfo.h"

/* The outcome of the search for one build ID, which is made only once. */
struct debug_file {
	char *build_id;
	struct elf_file *file; /* or NULL */
	bool refused;
	/* These are set up at the first lookup. */
	Dwfl *dwfl;
	Dwfl_Module *module;
};

void debuginfo_free(struct debuginfo *info)
{
	for (size_t i = 0; i < info->nr_files; i++) {
		if (!IS_STATIC)
			dwfl_end(info->files[i].dwfl);
		elf_file_close(info->files[i].file);
		free(info->files[i].build_id);
	}
	free(info->files);
	finder_free(info->finder);
}

static struct debug_file *file_for(struct debuginfo *info, const struct file_location *location)
{
	struct file_search search = { location->module, location->build_id };
	struct debug_file *debug;

	for (size_t i = 0; i < info->nr_files; i++)
		if (!strcmp(info->files[i].build_id, location->build_id))
			return &info->files[i];
	debug = array_push(info->files, info->nr_files);
	debug->build_id = xstrdup(location->build_id);
	debug->refused = finder_search(info->finder, &search);
	debug->file = search.file;
	if (search.problem && !debug->refused && !search.is_installed)
		msg_warn("no source lines: %s", search.problem);
	else if (IS_STATIC && search.file)
		msg_warn(LACKS("source-lines"));
	return debug;
}

int debuginfo_no_other_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			    const char *file, const char *link, GElf_Word crc, char **found)
{
	return -1;
}

/* This uses libdwfl, and not libdw alone, because a module's DWARF has to be relocated. */
static void start_dwfl(struct debug_file *debug)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = debuginfo_no_other_file,
		.section_address = dwfl_offline_section_address,
	};
	const char *path = debug->file->path;
	int fd;

	debug->dwfl = dwfl_begin(&callbacks);
	fd = debug->dwfl ? elf_file_reopen(debug->file) : -1;
	if (fd < 0)
		return;
	debug->module = dwfl_report_offline(debug->dwfl, path, path, fd);
	if (!debug->module) {
		msg_warn("no source lines from %s: %s", path, dwfl_errmsg(-1));
		close(fd);
	}
	dwfl_report_end(debug->dwfl, NULL, NULL);
}

static Dwarf_Die *unit_at(Dwarf *dwarf, Dwarf_Addr addr, Dwarf_Die *die)
{
	Dwarf_Aranges *ranges;
	Dwarf_CU *unit = NULL;
	size_t nr = 0;

	if (!dwarf_getaranges(dwarf, &ranges, &nr) && nr)
		return dwarf_addrdie(dwarf, addr, die);

	/* Clang writes no .debug_aranges. */
	while (!dwarf_get_units(dwarf, unit, &unit, NULL, NULL, die, NULL)) {
		if (dwarf_haspc(die, addr) > 0)
			return die;
	}
	return NULL;
}

static void find_line(struct debug_file *debug, struct file_location *location)
{
	Dwarf_Addr elf_bias, dwarf_bias, addr;
	Elf64_Shdr header;
	Dwarf_Line *found;
	Dwarf *dwarf;
	Dwarf_Die die;
	int number;
	Elf *elf;

	if (!debug->dwfl)
		start_dwfl(debug);
	if (!debug->module)
		return;
	dwarf = dwfl_module_getdwarf(debug->module, &dwarf_bias);
	/* In this copy of the file, a module's sections have been given addresses. */
	elf = dwarf ? dwarf_getelf(dwarf) : NULL;
	if (!elf || !dwfl_module_getelf(debug->module, &elf_bias) ||
	    !elf_section_named(elf, location->section, &header))
		return;

	addr = (location->module ? header.sh_addr + location->offset : location->addr) + elf_bias -
	       dwarf_bias;
	found = unit_at(dwarf, addr, &die) ? dwarf_getsrc_die(&die, addr) : NULL;
	if (found && !dwarf_lineno(found, &number) && number > 0) {
		location->source = dwarf_linesrc(found, NULL, NULL);
		location->line = number;
	}
}

int debuginfo_find(struct debuginfo *info, struct file_location *location)
{
	struct debug_file *debug;
	Elf64_Shdr header;

	if (!location->build_id || !location->section)
		return 0;
	debug = file_for(info, location);
	if (debug->refused)
		return -1;
	if (!debug->file || !elf_section_named(debug->file->elf, location->section, &header))
		return 0;

	location->addr = (location->module ? header.sh_addr : elf_file_text_address(debug->file)) +
			 location->offset;
	if (!IS_STATIC)
		find_line(debug, location);
	return 1;
}
