// SPDX-License-Identifier: GPL-2.0
/*
 * perf looks for the file with the build ID xxyyyy in .build-id/xx/yyyy/elf. That folder is a
 * link, as "perf archive" and "perf buildid-cache" expect.
 */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/newfile.h"
#include "base/text.h"
#include "elf/generate.h"
#include "export/perf_cache.h"

/* No kernel's data lies further from its code. */
#define DATA_REACH (1ULL << 30)

static void add_symbol(struct elf_code *code, const char *name, uint64_t addr, uint64_t size)
{
	const char *odd = name;
	char *escaped;

	while (*odd >= ' ' && *odd <= '~')
		odd++;
	escaped = *odd ? export_escape(name, LOCATION_TEXT_MAX) : NULL;
	elf_code_add_symbol(code, escaped ?: name, addr, size);
	free(escaped);
}

static void add_stubs(struct elf_code *code, struct addrmap *map, const struct region *region)
{
	const struct symbols *sections =
		&addrmap_symtab(map, region->object, KTEXT_TABLE_LAYOUT)->sections;

	for (size_t i = 0; i < sections->nr; i++) {
		struct location stubs;

		location_within(map, region, sections->items[i].addr, &stubs);
		if (stubs.symbol == sections->items[i].name)
			add_symbol(code, stubs.symbol, stubs.start, stubs.size);
	}
}

/* vmlinux gets those of its data too, which "perf mem" and "perf lock" show. */
static void add_symbols(struct elf_code *code, const struct exporter *exporter,
			const struct region *region)
{
	uint64_t reach = region->kind == KTEXT_REGION_VMLINUX ? DATA_REACH : region->size;
	const struct symbol *symbols;
	size_t nr;

	if (!region->object) {
		char *name = export_region_title(exporter, region);

		add_symbol(code, name, region->addr, region->size);
		free(name);
		return;
	}
	symbols = symtab_symbols(addrmap_symtab(exporter->replay->map, region->object,
						KTEXT_TABLE_SYMBOLS),
				 &nr);
	for (size_t i = 0; i < nr; i++) {
		const struct symbol *symbol = &symbols[i];
		uint64_t offset = symbol->addr - region->addr, room = region->size - offset;

		if (offset >= reach || (i && symbol[-1].addr == symbol->addr))
			continue;
		if (offset < region->size)
			add_symbol(code, symbol->name, symbol->addr,
				   MIN(symbol->size ?: room, room));
		else if (!symbol->text)
			add_symbol(code, symbol->name, symbol->addr, symbol->size);
	}
	add_stubs(code, exporter->replay->map, region);
}

/* Makes the folders that lead to @path. A failure leaves @path cut short. */
static int make_parents(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdir(path, 0700) && errno != EEXIST)
			return msg_fail(-errno,
					"cannot create %s: %m; choose a cache with --buildid-dir",
					path);
		*slash = '/';
	}
	return 0;
}

static int write_elf(struct elf_code *code, const uint8_t *id, char *path)
{
	int fd = make_parents(path) ? -EIO : newfile_create(path, true);
	const char *problem;

	if (fd < 0)
		return fd;
	problem = elf_code_write(code, id, fd);
	if (close(fd) && !problem)
		problem = strerror(errno);
	if (!problem)
		return newfile_publish();
	newfile_remove();
	return msg_fail(-EIO, "cannot write %s: %s", path, problem);
}

static int save(struct perf_cache *cache, struct elf_code *code, const uint8_t *id)
{
	char hex[2 * ELF_BUILD_ID_SIZE + 1] = "", *path, *link, *target;
	int err;

	for (size_t i = 0; i < ELF_BUILD_ID_SIZE; i++)
		text_hex_digits(hex + 2 * i, id[i], 2);
	path = xasprintf("%s/" PERF_CACHE_OURS "/%s/elf", cache->dir, hex);
	link = xasprintf("%s/.build-id/%.2s/%s", cache->dir, hex, hex + 2);
	target = xasprintf("../../" PERF_CACHE_OURS "/%s", hex);
	err = write_elf(code, id, path);
	if (!err)
		err = make_parents(link);
	if (!err && symlink(target, link) && errno != EEXIST)
		err = msg_fail(-errno, "cannot create %s: %m", link);
	cache->nr_files++;
	free(path);
	free(link);
	free(target);
	return err;
}

int perf_cache_add(struct perf_cache *cache, const struct region *region, uint64_t seq,
		   struct perf_build_id *id)
{
	struct replay *replay = cache->exporter->replay;
	const struct arch *arch = replay->map->arch;
	struct elf_code code;
	struct excerpt text;
	int err;

	excerpt_init(&text, region->addr, region->size, false);
	err = replay_fetch_text(replay, seq, &text);
	for (size_t i = 0; i < text.size; i++) {
		if (text.state[i] != BYTE_KNOWN)
			arch_fill(arch, text.addr + i, text.bytes + i, 1);
		cache->unknown_bytes += text.state[i] == BYTE_UNKNOWN;
	}
	code = (struct elf_code){ arch->elf_machine, text.addr, text.bytes, text.size };
	add_symbols(&code, cache->exporter, region);
	/* Anyone may list a cache, and without a secret an ID would tell where the kernel lies. */
	id->size = ELF_BUILD_ID_SIZE;
	elf_code_id(&code, cache->exporter->info.instance, id->bytes);
	if (!err)
		err = replay->map->error;
	if (!err)
		err = save(cache, &code, id->bytes);
	elf_code_free(&code);
	excerpt_free(&text);
	return err;
}
