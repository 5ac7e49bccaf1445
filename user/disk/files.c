// SPDX-License-Identifier: GPL-2.0
/* A file counts only if it has the build ID that the history gives. */
#include <errno.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <libkmod.h>

#include "base/alloc.h"
#include "disk/files.h"

struct candidate {
	char *path;
	char *module; /* NULL for a kernel */
	bool named; /* by the user, and not found in a folder */
};

struct disk_files {
	struct replay *replay;
	struct candidate *candidates;
	size_t nr;
	struct elf_file *kernel; /* one that was named, so that it is unpacked only once */
	struct kmod_ctx *installed;
};

static bool starts(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static void add_found(struct disk_files *files, const FTSENT *entry)
{
	const char *name = entry->fts_name, *end = strstr(name, ".ko");
	bool is_module = end && (!end[3] || !strcmp(end, ".ko.xz") || !strcmp(end, ".ko.zst") ||
				 !strcmp(end, ".ko.gz"));

	if (is_module || starts(name, "vmlinuz") || starts(name, "vmlinux-") ||
	    !strcmp(name, "vmlinux") || !strcmp(name, "bzImage") || starts(name, "Image"))
		*array_push(files->candidates, files->nr) =
			(struct candidate){ xstrdup(entry->fts_path),
					    is_module ? xcheck(strndup(name, end - name)) : NULL };
}

static int add_folder(struct disk_files *files, const char *path)
{
	FTS *walk = xcheck(fts_open((char *[]){ (char *)path, NULL },
				    FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL));
	const FTSENT *entry;
	int err = 0;

	while (!err && (entry = fts_read(walk))) {
		if (entry->fts_info == FTS_DNR && !entry->fts_level)
			err = msg_fail(-EIO, "cannot read %s: %s", path,
				       strerror(entry->fts_errno));
		else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP)
			add_found(files, entry);
	}
	fts_close(walk);
	return err;
}

static void warn_if_never_loaded(const struct disk_files *files, const struct elf_file *file)
{
	const struct region *region;

	for_each_region(region, &files->replay->map->regions)
		if (region->kind == KTEXT_REGION_MODULE && region->name &&
		    module_name_equal(region->name, file->module))
			return;
	msg_warn("%s is not used: this history has no module %s", file->path, file->module);
}

static int add_named(struct disk_files *files, const char *path)
{
	struct elf_file *file = elf_file_open_any(path);

	if (!file)
		return -EINVAL;
	if (file->module)
		warn_if_never_loaded(files, file);
	if (!file->module && !files->kernel) {
		files->kernel = file;
		return 0;
	}
	if (file->module)
		*array_push(files->candidates, files->nr) =
			(struct candidate){ xstrdup(path), xstrdup(file->module), true };
	else
		msg_error("%s and %s are both kernels: name one", files->kernel->path, path);
	path = file->module ? path : NULL;
	elf_file_close(file);
	return path ? 0 : -EINVAL;
}

struct disk_files *disk_files_new(struct replay *replay, const char *const *paths, size_t nr)
{
	static const char *const usual[] = { "/boot/vmlinuz-%s", "/lib/modules/%s/vmlinuz" };
	const char *release = store_info(replay->store)->release;
	struct disk_files *files = xcalloc(1, sizeof(*files));
	char *modules = xasprintf("/lib/modules/%s", release);
	struct stat st;
	int err = 0;

	files->replay = replay;
	files->installed = xcheck(kmod_new(modules, (const char *[]){ NULL }));
	kmod_set_log_priority(files->installed, 0);
	free(modules);
	for (size_t i = 0; !err && i < nr; i++)
		err = !stat(paths[i], &st) && S_ISDIR(st.st_mode) ? add_folder(files, paths[i]) :
								    add_named(files, paths[i]);
	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		*array_push(files->candidates,
			    files->nr) = (struct candidate){ xasprintf(usual[i], release) };
	if (!err)
		return files;
	disk_files_free(files);
	return NULL;
}

void disk_files_free(struct disk_files *files)
{
	if (!files)
		return;
	for (size_t i = 0; i < files->nr; i++) {
		free(files->candidates[i].path);
		free(files->candidates[i].module);
	}
	free(files->candidates);
	elf_file_close(files->kernel);
	kmod_unref(files->installed);
	free(files);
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

static bool is_running(struct disk_files *files, const struct elf_file *file)
{
	struct addrmap *map = files->replay->map;
	const char *build_id =
		addrmap_symtab(map, KTEXT_OBJECT_VMLINUX, KTEXT_TABLE_LAYOUT)->build_id ?: "";

	if (file->module || file->arch != map->arch)
		return false;
	return file->elf ? !strcmp(file->build_id, build_id) : has_note(map, file, build_id);
}

static struct elf_file *try_kernel(struct disk_files *files, struct elf_file *file)
{
	if (!file || is_running(files, file))
		return file;
	if (!addrmap_symtab(files->replay->map, KTEXT_OBJECT_VMLINUX, KTEXT_TABLE_LAYOUT)->build_id)
		msg_error(
			"this history lacks the kernel's build ID, so %s cannot be matched with it",
			file->path);
	else
		msg_error(
			"%s has another build ID than the kernel in question, %s: name that one's vmlinuz with -k",
			file->path, store_info(files->replay->store)->release);
	elf_file_close(file);
	return NULL;
}

struct elf_file *disk_files_kernel(struct disk_files *files)
{
	const char *release = store_info(files->replay->store)->release;
	struct elf_file *file = files->kernel;
	bool was_quiet, tried = false;

	files->kernel = NULL;
	if (file)
		return try_kernel(files, file);
	was_quiet = msg_set_quiet(true);
	/* Unpacking takes a while, so those with the release in their path go first. */
	for (size_t i = 0; !file && i < 2 * files->nr; i++) {
		const struct candidate *candidate =
			&files->candidates[i < files->nr ? i : i - files->nr];

		if (candidate->module || !strstr(candidate->path, release) == (i < files->nr) ||
		    (access(candidate->path, F_OK) && errno == ENOENT))
			continue;
		file = try_kernel(files, elf_file_open_any(candidate->path));
		tried = true;
	}
	msg_set_quiet(was_quiet);
	if (!file && tried)
		msg_error("%s", strdupa(msg_last()));
	else if (!file)
		msg_error("there is no /boot/vmlinuz-%s: name that kernel's vmlinuz with -k",
			  release);
	return file;
}

static struct elf_file *try_module(const char *path, const char *build_id, const char **why)
{
	bool was_quiet = msg_set_quiet(true);
	struct elf_file *file = elf_file_open(path);

	msg_set_quiet(was_quiet);
	if (file && file->module && !strcmp(file->build_id, build_id))
		return file;
	*why = file ? "its file has another build ID" : "its file cannot be read";
	elf_file_close(file);
	return NULL;
}

int disk_files_module(struct disk_files *files, const char *name, const char *build_id,
		      struct elf_file **file, const char **why)
{
	struct kmod_module *module;

	*file = NULL;
	*why = "it has no file: name that with -k";
	for (size_t i = 0; !*file && i < 2 * files->nr; i++) {
		const struct candidate *candidate =
			&files->candidates[i < files->nr ? i : i - files->nr];

		if (!candidate->module || candidate->named != (i < files->nr) ||
		    !module_name_equal(candidate->module, name))
			continue;
		*file = try_module(candidate->path, build_id, why);
		if (!*file && candidate->named)
			return msg_fail(
				-EINVAL,
				"%s has another build ID than the module %s that is loaded: name the file that was loaded",
				candidate->path, name);
	}
	if (*file || kmod_module_new_from_name(files->installed, name, &module))
		return 0;
	if (kmod_module_get_path(module))
		*file = try_module(kmod_module_get_path(module), build_id, why);
	kmod_module_unref(module);
	return 0;
}
