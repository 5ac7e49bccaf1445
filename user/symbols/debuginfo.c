// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the file with debug info for a build ID, among those that the user named and those
 * that are installed, and looks up source lines in it with libdw.
 */
#include <fts.h>
#include <string.h>
#include <unistd.h>

#include <elfutils/libdwfl.h>

#include "base/alloc.h"
#include "elf/file.h"
#include "symbols/debuginfo.h"

struct debug_file {
	struct elf_file *file;
	bool named; /* by the user */
	/* These are set up at the first lookup. */
	Dwfl *dwfl;
	Dwfl_Module *module;
};

/* The outcome of the search for one build ID, which is made only once. */
struct search_result {
	char *build_id;
	struct debug_file *file;
	bool refused;
};

struct debuginfo {
	const char *dir;
	char *release;
	struct debug_file **files;
	size_t nr_files;
	struct search_result *answers;
	size_t nr_answers;
};

struct debuginfo *debuginfo_new(const char *dir, const char *release)
{
	struct debuginfo *info = xcalloc(1, sizeof(*info));

	info->dir = dir;
	/* The release becomes part of a path, and may come from someone else's recording. */
	if (release && release[0] && release[0] != '.' && !strchr(release, '/'))
		info->release = xstrdup(release);
	return info;
}

void debuginfo_free(struct debuginfo *info)
{
	if (!info)
		return;
	for (size_t i = 0; i < info->nr_files; i++) {
		dwfl_end(info->files[i]->dwfl);
		elf_file_close(info->files[i]->file);
		free(info->files[i]);
	}
	for (size_t i = 0; i < info->nr_answers; i++)
		free(info->answers[i].build_id);
	free(info->files);
	free(info->answers);
	free(info->release);
	free(info);
}

static struct debug_file *keep(struct debuginfo *info, struct elf_file *file, bool named)
{
	struct debug_file *kept = xcalloc(1, sizeof(*kept));

	kept->file = file;
	kept->named = named;
	*array_push(info->files, info->nr_files) = kept;
	return kept;
}

int debuginfo_add(struct debuginfo *info, const char *path)
{
	struct elf_file *file = elf_file_open(path);

	if (!file)
		return -1;
	keep(info, file, true);
	if (!file->build_id[0])
		return msg_fail(-1, "%s has no build ID, so it cannot be matched with a kernel",
				path);
	return 0;
}

static bool has_dwarf(const struct elf_file *file)
{
	Elf64_Shdr header;

	return elf_section_named(file->elf, ".debug_line", &header);
}

static struct debug_file *try_installed(struct debuginfo *info, const char *path,
					const char *build_id)
{
	struct elf_file *file = access(path, R_OK) ? NULL : elf_file_open(path);

	if (file && !strcmp(file->build_id, build_id) && has_dwarf(file))
		return keep(info, file, false);
	elf_file_close(file);
	return NULL;
}

static bool is_file_of(const char *file_name, const char *module)
{
	const char *suffix = strstr(file_name, ".ko");
	char *stem;
	bool same;

	if (!suffix)
		return false;
	stem = xasprintf("%.*s", (int)(suffix - file_name), file_name);
	same = module_name_equal(stem, module);
	free(stem);
	return same;
}

static struct debug_file *search_modules(struct debuginfo *info,
					 const struct file_location *location)
{
	char *top = xasprintf("%s/lib/modules/%s", info->dir, info->release);
	FTS *walk = fts_open((char *[]){ top, NULL }, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR,
			     NULL);
	struct debug_file *found = NULL;
	FTSENT *entry;

	while (walk && !found && (entry = fts_read(walk))) {
		if (entry->fts_info == FTS_F && is_file_of(entry->fts_name, location->module))
			found = try_installed(info, entry->fts_path, location->build_id);
	}
	if (walk)
		fts_close(walk);
	free(top);
	return found;
}

static struct debug_file *search_installed(struct debuginfo *info,
					   const struct file_location *location)
{
	const char *id = location->build_id;
	struct debug_file *found = NULL;
	char *paths[4] = {};

	if (strlen(id) <= 2 || id[strspn(id, "0123456789abcdef")])
		return NULL;
	paths[0] = xasprintf("%s/.build-id/%.2s/%s.debug", info->dir, id, id + 2);
	if (info->release && !location->module) {
		paths[1] = xasprintf("%s/boot/vmlinux-%s", info->dir, info->release);
		paths[2] = xasprintf("%s/lib/modules/%s/vmlinux", info->dir, info->release);
		paths[3] = xasprintf("/lib/modules/%s/build/vmlinux", info->release);
	}
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		if (paths[i] && !found)
			found = try_installed(info, paths[i], id);
		free(paths[i]);
	}
	if (!found && info->release && location->module)
		found = search_modules(info, location);
	return found;
}

static bool same_object(const char *a, const char *b)
{
	return a && b ? module_name_equal(a, b) : a == b;
}

static bool is_of_any(const struct elf_file *file, struct addrmap *map)
{
	const struct region *region;

	for_each_region(region, &map->regions) {
		const char *id;

		if (!region->object)
			continue;
		id = addrmap_symtab(map, region->object, KTEXT_TABLE_LAYOUT)->build_id;
		if (id && !strcmp(id, file->build_id))
			return true;
	}
	return false;
}

void debuginfo_warn_useless(const struct debuginfo *info, struct addrmap *map)
{
	for (size_t i = 0; i < info->nr_files; i++) {
		const struct elf_file *file = info->files[i]->file;

		if (!is_of_any(file, map))
			msg_warn("%s is not used: no code in this history has its build ID, %s",
				 file->path, file->build_id);
		else if (!has_dwarf(file))
			msg_warn("%s has no debug info, and so gives no source lines", file->path);
	}
}

static struct search_result search(struct debuginfo *info, const struct file_location *location)
{
	struct search_result answer = { .build_id = xstrdup(location->build_id) };
	const struct elf_file *other_build = NULL;

	for (size_t i = 0; i < info->nr_files; i++) {
		const struct elf_file *file = info->files[i]->file;

		if (!strcmp(file->build_id, location->build_id)) {
			if (!answer.file || has_dwarf(file))
				answer.file = info->files[i];
		} else if (info->files[i]->named && same_object(file->module, location->module)) {
			other_build = file;
		}
	}

	if (!answer.file && other_build) {
		msg_error("%s is another build of %s: its build ID is %s, not %s",
			  other_build->path, location->module ?: "vmlinux", other_build->build_id,
			  location->build_id);
		answer.refused = true;
	} else if (!answer.file || !has_dwarf(answer.file->file)) {
		answer.file = search_installed(info, location) ?: answer.file;
	}
	return answer;
}

static const struct search_result *answer_for(struct debuginfo *info,
					      const struct file_location *location)
{
	for (size_t i = 0; i < info->nr_answers; i++) {
		if (!strcmp(info->answers[i].build_id, location->build_id))
			return &info->answers[i];
	}
	*array_push(info->answers, info->nr_answers) = search(info, location);
	return &info->answers[info->nr_answers - 1];
}

/* libdwfl's own search would follow links in the file, and ask debuginfod servers. */
static int no_other_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			 const char *file, const char *link, GElf_Word crc, char **found)
{
	return -1;
}

/* This uses libdwfl, and not libdw alone, because a module's DWARF has to be relocated. */
static void start_dwfl(struct debug_file *debug)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = no_other_file,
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

	addr = header.sh_addr + location->offset + elf_bias - dwarf_bias;
	found = unit_at(dwarf, addr, &die) ? dwarf_getsrc_die(&die, addr) : NULL;
	if (found && !dwarf_lineno(found, &number) && number > 0) {
		location->source = dwarf_linesrc(found, NULL, NULL);
		location->line = number;
	}
}

int debuginfo_find(struct debuginfo *info, struct file_location *location)
{
	const struct search_result *answer;
	Elf64_Shdr header;

	if (!location->build_id || !location->section)
		return 0;
	answer = answer_for(info, location);
	if (answer->refused)
		return -1;
	if (!answer->file ||
	    !elf_section_named(answer->file->file->elf, location->section, &header))
		return 0;

	location->addr = header.sh_addr + location->offset;
	find_line(answer->file, location);
	return 1;
}
