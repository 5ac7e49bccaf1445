// SPDX-License-Identifier: GPL-2.0
/*
 * The file of one moment has a section for each mapping, and for each module that lies in another's
 * pages. A byte that is not known ends a section, so that no tool can show a value for it.
 */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "base/newfile.h"
#include "base/text.h"
#include "export/code.h"

#define SECTION_NAME_MAX 64

struct moment_file {
	const struct exporter *exporter;
	struct moment moment;
	struct elf_code code;
	const struct region **regions; /* those that live at the moment */
	size_t nr_regions;
	uint8_t **buffers; /* which the sections point into */
	size_t nr_buffers;
	uint64_t unknown_bytes;
};

void code_add_symbol(struct elf_code *code, const char *name, uint64_t addr, uint64_t size)
{
	const char *odd = name;
	char *escaped;

	while (*odd >= ' ' && *odd <= '~')
		odd++;
	escaped = *odd ? export_escape(name, LOCATION_TEXT_MAX) : NULL;
	elf_code_add_symbol(code, escaped ?: name, addr, size);
	free(escaped);
}

void code_add_unlisted(struct elf_code *code, const struct exporter *exporter,
		       const struct region *region)
{
	struct addrmap *map = exporter->replay->map;
	const struct symbols *sections;

	if (!region->object || addrmap_lacks_symbols(map, region)) {
		char *name = export_region_title(exporter, region);

		code_add_symbol(code, name, region->addr, region->size);
		free(name);
		return;
	}
	sections = &addrmap_symtab(map, region->object, KTEXT_TABLE_LAYOUT)->sections;
	for (size_t i = 0; i < sections->nr; i++) {
		struct location stubs;

		location_within(map, region, sections->items[i].addr, &stubs);
		if (stubs.symbol == sections->items[i].name)
			code_add_symbol(code, stubs.symbol, stubs.start, stubs.size);
	}
}

void code_add_kernel_data(struct elf_code *code, const struct exporter *exporter, bool init_text)
{
	struct export_kernel kernel = export_kernel(exporter);
	uint64_t start = roundup(kernel.addr + kernel.size, exporter->info.page_size), end = start;
	struct span init = SPAN_EMPTY;
	size_t nr;
	const struct symbol *symbol = export_symbols(exporter, KTEXT_OBJECT_VMLINUX, &nr);

	for (; kernel.size && nr--; symbol++) {
		if (symbol->addr < start || symbol->addr - kernel.addr >= KERNEL_REACH)
			continue;
		end = symbol->addr + 1;
		if (symbol->text)
			span_add(&init, symbol->addr, symbol->addr + MAX(symbol->size, 1) - 1);
	}
	if (init.first > init.last) {
		elf_code_add_section(code, ".data", ELF_DATA, start, NULL, end - start);
		return;
	}
	elf_code_add_section(code, ".data", ELF_DATA, start, NULL, init.first - start);
	if (init_text)
		elf_code_add_section(code, ".init.text", ELF_CODE, init.first, NULL,
				     init.last - init.first + 1);
	if (end > init.last)
		elf_code_add_section(code, ".bss", ELF_DATA, init.last + 1, NULL,
				     end - init.last - 1);
}

int code_write(struct elf_code *code, struct perf_build_id id, const char *path, bool force)
{
	int fd = newfile_create(path, force);
	const char *problem = fd < 0 ? NULL : elf_code_write(code, id.bytes, id.size, fd);

	if (!problem)
		return fd;
	close(fd);
	newfile_remove();
	return msg_fail(-EIO, "cannot write %s: %s", path, problem);
}

int code_publish(int fd, const char *path, bool durable)
{
	int err = durable && fsync(fd) ? -errno : 0;

	if (close(fd) && !err)
		err = -errno;
	if (err)
		msg_error("cannot write %s: %s", path, strerror(-err));
	else
		err = newfile_publish(durable);
	newfile_remove();
	return err;
}

static char *section_name(const struct exporter *exporter, const char *kind,
			  const struct region *region)
{
	char *title, *escaped, *name;

	if (region->kind == KTEXT_REGION_VMLINUX)
		return xstrdup(kind);
	title = export_region_title(exporter, region);
	escaped = export_escape(title, SECTION_NAME_MAX);
	name = xasprintf("%s.%s", kind, escaped);
	free(escaped);
	free(title);
	return name;
}

/* What a region gives a section to. It is empty for code that only has a symbol in another's. */
static struct span extent_of(const struct region *region)
{
	struct span extent = SPAN_EMPTY;

	if (region->size && (region->map_size || region->object))
		span_add(&extent, region->addr, region->addr + region->size - 1);
	if (region->map_size)
		span_add(&extent, region->map_addr, region->map_addr + region->map_size - 1);
	return extent;
}

static int take_smallest(void *arg, const struct region *region)
{
	const struct region **smallest = arg;
	struct span extent = extent_of(region);

	if (extent.first <= extent.last &&
	    (!*smallest ||
	     extent.last - extent.first < extent_of(*smallest).last - extent_of(*smallest).first))
		*smallest = region;
	return 0;
}

/* No region's extent begins or ends between @start and @end. */
static int add_stretch(struct moment_file *file, uint64_t start, uint64_t end)
{
	struct replay *replay = file->exporter->replay;
	const struct region *owner = NULL;
	struct excerpt text;
	char *name;
	int err;

	addrmap_each_at(replay->map, (struct span){ start, start }, file->moment.seq, take_smallest,
			&owner);
	if (!owner || start == end)
		return 0;
	excerpt_init(&text, start, end - start, false);
	err = moment_text(replay, &file->moment, &text);
	name = section_name(file->exporter, ".text", owner);
	for (size_t at = 0, len; !err && at < text.size; at += MAX(len, 1)) {
		len = text_known(&text, at, text.size - at);
		elf_code_add_section(&file->code, name, ELF_CODE, start + at, text.bytes + at, len);
		file->unknown_bytes += text.state[at] == BYTE_UNKNOWN;
	}
	*array_push(file->buffers, file->nr_buffers) = text.bytes;
	text.bytes = NULL;
	excerpt_free(&text);
	free(name);
	return err;
}

static int add_text(struct moment_file *file)
{
	uint64_t *edges = NULL;
	size_t nr = 0;
	int err = 0;

	for (size_t i = 0; i < file->nr_regions; i++) {
		struct span extent = extent_of(file->regions[i]);

		if (extent.first > extent.last)
			continue;
		*array_push(edges, nr) = extent.first;
		*array_push(edges, nr) = extent.last + 1;
	}
	array_sort(edges, nr, compare_u64_at);
	for (size_t i = 1; !err && i < nr; i++)
		err = add_stretch(file, edges[i - 1], edges[i]);
	free(edges);
	return err;
}

static void add_names(struct moment_file *file, const struct region *region)
{
	struct span_set data = addrmap_data_pages(file->exporter->replay->map, region);
	char *name = section_name(file->exporter, ".data", region);
	size_t nr;
	const struct symbol *symbol = export_symbols(file->exporter, region->object, &nr);

	for (size_t i = 0; i < data.nr; i++)
		elf_code_add_section(&file->code, name, ELF_DATA, data.items[i].first, NULL,
				     data.items[i].last - data.items[i].first + 1);
	for (; nr--; symbol++)
		if (region_holds(region, symbol->addr) || span_set_has(&data, symbol->addr) ||
		    (region->kind == KTEXT_REGION_VMLINUX && !symbol->text))
			code_add_symbol(&file->code, symbol->name, symbol->addr, symbol->size);
	code_add_unlisted(&file->code, file->exporter, region);
	free(data.items);
	free(name);
}

static void find_regions(struct moment_file *file, uint64_t seq)
{
	const struct region *region;

	file->nr_regions = 0;
	for_each_region(region, &file->exporter->replay->map->regions)
		if (region_lives_at(region, seq) && !(region->flags & KTEXT_REGION_UNTRACKED))
			*array_push(file->regions, file->nr_regions) = region;
}

/* A live history has no text until it is fetched, and that moves its end. */
static int find_moment(struct moment_file *file, const struct when *when)
{
	struct replay *replay = file->exporter->replay;
	int err = 0;

	find_regions(file, replay->end);
	for (size_t i = 0; !err && i < file->nr_regions; i++)
		if (file->regions[i]->map_size)
			err = replay_fetch(replay, file->regions[i]->map_addr,
					   file->regions[i]->map_size);
	if (!err)
		err = moment_find_within(replay, when, &file->moment);
	if (!err && file->moment.doubt == MOMENT_IN_GAP)
		return msg_fail(STATUS_GAP,
				"that moment lies in a gap ('ktextctl query' shows where it ends)");
	find_regions(file, file->moment.seq);
	return err;
}

static int judge(const struct moment_file *file)
{
	struct replay *replay = file->exporter->replay;
	struct question question = moments_question(replay, &file->moment, &file->moment,
						    ASKS_LISTING | ASKS_OWNERS | ASKS_MAPPINGS);
	bool lacks_names = false;

	for (size_t i = 0; i < file->nr_regions; i++)
		lacks_names |= addrmap_lacks_symbols(replay->map, file->regions[i]);
	if (lacks_names)
		msg_warn(NO_SYMBOLS);
	if (file->unknown_bytes)
		msg_warn("left out %" PRIu64 " byte%s of code that the history does not hold",
			 file->unknown_bytes, text_plural(file->unknown_bytes));
	return doubt_report(replay, question).reason || lacks_names || file->unknown_bytes ?
		       STATUS_GAP :
		       STATUS_OK;
}

static int write_moment(struct moment_file *file, const char *path, bool force)
{
	const struct exporter *exporter = file->exporter;
	int err = add_text(file), fd;

	if (err)
		return err;
	for (size_t i = 0; i < file->nr_regions; i++)
		if (!(file->regions[i]->flags & KTEXT_REGION_CONTAINER))
			add_names(file, file->regions[i]);
	code_add_kernel_data(&file->code, exporter, false);
	if (exporter->replay->map->error)
		return exporter->replay->map->error;
	/*
	 * With the kernel's own ID, perf takes the file for a vmlinux. gdb would fetch that vmlinux's
	 * debug info, and put its variables in the wrong places.
	 */
	file->code.hides_id = true;
	fd = code_write(&file->code,
			perf_build_id_of(export_build_id(exporter, KTEXT_OBJECT_VMLINUX)), path,
			force);
	err = fd < 0 ? fd : code_publish(fd, path, true);
	return err ? err : judge(file);
}

int code_export(const struct exporter *exporter, const struct when *when, const char *path,
		bool force)
{
	struct moment_file file = { exporter,
				    .code = { exporter->replay->map->arch->elf_machine } };
	int ret = find_moment(&file, when);

	if (!ret)
		ret = write_moment(&file, path, force);
	while (file.nr_buffers)
		free(file.buffers[--file.nr_buffers]);
	free(file.buffers);
	free(file.regions);
	elf_code_free(&file.code);
	return ret;
}
