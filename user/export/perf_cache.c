// SPDX-License-Identifier: GPL-2.0
/*
 * perf looks for the file with the build ID xxyyyy in .build-id/xx/yyyy/elf. That folder is a
 * link, as "perf archive" and "perf buildid-cache" expect.
 *
 * For a module's source lines, perf gives that file to addr2line, which follows its .gnu_debuglink.
 * Such a file is relocatable and starts at address 0, so that the debug info suits any boot. The
 * same would take addr2line longer for vmlinux than perf waits, so there perf gets the real file.
 *
 * Without that, vmlinux gets a file too, under a new build ID, or else perf would prefer /proc/kcore
 * and then ignore all maps. Its code differs in every profile. So unless perf may ask for any of it,
 * the file has only the functions that were hit, and the symbols that those refer to.
 */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/newfile.h"
#include "base/text.h"
#include "export/code.h"
#include "export/perf_cache.h"
#include "export/perf_lines.h"

#define LINES_NAME "lines"
#define HOLE_SIZE 4096

struct cache_file {
	struct profile *profile;
	const struct region *region;
	struct excerpt text;
	struct elf_code code;
	bool is_thin;
	struct span_set kept; /* the code that a thin file has */
	struct {
		char name[8];
		uint32_t crc;
	} debuglink;
};

/* The format is that of git's configuration, and a later value wins. */
static void read_config(const char *path, char **dir)
{
	char line[PATH_MAX], section[16] = "", value[PATH_MAX];
	FILE *file = fopen(path, "re");

	while (file && fgets(line, sizeof(line), file)) {
		sscanf(line, " [%15[^]]", section);
		if (strcasecmp(section, "buildid") ||
		    (sscanf(line, " dir = \"%[^\"]", value) != 1 &&
		     sscanf(line, " dir = %[^#;\r\n]", value) != 1))
			continue;
		for (char *end = strchr(value, '\0'); end > value && strchr(" \t", end[-1]);)
			*--end = '\0';
		free(*dir);
		*dir = xstrdup(value);
	}
	if (file)
		fclose(file);
}

char *perf_cache_dir(void)
{
	const char *home = getenv("HOME"), *only = getenv("PERF_CONFIG");
	char *dir = xasprintf("%s/.debug", home && *home ? home : ".");
	char *own = xasprintf("%s/.perfconfig", home ?: "");

	if (!only)
		read_config("/etc/perfconfig", &dir);
	read_config(only ?: own, &dir);
	free(own);
	return dir;
}

static char *entry_path(const struct perf_cache *cache, const char *hex, const char *name)
{
	return xasprintf("%s/.build-id/%.2s/%s%s", cache->dir, hex, hex + 2, name);
}

static void suggest_cached(struct perf_cache *cache, const struct region *region)
{
	const char *id = export_build_id(cache->profile->exporter, region->object);
	const char *module = region->kind == KTEXT_REGION_VMLINUX ? NULL : region->name;

	if (!id || strlen(id) <= 2)
		return;
	finder_suggest(cache->finder, entry_path(cache, id, "/debug"), module);
	finder_suggest(cache->finder, entry_path(cache, id, "/elf"), module);
}

void perf_cache_suggest_files(struct perf_cache *cache)
{
	const struct profile *profile = cache->profile;
	const struct bytes *ids = &profile->reader.head.features[FEATURE_BUILD_ID];
	struct perf_build_id_entry entry;
	char module[PROFILE_NAME_MAX];
	const char *path;

	if (!cache->finder)
		return;
	finder_suggest(cache->finder, xstrdup("vmlinux"), NULL);
	finder_suggest(cache->finder, xstrdup("/boot/vmlinux"), NULL);
	finder_suggest(cache->finder,
		       xasprintf("/boot/vmlinux-%s", profile->exporter->info.release), NULL);
	for (size_t offset = 0; (path = perf_build_id_next(ids, &offset, &entry));)
		if (*path != '[' && perf_build_id_is_of_vmlinux(&entry, path))
			finder_suggest(cache->finder, xstrdup(path), NULL);
	for (size_t i = 0; i < profile->nr_maps; i++) {
		profile_module_name(profile->maps[i].name, module);
		if (!profile->maps[i].is_symbol && *profile->maps[i].name == '/')
			finder_suggest(cache->finder, xstrdup(profile->maps[i].name), module);
	}
}

static bool note_reference(void *profile, uint64_t addr, char *buf, size_t size)
{
	profile_mark(profile, addr, MARK_NAMED);
	return false;
}

static void keep_function(struct cache_file *file, const struct symbol *symbol)
{
	const struct arch *arch = file->profile->exporter->replay->map->arch;
	size_t at = symbol->addr - file->text.addr;
	size_t end = symbol->size ? MIN(at + symbol->size, file->text.size) : file->text.size;
	char insn[INSN_TEXT_SIZE];

	span_set_add(&file->kept,
		     (struct span){ at - at % HOLE_SIZE, (end - 1) | (HOLE_SIZE - 1) });
	while (at < end)
		at += arch->format(insn, file->text.addr + at, file->text.bytes + at, end - at,
				   note_reference, file->profile);
}

/* Calls @fn for each run of bytes that a thin file does not keep. */
static void each_hole(const struct cache_file *file,
		      void (*fn)(const struct cache_file *, size_t at, size_t size, int fd), int fd)
{
	for (size_t i = 0, at = 0; file->is_thin && at < file->text.size; i++) {
		size_t end = i < file->kept.nr ? file->kept.items[i].first : file->text.size;

		if (end > at)
			fn(file, at, end - at, fd);
		at = i < file->kept.nr ? file->kept.items[i].last + 1 : end;
	}
}

static void clear_hole(const struct cache_file *file, size_t at, size_t size, int fd)
{
	memset(file->text.bytes + at, 0, size);
}

/* Where a file system cannot do this, the zeroes stay. */
static void punch_hole(const struct cache_file *file, size_t at, size_t size, int fd)
{
	fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		  (off_t)(file->code.sections->header.sh_offset + at), (off_t)size);
}

static void thin_out(struct cache_file *file)
{
	size_t nr;
	const struct symbol *symbols = export_symbols(file->profile->exporter, KTEXT_OBJECT_VMLINUX,
						      &nr);

	for (size_t i = 0; i < nr; i++)
		if (region_holds(file->region, symbols[i].addr) &&
		    (profile_marks(file->profile, symbols[i].addr, symbols[i].size) & MARK_HIT))
			keep_function(file, &symbols[i]);
	span_set_merge(&file->kept);
	each_hole(file, clear_hole, -1);
}

/*
 * perf keeps one of the symbols at an address. "perf lock" needs the bounds of some kinds of code,
 * so one that would be lost moves into the padding before it.
 */
static void add_bound(struct cache_file *file, const struct symbol *symbol, size_t rank)
{
	if (!strcmp(symbol->name, "_text"))
		code_add_symbol(&file->code, symbol->name, symbol->addr, 0);
	else if (!fnmatch("__*_text_start", symbol->name, 0) ||
		 !fnmatch("__*_text_end", symbol->name, 0))
		code_add_symbol(&file->code, symbol->name, symbol->addr - rank, 1);
}

/* A module's stubs have no symbols, and the function before them must not reach over them. */
static uint64_t size_before_stubs(const struct cache_file *file, uint64_t addr, uint64_t size)
{
	struct addrmap *map = file->profile->exporter->replay->map;
	const struct region *region = file->region;
	struct location last = { .start = addr + MIN(size, region->addr + region->size - addr) };

	if (!map->arch->holds_stubs)
		return size;
	while (last.start > addr) {
		size = last.start - addr;
		location_within(map, region, last.start - 1, &last);
	}
	return size;
}

/* As in kallsyms, each symbol reaches to the next. A return address may lie in the padding. */
static void add_symbols(struct cache_file *file)
{
	const struct region *region = file->region;
	uint64_t reach = region->kind == KTEXT_REGION_VMLINUX ? KERNEL_REACH : region->size;
	bool takes_all = !file->is_thin || file->profile->has_fields;
	size_t nr;
	const struct symbol *symbols = export_symbols(file->profile->exporter, region->object, &nr);

	for (size_t i = 0, next; i < nr; i = next) {
		uint64_t addr = symbols[i].addr, size;

		if (addr - region->addr >= reach) {
			next = i + 1;
			continue;
		}
		for (next = i + 1; next < nr && symbols[next].addr == addr; next++)
			add_bound(file, &symbols[next], next - i);
		size = next < nr ? symbols[next].addr - addr : reach;
		if (region->kind == KTEXT_REGION_MODULE)
			size = size_before_stubs(file, addr, size);
		if (takes_all || addr == region->addr || profile_marks(file->profile, addr, size))
			code_add_symbol(&file->code, symbols[i].name, addr, size);
	}
	code_add_unlisted(&file->code, file->profile->exporter, region);
}

/* A hard link outlasts the file's own name, and "perf archive" takes it along. */
static int link_file(const char *target, const char *folder, const char *name)
{
	char *path = xasprintf("%s/%s", folder, name);
	struct stat old, new;
	int err = 0;

	if (stat(path, &old) || stat(target, &new) || !same_file(&old, &new)) {
		char *real = realpath(target, NULL);

		unlink(path);
		if (!real || (link(real, path) && symlink(real, path)))
			err = msg_fail(-errno, "cannot create %s: %m", path);
		free(real);
	}
	free(path);
	return err;
}

/* Makes the folder for @id, unless perf has one. Returns its path, or NULL. */
static char *make_entry(const struct perf_cache *cache, struct perf_build_id id)
{
	char hex[2 * PERF_BUILD_ID_MAX + 1] = "", *folder, *entry, *target;
	int err;

	for (size_t i = 0; i < id.size; i++)
		text_hex_digits(hex + 2 * i, id.bytes[i], 2);
	folder = xasprintf("%s/" PERF_CACHE_OURS "/%s/", cache->dir, hex);
	entry = entry_path(cache, hex, "");
	target = xasprintf("../../" PERF_CACHE_OURS "/%s", hex);
	err = newfile_make_parents(folder);
	if (!err)
		err = newfile_make_parents(entry);
	if (!err && access(entry, F_OK) && (unlink(entry), symlink(target, entry)))
		err = msg_fail(-errno, "cannot create %s: %m", entry);
	free(folder);
	free(target);
	if (!err)
		return entry;
	free(entry);
	return NULL;
}

static int save(struct perf_cache *cache, struct cache_file *file, struct perf_build_id id,
		const char *lines)
{
	char *folder = make_entry(cache, id), *path = xasprintf("%s/elf", folder ?: "");
	int fd = folder ? code_write(&file->code, id, path, true) : -EIO, err = MIN(fd, 0);

	if (!err) {
		each_hole(file, punch_hole, fd);
		err = code_publish(fd, path, false);
	}
	if (!err && lines)
		err = link_file(lines, folder, LINES_NAME);
	free(folder);
	free(path);
	return err;
}

static int read_code(struct perf_cache *cache, struct profiled *piece, struct excerpt *text)
{
	struct replay *replay = cache->profile->exporter->replay;
	int err;

	excerpt_init(text, piece->region->addr, piece->region->size, false);
	err = replay_fetch_text(replay, piece->seq, text);
	for (size_t i = 0; i < text->size; i++) {
		if (text->state[i] != BYTE_KNOWN)
			arch_fill(replay->map->arch, text->addr + i, text->bytes + i, 1);
		cache->unknown_bytes += text->state[i] == BYTE_UNKNOWN;
	}
	return err;
}

static int find_lines(struct perf_cache *cache, const struct region *region,
		      struct perf_lines *lines)
{
	char *dir = xasprintf("%s/" PERF_CACHE_OURS "/" LINES_NAME, cache->dir);
	int err;

	suggest_cached(cache, region);
	err = perf_lines_find(cache->profile->exporter, cache->finder, dir, region, lines);
	free(dir);
	return err;
}

static void add_lead(struct excerpt *text, size_t size)
{
	text->bytes = xreallocarray(text->bytes, text->size + size, 1);
	memmove(text->bytes + size, text->bytes, text->size);
	memset(text->bytes, 0, size);
	text->addr -= size;
	text->size += size;
}

static void fill(struct cache_file *file, const struct perf_lines *lines)
{
	const struct exporter *exporter = file->profile->exporter;
	bool is_kernel = file->region->kind == KTEXT_REGION_VMLINUX;

	file->code.machine = exporter->replay->map->arch->elf_machine;
	if (lines->path) {
		file->code.relocatable = true;
		file->code.bias = file->region->addr - lines->addr;
		file->debuglink = (typeof(file->debuglink)){ LINES_NAME, lines->crc };
		elf_code_add_section(&file->code, ".gnu_debuglink", 0, 0, &file->debuglink,
				     sizeof(file->debuglink));
		/* perf does not ask addr2line about a file that has no such section. */
		elf_code_add_section(&file->code, ".debug_line", 0, 0, "", 1);
		add_lead(&file->text, lines->addr);
	}
	file->is_thin = is_kernel && !file->profile->is_trace;
	if (file->is_thin)
		thin_out(file);
	elf_code_add_section(&file->code, ".text", ELF_CODE, file->text.addr, file->text.bytes,
			     file->text.size);
	if (is_kernel)
		code_add_kernel_data(&file->code, exporter, true);
	add_symbols(file);
}

static int add_code(struct perf_cache *cache, struct profiled *piece,
		    const struct perf_lines *lines, struct perf_map *map)
{
	const struct exporter *exporter = cache->profile->exporter;
	struct cache_file file = { cache->profile, piece->region };
	int err = read_code(cache, piece, &file.text);

	if (!err) {
		fill(&file, lines);
		err = exporter->replay->map->error;
	}
	/* Anyone may list a cache, and without a secret an ID would tell where the kernel lies. */
	map->id.size = ELF_BUILD_ID_SIZE;
	elf_code_id(&file.code, exporter->info.instance, map->id.bytes);
	map->addr = file.text.addr;
	map->size = file.text.size;
	if (!err)
		err = save(cache, &file, map->id, lines->path);
	free(file.kept.items);
	elf_code_free(&file.code);
	excerpt_free(&file.text);
	return err;
}

static int add_vmlinux(struct perf_cache *cache, const char *path, struct perf_map *map)
{
	struct profile *profile = cache->profile;
	char *folder;
	int err;

	map->id = perf_build_id_of(export_build_id(profile->exporter, KTEXT_OBJECT_VMLINUX));
	map->addr = profile->kernel.addr;
	map->size = profile->kernel.size;
	folder = make_entry(cache, map->id);
	err = folder ? link_file(path, folder, "elf") : -EIO;
	cache->has_vmlinux = true;
	free(folder);
	return err;
}

int perf_cache_add(struct perf_cache *cache, struct profiled *piece, struct perf_map *map)
{
	const struct region *region = piece->region;
	struct perf_lines lines = {};
	int err = profile_place(cache->profile, piece);

	if (!err && cache->finder && region->object && !(region->flags & KTEXT_REGION_INIT))
		err = find_lines(cache, region, &lines);
	if (!err && lines.path && region->kind == KTEXT_REGION_VMLINUX)
		err = add_vmlinux(cache, lines.path, map);
	else if (!err)
		err = add_code(cache, piece, &lines, map);
	cache->nr_files++;
	cache->nr_with_lines += !!lines.path;
	free(lines.path);
	return err;
}
