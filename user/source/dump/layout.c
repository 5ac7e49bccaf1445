// SPDX-License-Identifier: GPL-2.0
/*
 * libkdumpfile reads zeroes beyond the end of a file, which would pass for the kernel's. So this
 * finds each page that the headers promise and the file lacks. makedumpfile's IMPLEMENTATION and
 * diskdump_mod.h describe its format, and the marks of a file for which it had too little room.
 */
#include <byteswap.h>
#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/utsname.h>

#include "arch/arch.h"
#include "base/alloc.h"
#include "base/message.h"
#include "source/dump/layout.h"

#define KDUMP_MAGIC "KDUMP   "
#define FLAT_MAGIC "makedumpfile"
#define KDUMP_INCOMPLETE 0x8
#define ELF_INCOMPLETE 0x1

/* Block 0. The subheader, two bitmaps of pages and the pages' entries follow it. */
struct kdump_header {
	char magic[8];
	uint32_t version;
	struct new_utsname names;
	uint64_t time[2];
	uint32_t status, block_size, subheader_blocks, bitmap_blocks;
};

struct kdump_subheader {
	uint64_t phys_base;
	uint32_t dump_level;
	uint32_t split; /* from version 2 on */
};

/* There is one for each bit that is set in the second bitmap. */
struct kdump_page {
	uint64_t offset;
	uint32_t size, flags;
	uint64_t page_flags;
};

struct reader {
	struct dump_layout *layout;
	const char *path;
	FILE *in;
	uint64_t size;
};

/* A file of the other byte order has its numbers swapped. */
static uint16_t elf_half(const Elf64_Ehdr *header, uint16_t value)
{
	return header->e_ident[EI_DATA] == ELFDATA2MSB ? bswap_16(value) : value;
}

enum dump_format dump_format_of(int fd)
{
	Elf64_Ehdr start;

	if (pread(fd, &start, sizeof(start), 0) != sizeof(start))
		return DUMP_NONE;
	if (!memcmp(&start, FLAT_MAGIC, sizeof(FLAT_MAGIC)))
		return DUMP_FLAT;
	if (!memcmp(&start, KDUMP_MAGIC, strlen(KDUMP_MAGIC)))
		return DUMP_KDUMP;
	if (!memcmp(&start, ELFMAG, SELFMAG) && elf_half(&start, start.e_type) == ET_CORE)
		return DUMP_ELF;
	return DUMP_NONE;
}

int dump_cut_short(const char *path)
{
	return msg_fail(
		-EINVAL,
		"the dump %s is cut short: if it is a copy, copy it again, to where there is room for all of it",
		path);
}

static bool read_next(const struct reader *r, void *to, size_t size)
{
	return fread(to, size, 1, r->in);
}

static bool read_at(const struct reader *r, uint64_t offset, void *to, size_t size)
{
	return offset < r->size && !fseeko(r->in, (off_t)offset, SEEK_SET) &&
	       read_next(r, to, size);
}

static int headers_end_early(const struct reader *r)
{
	if (ferror(r->in))
		return msg_fail(-EIO, "cannot read %s: %m", r->path);
	if (r->layout->incomplete)
		return msg_fail(
			-EINVAL,
			"the dump %s holds no memory: makedumpfile ran out of room before its first page",
			r->path);
	return dump_cut_short(r->path);
}

static int other_cpu(const struct reader *r, const char *which)
{
	return msg_fail(-EINVAL, "%s is a dump of another CPU (%s): ktext runs only on " ARCH_KNOWN,
			r->path, which);
}

static void add_unwritten(const struct reader *r, const Elf64_Phdr *segment)
{
	uint64_t room = r->size - MIN(r->size, segment->p_offset);
	struct span rest = SPAN_ALL;

	if (room >= segment->p_filesz)
		return;
	/* A page counts only if it is whole. A segment that wraps round is damaged, and spoils all. */
	room -= room % SMALLEST_PAGE;
	span_clip(&rest, segment->p_paddr + room, segment->p_filesz - room);
	span_set_add(&r->layout->unwritten, rest);
}

static int read_elf(const struct reader *r)
{
	bool has_physical = false, has_user = false;
	Elf64_Ehdr header;
	Elf64_Shdr first;
	Elf64_Phdr segment;
	char which[64];

	if (!read_at(r, 0, &header, sizeof(header)))
		return headers_end_early(r);
	if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    !arch_of_elf(header.e_machine)) {
		snprintf(which, sizeof(which), "ELF machine %u, %s-bit, %s-endian",
			 elf_half(&header, header.e_machine),
			 header.e_ident[EI_CLASS] == ELFCLASS64 ? "64" : "32",
			 header.e_ident[EI_DATA] == ELFDATA2MSB ? "big" : "little");
		return other_cpu(r, which);
	}
	r->layout->incomplete = header.e_flags & ELF_INCOMPLETE;
	/* A count that does not fit in the header is in that of the first section. */
	first.sh_info = header.e_phnum;
	if (header.e_phnum == PN_XNUM && !read_at(r, header.e_shoff, &first, sizeof(first)))
		return headers_end_early(r);
	for (size_t i = 0; i < first.sh_info; i++) {
		if (!(i ? read_next(r, &segment, sizeof(segment)) :
			  read_at(r, header.e_phoff, &segment, sizeof(segment))))
			return headers_end_early(r);
		if (segment.p_type == PT_NOTE && segment.p_offset + segment.p_filesz > r->size)
			return headers_end_early(r);
		if (segment.p_type != PT_LOAD)
			continue;
		add_unwritten(r, &segment);
		has_physical |= !!segment.p_paddr;
		has_user |= (int64_t)segment.p_vaddr > 0;
	}
	if (has_user && !has_physical)
		return msg_fail(-EINVAL, "%s is the core file of a program, and not of a kernel",
				r->path);
	return 0;
}

/* The number of the page that has entry @index, by the bitmap at @offset. 0 if it cannot be read. */
static uint64_t page_of_entry(const struct reader *r, uint64_t offset, uint64_t index)
{
	uint64_t page = 0;
	uint8_t bits;

	for (bool more = read_at(r, offset, &bits, 1); more; more = read_next(r, &bits, 1))
		for (int bit = 0; bit < 8; bit++, page++)
			if ((bits >> bit & 1) && !index--)
				return page;
	return 0;
}

/* The entries end where the first page's bytes begin, and pages are written in their order. */
static int read_kdump_pages(const struct reader *r, const struct kdump_header *header)
{
	uint64_t block = header->block_size, bitmap_size = block * header->bitmap_blocks / 2;
	uint64_t entries = block * (1ULL + header->subheader_blocks) + 2 * bitmap_size;
	uint64_t data = UNKNOWN, first;
	struct kdump_page page;

	for (uint64_t i = 0; entries + (i + 1) * sizeof(page) <= data; i++) {
		if (!(i ? read_next(r, &page, sizeof(page)) :
			  read_at(r, entries, &page, sizeof(page))))
			return headers_end_early(r);
		/* makedumpfile clears most of the entries whose pages it had no room for. */
		if (!page.size && !r->layout->incomplete)
			continue;
		data = MIN(data, page.offset);
		if (page.size && page.offset <= r->size && page.size <= r->size - page.offset)
			continue;
		if (!i)
			return headers_end_early(r);
		first = page_of_entry(r, entries - bitmap_size, i) * block;
		span_set_add(&r->layout->unwritten, (struct span){ first, UINT64_MAX });
		break;
	}
	return 0;
}

static int read_kdump(const struct reader *r)
{
	struct kdump_subheader subheader;
	struct kdump_header header;
	char *machine = header.names.machine;

	if (!read_at(r, 0, &header, sizeof(header)))
		return headers_end_early(r);
	machine[sizeof(header.names.machine) - 1] = '\0';
	/* QEMU has no name for some CPUs, and arm64 is one of them. */
	if (*machine && strcmp(machine, "Unknown") != 0 && !arch_of_dump_name(machine))
		return other_cpu(r, machine);
	if (header.version > UINT16_MAX)
		return other_cpu(r, "big-endian");
	r->layout->incomplete = header.status & KDUMP_INCOMPLETE;
	r->layout->block_size = header.block_size;
	if (!read_at(r, header.block_size, &subheader, sizeof(subheader)))
		return headers_end_early(r);
	if (header.version >= 2 && subheader.split)
		return msg_fail(
			-EINVAL,
			"%s is one piece of a split dump: join them with 'makedumpfile --reassemble PIECE... FILE'",
			r->path);
	return read_kdump_pages(r, &header);
}

int dump_layout_read(struct dump_layout *layout, int fd, const char *path)
{
	struct reader r = { layout, path };
	enum dump_format format = dump_format_of(fd);
	struct stat st;
	int err;

	if (format != DUMP_ELF && format != DUMP_KDUMP)
		return msg_fail(-EINVAL, "the dump %s is damaged: it has no ELF or kdump header",
				path);
	if (fstat(fd, &st))
		return msg_fail(-EIO, "cannot read %s: %m", path);
	r.size = st.st_size;
	r.in = fdopen(dup(fd), "r");
	if (!r.in)
		return msg_fail(-EIO, "cannot read %s: %m", path);
	err = format == DUMP_ELF ? read_elf(&r) : read_kdump(&r);
	fclose(r.in);
	span_set_merge(&layout->unwritten);
	if (!err && layout->unwritten.nr && !layout->incomplete)
		return dump_cut_short(path);
	return err;
}
