// SPDX-License-Identifier: GPL-2.0
/*
 * Only the files that the user has named are opened at once. The rest are chosen by their names,
 * and opened when their object is asked for, because unpacking a kernel takes a while.
 */
#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include <libkmod.h>

#include "base/alloc.h"
#include "base/features.h"
#include "base/text.h"
#include "symbols/finder.h"

struct candidate {
	char *path;
	char *module; /* NULL for a kernel */
	unsigned int rank; /* the lowest is tried first */
	/* The rest is only for a file that the user has named. */
	char *build_id;
	bool suits;
	struct elf_file *file; /* until it is first asked for */
};

struct finder {
	char *release;
	const char *debug_dir;
	struct candidate *candidates;
	size_t nr;
	struct kmod_ctx *installed;
	bool has_walked; /* the installed modules are among the candidates */
	char *problem;
};

/* An installed file ranks below those in the user's folders, which rank by their depth. */
#define RANK_OTHER_RELEASE (1U << 16)
#define RANK_INSTALLED (1U << 17)

static struct candidate *add(struct finder *finder, char *path, char *module, unsigned int rank)
{
	struct candidate *candidate = array_push(finder->candidates, finder->nr);

	*candidate = (struct candidate){ path, module, rank };
	return candidate;
}

static void add_found(struct finder *finder, const FTSENT *entry, unsigned int rank)
{
	const char *name = entry->fts_name, *end = strstr(name, ".ko");
	bool is_image = text_after(name, "vmlinuz") || text_after(name, "bzImage") ||
			text_after(name, "Image");
	bool is_elf = !strcmp(name, "vmlinux") ||
		      (text_after(name, "vmlinux-") && !strstr(name, ".py"));

	rank += 2 * entry->fts_level +
		(strstr(entry->fts_path, finder->release) ? 0 : RANK_OTHER_RELEASE);
	if (end && word_is_listed(" .ko .ko.xz .ko.zst .ko.gz .ko.debug ", end, strlen(end)))
		add(finder, xstrdup(entry->fts_path), xcheck(strndup(name, end - name)), rank);
	/* A vmlinux has often lost the relocations that its boot image has. */
	else if (is_elf || (is_image && !finder->debug_dir))
		add(finder, xstrdup(entry->fts_path), NULL,
		    rank + (is_elf && !finder->debug_dir ? RANK_OTHER_RELEASE / 2 : 0));
}

/* Returns the errno of a folder that cannot be read, or 0. */
static int add_folder(struct finder *finder, const char *path, unsigned int rank)
{
	FTS *walk = xcheck(fts_open((char *[]){ (char *)path, NULL },
				    FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL));
	const FTSENT *entry;
	int error = 0;

	while ((entry = fts_read(walk))) {
		if (entry->fts_info == FTS_DNR && !entry->fts_level)
			error = entry->fts_errno;
		else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP)
			add_found(finder, entry, rank);
	}
	fts_close(walk);
	return error;
}

static bool suits(const struct finder *finder, const struct elf_file *file)
{
	Elf64_Shdr header;

	if (finder->debug_dir)
		return elf_section_named(file->elf, ".debug_line", &header);
	return !file->elf || !elf_section_named(file->elf, ".text", &header) ||
	       header.sh_type != SHT_NOBITS;
}

static bool is_folder(const char *path)
{
	struct stat st;

	return !stat(path, &st) && S_ISDIR(st.st_mode);
}

static int add_named(struct finder *finder, const char *path)
{
	size_t before = finder->nr;
	struct candidate *candidate;
	struct elf_file *file;
	int error;

	if (is_folder(path)) {
		error = add_folder(finder, path, 1);
		if (error)
			return msg_fail(-error, "cannot read %s: %s", path, strerror(error));
		if (finder->nr == before)
			msg_warn("%s has no %s and no module", path,
				 finder->debug_dir ? "vmlinux" : "kernel");
		return 0;
	}
	file = elf_file_require(elf_file_read(path, !finder->debug_dir));
	if (!file)
		return -EINVAL;
	candidate = add(finder, xstrdup(path), xstrdup(file->module), 0);
	candidate->build_id = xstrdup(file->build_id);
	candidate->suits = suits(finder, file);
	candidate->file = file;
	if (file->elf && !*file->build_id)
		return msg_fail(-EINVAL,
				"%s has no build ID, so it cannot be matched with a kernel", path);
	return 0;
}

static int by_rank(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return compare_u64(a->rank, b->rank) ?: strcmp(a->path, b->path);
}

struct finder *finder_new(const char *release, const char *debug_dir, const char *const *paths,
			  size_t nr)
{
	struct finder *finder = xcalloc(1, sizeof(*finder));

	/* The release becomes part of a path, and may come from someone else's recording. */
	finder->release = xstrdup(*release && *release != '.' && !strchr(release, '/') ? release :
											 "unknown");
	finder->debug_dir = debug_dir;
	for (size_t i = 0; i < nr; i++) {
		if (add_named(finder, paths[i])) {
			finder_free(finder);
			return NULL;
		}
	}
	array_sort(finder->candidates, finder->nr, by_rank);
	release = finder->release;
	if (debug_dir) {
		add(finder, xasprintf("%s/boot/vmlinux-%s", debug_dir, release), NULL,
		    RANK_INSTALLED);
		add(finder, xasprintf("%s/lib/modules/%s/vmlinux", debug_dir, release), NULL,
		    RANK_INSTALLED);
		add(finder, xasprintf("/lib/modules/%s/build/vmlinux", release), NULL,
		    RANK_INSTALLED);
	} else {
		add(finder, xasprintf("/boot/vmlinuz-%s", release), NULL, RANK_INSTALLED);
		add(finder, xasprintf("/lib/modules/%s/vmlinuz", release), NULL, RANK_INSTALLED);
	}
	return finder;
}

void finder_suggest(struct finder *finder, char *path, const char *module)
{
	add(finder, path, xstrdup(module), RANK_INSTALLED);
}

void finder_free(struct finder *finder)
{
	if (!finder)
		return;
	for (size_t i = 0; i < finder->nr; i++) {
		free(finder->candidates[i].path);
		free(finder->candidates[i].module);
		free(finder->candidates[i].build_id);
		elf_file_close(finder->candidates[i].file);
	}
	free(finder->candidates);
	if (!IS_STATIC)
		kmod_unref(finder->installed);
	free(finder->problem);
	free(finder->release);
	free(finder);
}

/* An image with no sections has its notes where the running kernel has them. */
static bool has_note(struct addrmap *map, const struct elf_file *file, const char *build_id)
{
	struct symtab *tab = addrmap_symtab(map, KTEXT_OBJECT_VMLINUX, KTEXT_TABLE_SYMBOLS);
	const struct symbol *start = symtab_only(tab, "__start_notes"),
			    *end = symtab_only(tab, "__stop_notes");
	uint64_t text = tab->sections.nr ? tab->sections.items->addr : 0;
	uint8_t id[BUILD_ID_MAX];
	size_t size = 0;

	for (; size < sizeof(id) && build_id[0] && build_id[1]; build_id += 2)
		id[size++] = strtoul((char[]){ build_id[0], build_id[1], '\0' }, NULL, 16);
	return start && end && start->addr <= end->addr && start->addr >= text &&
	       end->addr - text <= file->size &&
	       memmem((const char *)file->data + (start->addr - text), end->addr - start->addr, id,
		      size);
}

static bool is_wanted(const struct file_search *search, const struct elf_file *file)
{
	if (!file->module != !search->module || (search->map && file->arch != search->map->arch))
		return false;
	return file->elf ? !strcmp(file->build_id, search->build_id) :
			   has_note(search->map, file, search->build_id);
}

static void pass_over(struct finder *finder, struct file_search *search, const char *why_not,
		      char *problem)
{
	/* The first file was the likeliest one. */
	if (search->problem) {
		free(problem);
		return;
	}
	free(finder->problem);
	search->problem = finder->problem = problem;
	search->why_not = why_not;
}

/*
 * Takes over @file, and returns whether the search is over. A named file of the right build that
 * does not suit is the result only until a better one is found.
 */
static bool try_file(struct finder *finder, struct file_search *search, struct elf_file *file,
		     bool named)
{
	if (file->problem) {
		pass_over(finder, search, "its file cannot be read", xstrdup(file->problem));
	} else if (!is_wanted(search, file)) {
		pass_over(
			finder, search, "its file has another build ID",
			xasprintf(
				"%s has another build ID than %s had (%s, not %s): name the file that was loaded with -k",
				file->path, search->module ?: "the kernel",
				*file->build_id ? file->build_id : "one of its own",
				search->build_id));
	} else if (!named && !suits(finder, file)) {
		pass_over(finder, search, "its file has only debug info",
			  xasprintf("%s has %s debug info", file->path,
				    finder->debug_dir ? "no" : "only"));
	} else {
		elf_file_close(search->file);
		search->file = file;
		return suits(finder, file);
	}
	elf_file_close(file);
	return false;
}

static bool try_path(struct finder *finder, struct file_search *search, const char *path)
{
	if (!path || (access(path, F_OK) && errno == ENOENT))
		return false;
	return try_file(finder, search, elf_file_read(path, !finder->debug_dir), false);
}

/* A file with only debug info may have any name, so a named one also goes by its build ID. */
static bool may_be_wanted(const struct candidate *candidate, const struct file_search *search)
{
	if (candidate->build_id && !strcmp(candidate->build_id, search->build_id))
		return true;
	return candidate->module && search->module ?
		       module_name_equal(candidate->module, search->module) :
		       candidate->module == search->module;
}

static bool try_candidates(struct finder *finder, struct file_search *search, struct span ranks)
{
	bool over = false;

	for (size_t i = 0; !over && i < finder->nr; i++) {
		struct candidate *candidate = &finder->candidates[i];

		if (!span_has(ranks, candidate->rank) || !may_be_wanted(candidate, search))
			continue;
		if (candidate->rank)
			over = try_path(finder, search, candidate->path);
		else
			over = try_file(finder, search,
					candidate->file ?:
						elf_file_read(candidate->path, !finder->debug_dir),
					true);
		candidate->file = NULL;
	}
	return over;
}

static bool try_build_id(struct finder *finder, struct file_search *search)
{
	const char *id = search->build_id;
	char *path;
	bool over;

	if (!finder->debug_dir || strlen(id) <= 2 || id[strspn(id, "0123456789abcdef")])
		return false;
	path = xasprintf("%s/.build-id/%.2s/%s.debug", finder->debug_dir, id, id + 2);
	over = try_path(finder, search, path);
	free(path);
	return over;
}

static void try_installed(struct finder *finder, struct file_search *search)
{
	char *dir = xasprintf("%s/lib/modules/%s", finder->debug_dir ?: "", finder->release);
	bool has_index = !IS_STATIC && !finder->debug_dir;
	struct kmod_module *module;

	if (search->module && !has_index && !finder->has_walked) {
		add_folder(finder, dir, RANK_INSTALLED);
		finder->has_walked = true;
	}
	if (search->module && has_index && !finder->installed) {
		finder->installed = xcheck(kmod_new(dir, (const char *[]){ NULL }));
		kmod_set_log_priority(finder->installed, 0);
	}
	free(dir);
	if (!search->module || !has_index) {
		try_candidates(finder, search, (struct span){ RANK_INSTALLED, UINT64_MAX });
	} else if (!kmod_module_new_from_name(finder->installed, search->module, &module)) {
		try_path(finder, search, kmod_module_get_path(module));
		kmod_module_unref(module);
	}
}

int finder_search(struct finder *finder, struct file_search *search)
{
	bool over = try_candidates(finder, search, (struct span){ 0, 0 });

	if (!search->file && search->problem)
		return msg_fail(-EINVAL, "%s", search->problem);
	if (!over)
		over = try_candidates(finder, search, (struct span){ 1, RANK_INSTALLED - 1 });
	search->is_named = over;
	search->is_installed = !search->problem;
	if (!over && !try_build_id(finder, search))
		try_installed(finder, search);
	if (search->file)
		search->why_not = search->problem = NULL;
	else if (!search->why_not)
		search->why_not = "it has no file: name that with -k";
	return 0;
}

static bool has_build_id(struct addrmap *map, const char *build_id)
{
	const struct region *region;

	for_each_region(region, &map->regions)
		if (region->object &&
		    !strcmp(addrmap_symtab(map, region->object, KTEXT_TABLE_LAYOUT)->build_id ?: "",
			    build_id))
			return true;
	return false;
}

void finder_warn_unused(const struct finder *finder, struct addrmap *map)
{
	for (size_t i = 0; i < finder->nr && finder->candidates[i].build_id; i++) {
		const struct candidate *named = &finder->candidates[i];

		if (*named->build_id && !has_build_id(map, named->build_id))
			msg_warn("%s is not used: no code in this history has its build ID, %s",
				 named->path, named->build_id);
		else if (finder->debug_dir && !named->suits)
			msg_warn("%s has no debug info, and so gives no source lines", named->path);
	}
}

struct elf_file *finder_open_one(const char *path)
{
	struct elf_file *file = NULL;
	struct finder *finder;
	struct candidate *found;
	int error;

	if (!is_folder(path))
		return elf_file_require(elf_file_read(path, false));
	/* A boot image has no symbols, so this looks as if for debug info. */
	finder = xmemdup(&(struct finder){ xstrdup(""), "" }, sizeof(*finder));
	error = add_folder(finder, path, 0);
	found = finder->candidates;
	for (size_t i = 0; i < finder->nr; i++)
		found[i].rank = found[i].module ? UINT_MAX : found[i].rank;
	array_sort(found, finder->nr, by_rank);
	if (error)
		msg_error("cannot read %s: %s", path, strerror(error));
	else if (!finder->nr)
		msg_error("%s has no vmlinux and no module", path);
	else if (finder->nr > 1 && found[0].rank == found[1].rank)
		msg_error("%s has both %s and %s: name one file", path, found[0].path,
			  found[1].path);
	else
		file = elf_file_require(elf_file_read(found->path, false));
	finder_free(finder);
	return file;
}
