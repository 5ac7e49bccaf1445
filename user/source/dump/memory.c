// SPDX-License-Identifier: GPL-2.0
/* Reads a crash dump's memory through libkdumpfile. */
#include <elf.h>
#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <libkdumpfile/kdumpfile.h>

#include "arch/arch.h"
#include "base/alloc.h"
#include "source/dump/dump.h"

#define KDUMP_MAGIC "KDUMP   "
#define FLAT_MAGIC "makedumpfile"
#define FLAT_HEADER_SIZE 4096
#define SMALLEST_PAGE 4096
#define FLAT_END UINT64_MAX
/* Of the block size in makedumpfile's struct disk_dump_header. Two counts of blocks follow it. */
#define KDUMP_SIZES_OFFSET 428
/* The module's largest buffer. */
#define STRUCTURE_MAX (1ULL << 30)

enum format {
	FORMAT_NONE,
	FORMAT_ELF,
	FORMAT_KDUMP,
	FORMAT_FLAT,
};

struct dump_file {
	struct memory memory;
	int fd;
	kdump_ctx_t *context;
	addrxlat_ctx_t *walker;
	addrxlat_sys_t *tables;
	char *vmcoreinfo;
};

static int open_input(const char *path)
{
	if (!strcmp(path, "-"))
		return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static enum format format_of(int fd)
{
	Elf64_Ehdr start;

	if (pread(fd, &start, sizeof(start), 0) != sizeof(start))
		return FORMAT_NONE;
	if (!memcmp(&start, FLAT_MAGIC, sizeof(FLAT_MAGIC)))
		return FORMAT_FLAT;
	if (!memcmp(&start, KDUMP_MAGIC, strlen(KDUMP_MAGIC)))
		return FORMAT_KDUMP;
	return !memcmp(&start, ELFMAG, SELFMAG) && start.e_type == ET_CORE ? FORMAT_ELF :
									     FORMAT_NONE;
}

bool dump_recognizes(const char *path)
{
	struct stat st;
	bool is;
	int fd;

	/* Opening a pipe and closing it would end its writer. */
	if (strcmp(path, "-") != 0 && (stat(path, &st) || !S_ISREG(st.st_mode)))
		return false;
	fd = open_input(path);
	if (fd < 0)
		return false;
	is = format_of(fd) != FORMAT_NONE;
	close(fd);
	return is;
}

static int cut_short(const struct dump_file *file)
{
	return msg_fail(
		-EINVAL,
		"the dump %s is cut short: copy it again, to where there is room for all of it",
		file->memory.path);
}

/* QEMU and "makedumpfile -F" write pieces, each after the place where it belongs. */
static int unflatten(struct dump_file *file)
{
	const char *dir = getenv("TMPDIR") ?: "/var/tmp";
	int from = file->fd, to = open(dir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	ssize_t done = to < 0 ? -1 : 1;
	off_t at = FLAT_HEADER_SIZE;
	uint64_t piece[2] = {};

	while (done > 0 && pread(from, piece, sizeof(piece), at) == sizeof(piece) &&
	       lseek(to, (off_t)be64toh(piece[0]), SEEK_SET) >= 0) {
		at += sizeof(piece);
		for (uint64_t left = be64toh(piece[1]); left && done > 0; left -= done)
			done = sendfile(to, from, &at, MIN(left, INT32_MAX));
	}
	if (done < 0)
		msg_error("cannot unpack %s in %s: %m; set TMPDIR, or use 'makedumpfile -R'",
			  file->memory.path, dir);
	file->fd = to;
	close(from);
	if (done < 0)
		return -EIO;
	return piece[0] == FLAT_END ? 0 : cut_short(file);
}

/* These two return where the last page's bytes end, or UNKNOWN if the file ends before it says. */
static uint64_t elf_end_of_data(FILE *in)
{
	uint64_t end = 0;
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	if (!fread(&header, sizeof(header), 1, in) || fseeko(in, (off_t)header.e_phoff, SEEK_SET))
		return UNKNOWN;
	for (size_t i = 0; i < header.e_phnum; i++) {
		if (!fread(&segment, sizeof(segment), 1, in))
			return UNKNOWN;
		end = MAX(end, segment.p_filesz ? segment.p_offset + segment.p_filesz : 0);
	}
	return end;
}

/* After the headers and the bitmaps comes an entry for each page, up to the first page's bytes. */
static uint64_t kdump_end_of_data(FILE *in)
{
	struct span data = SPAN_EMPTY;
	uint32_t sizes[3];
	struct {
		uint64_t offset;
		uint32_t size, flags;
		uint64_t page_flags;
	} page;
	uint64_t at;

	if (fseeko(in, KDUMP_SIZES_OFFSET, SEEK_SET) || !fread(sizes, sizeof(sizes), 1, in))
		return UNKNOWN;
	at = sizes[0] * (1ULL + sizes[1] + sizes[2]);
	if (fseeko(in, (off_t)at, SEEK_SET))
		return UNKNOWN;
	for (; at + sizeof(page) <= data.first; at += sizeof(page)) {
		if (!fread(&page, sizeof(page), 1, in))
			return UNKNOWN;
		/* makedumpfile clears those that it had no room for. */
		if (page.size)
			span_add(&data, page.offset, page.offset + page.size);
	}
	return data.last;
}

/* libkdumpfile reads zeroes beyond the end of a file, which would pass for the kernel's. */
static int prepare(struct dump_file *file)
{
	enum format format = format_of(file->fd);
	struct stat st;
	uint64_t end;
	FILE *in;

	if (format == FORMAT_FLAT)
		return unflatten(file);
	in = xcheck(fdopen(dup(file->fd), "r"));
	rewind(in);
	end = format == FORMAT_ELF ? elf_end_of_data(in) : kdump_end_of_data(in);
	fclose(in);
	return fstat(file->fd, &st) || end > (uint64_t)st.st_size ? cut_short(file) : 0;
}

/* libkdumpfile would translate once for each block of the file, which may hold many pages. */
static bool read_memory(struct memory *memory, uint64_t addr, void *to, size_t size)
{
	struct dump_file *file = container_of(memory, struct dump_file, memory);

	for (size_t at = 0, len; at < size; at += len) {
		addrxlat_fulladdr_t place = { addr + at, ADDRXLAT_KVADDR };
		addrxlat_status status = addrxlat_fulladdr_conv(&place, ADDRXLAT_KPHYSADDR,
								file->walker, file->tables);

		addrxlat_ctx_clear_err(file->walker);
		len = MIN(size - at, SMALLEST_PAGE - (addr + at) % SMALLEST_PAGE);
		if (status != ADDRXLAT_OK || kdump_read(file->context, KDUMP_KPHYSADDR, place.addr,
							(char *)to + at, &len) != KDUMP_OK)
			return false;
	}
	return true;
}

static bool read_page_entry(struct memory *memory, uint64_t addr, uint64_t *entry)
{
	struct dump_file *file = container_of(memory, struct dump_file, memory);
	addrxlat_step_t step = { file->walker, file->tables,
				 addrxlat_sys_get_meth(file->tables, ADDRXLAT_SYS_METH_PGT) };
	addrxlat_status status = addrxlat_launch(&step, addr);

	while (status == ADDRXLAT_OK && step.remain > 1)
		status = addrxlat_step(&step);
	addrxlat_ctx_clear_err(file->walker);
	*entry = status == ADDRXLAT_OK ? step.raw.pte : 0;
	return status == ADDRXLAT_OK || status == ADDRXLAT_ERR_NOTPRESENT;
}

static int unreadable(const struct dump_file *file)
{
	return msg_fail(-EINVAL, "cannot read the dump %s, which may be cut short: %s",
			file->memory.path, kdump_get_err(file->context));
}

/* QEMU compresses an arm64 guest in blocks of 64 KiB, whatever the size of its pages. */
static kdump_status set_block_size(struct dump_file *file)
{
	kdump_num_t shift = 0;
	uint32_t size;

	if (format_of(file->fd) != FORMAT_KDUMP ||
	    pread(file->fd, &size, sizeof(size), KDUMP_SIZES_OFFSET) != sizeof(size))
		return KDUMP_OK;
	return kdump_get_number_attr(file->context, KDUMP_ATTR_PAGE_SHIFT, &shift)		?:
		       kdump_set_number_attr(file->context, "addrxlat.force.page_shift", shift) ?:
		       kdump_set_number_attr(file->context, KDUMP_ATTR_PAGE_SIZE, size);
}

static int start_reading(struct dump_file *file)
{
	const char *path = file->memory.path, *named;
	const struct arch *arch;
	kdump_addr_t text = 0;
	kdump_attr_t info;

	if (kdump_open_fd(file->context, file->fd))
		return unreadable(file);
	if (kdump_get_attr(file->context, "linux.vmcoreinfo.raw", &info) || info.type != KDUMP_BLOB)
		return msg_fail(
			-EINVAL,
			"%s has no VMCOREINFO, so it is no kernel dump that can be read: give QEMU '-device vmcoreinfo', and load qemu_fw_cfg in its guest",
			path);
	file->vmcoreinfo =
		xcheck(strndup(kdump_blob_pin(info.val.blob), kdump_blob_size(info.val.blob)));
	kdump_blob_unpin(info.val.blob);
	arch = arch_of_vmcoreinfo(file->vmcoreinfo);
	if (!arch)
		return msg_fail(-EINVAL, "%s is not from " ARCH_KNOWN ": upgrade ktextctl", path);
	/* QEMU's compressed dumps name none. */
	if ((kdump_get_string_attr(file->context, KDUMP_ATTR_ARCH_NAME, &named) &&
	     kdump_set_string_attr(file->context, KDUMP_ATTR_ARCH_NAME, arch->dump_name)) ||
	    kdump_set_string_attr(file->context, KDUMP_ATTR_OSTYPE, "linux") ||
	    set_block_size(file) || kdump_get_addrxlat(file->context, &file->walker, &file->tables))
		return unreadable(file);
	kdump_vmcoreinfo_symbol(file->context, "_stext", &text);
	file->memory.vmcoreinfo = file->vmcoreinfo;
	file->memory.module_area = arch->module_area(text);
	return 0;
}

struct memory *memory_open(const char *path)
{
	struct dump_file *file = xcalloc(1, sizeof(*file));

	file->memory = (struct memory){ read_memory, read_page_entry,
					strcmp(path, "-") != 0 ? path : "standard input",
					.limit = STRUCTURE_MAX };
	file->context = xcheck(kdump_new());
	/* Pages that are mapped count as this program's memory, and a file that shrinks kills it. */
	kdump_set_number_attr(file->context, KDUMP_ATTR_FILE_MMAP_POLICY, KDUMP_MMAP_NEVER);
	file->fd = open_input(path);
	if (file->fd < 0)
		msg_error("cannot open %s: %m", path);
	else if (!prepare(file) && !start_reading(file))
		return &file->memory;
	memory_close(&file->memory);
	return NULL;
}

void memory_close(struct memory *memory)
{
	struct dump_file *file = container_of(memory, struct dump_file, memory);

	if (file->walker) {
		addrxlat_sys_decref(file->tables);
		addrxlat_ctx_decref(file->walker);
	}
	kdump_free(file->context);
	if (file->fd >= 0)
		close(file->fd);
	free(file->vmcoreinfo);
	free(file);
}

void *memory_copy(struct memory *memory, uint64_t addr, uint64_t size)
{
	char *copy = size <= memory->limit ? xmalloc(size + 1) : NULL;

	if (copy && memory->read(memory, addr, copy, size)) {
		copy[size] = '\0';
		return copy;
	}
	free(copy);
	return NULL;
}

uint64_t memory_number(struct memory *memory, uint64_t addr, size_t size)
{
	uint64_t value = 0;

	return memory->read(memory, addr, &value, size) ? le64toh(value) : UNKNOWN;
}
