// SPDX-License-Identifier: GPL-2.0
/* Reads a crash dump's memory through libkdumpfile. */
#include <endian.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <libkdumpfile/kdumpfile.h>

#include "arch/arch.h"
#include "base/alloc.h"
#include "base/features.h"
#include "source/dump/dump.h"
#include "source/dump/layout.h"

#define FLAT_HEADER_SIZE 4096
#define RELEASE_KEY "OSRELEASE="
#define FLAT_END UINT64_MAX
/* The module's largest buffer. */
#define STRUCTURE_MAX (1ULL << 30)

struct dump_file {
	struct memory memory;
	int fd;
	kdump_ctx_t *context;
	addrxlat_ctx_t *walker;
	addrxlat_sys_t *tables;
	kdump_bmp_t *blocks; /* those that a compressed dump has, or NULL */
	struct dump_layout layout;
	uint64_t tag_bits;
	char *read_error; /* of the first page that is in the file, and could not be read */
};

static int open_input(const char *path)
{
	if (!strcmp(path, "-"))
		return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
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
	is = dump_format_of(fd) != DUMP_NONE;
	close(fd);
	return is;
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
	return piece[0] == FLAT_END ? 0 : dump_cut_short(file->memory.path);
}

static int prepare(struct dump_file *file)
{
	int err = dump_format_of(file->fd) == DUMP_FLAT ? unflatten(file) : 0;

	if (!err)
		err = dump_layout_read(&file->layout, file->fd, file->memory.path);
	if (file->layout.incomplete)
		file->memory.why_absent = "makedumpfile ran out of room for it";
	return err;
}

/*
 * A read that fails can leave the cache of libkdumpfile 0.5.1 with an entry that has no buffer,
 * and a later read then crashes. So it is never asked for a page that the file lacks.
 */
static bool has_page(struct dump_file *file, uint64_t addr)
{
	kdump_addr_t block = file->blocks ? addr / file->layout.block_size : 0, found = block;

	if (span_set_has(&file->layout.unwritten, addr))
		return false;
	return !file->blocks || (!kdump_bmp_find_set(file->blocks, &found) && found == block);
}

static addrxlat_status get_page_table(const addrxlat_cb_t *cb, addrxlat_buffer_t *buffer)
{
	if (buffer->addr.as != ADDRXLAT_KVADDR && !has_page(cb->priv, buffer->addr.addr))
		return ADDRXLAT_ERR_NODATA;
	return cb->next->get_page(cb->next, buffer);
}

/* It comes last: the callbacks by which 0.5.1 learns the kernel's layout cannot be chained. */
static void guard_reads(struct dump_file *file)
{
	addrxlat_cb_t *cb = xcheck(addrxlat_ctx_add_cb(file->walker));
	kdump_attr_t map;

	cb->priv = file;
	cb->get_page = get_page_table;
	if (file->layout.block_size &&
	    !kdump_get_attr(file->context, KDUMP_ATTR_FILE_PAGEMAP, &map))
		file->blocks = map.val.bitmap;
}

/* Makes @place physical. Returns false if it has no such address, or the file lacks it. */
static bool find_written(struct dump_file *file, addrxlat_fulladdr_t *place)
{
	addrxlat_status status = addrxlat_fulladdr_conv(place, ADDRXLAT_KPHYSADDR, file->walker,
							file->tables);

	addrxlat_ctx_clear_err(file->walker);
	return status == ADDRXLAT_OK && has_page(file, place->addr);
}

static bool read_physical(struct dump_file *file, uint64_t addr, void *to, size_t size)
{
	kdump_status status = kdump_read(file->context, KDUMP_KPHYSADDR, addr, to, &size);

	if (status == KDUMP_OK || status == KDUMP_ERR_NODATA || file->read_error)
		return status == KDUMP_OK;
	file->read_error = xasprintf("libkdumpfile cannot read all its pages (%s)",
				     kdump_get_err(file->context));
	file->memory.why_absent = file->read_error;
	return false;
}

/* libkdumpfile would translate once for each block of the file, which may hold many pages. */
static bool read_memory(struct memory *memory, uint64_t addr, void *to, size_t size)
{
	struct dump_file *file = container_of(memory, struct dump_file, memory);

	/* The bit below the tag says whether an address is the kernel's. */
	if (addr & (file->tag_bits >> 1) & ~file->tag_bits)
		addr |= file->tag_bits;
	for (size_t at = 0, len; at < size; at += len) {
		addrxlat_fulladdr_t place = { addr + at, ADDRXLAT_KVADDR };

		len = MIN(size - at, SMALLEST_PAGE - (addr + at) % SMALLEST_PAGE);
		if (!find_written(file, &place) ||
		    !read_physical(file, place.addr, (char *)to + at, len))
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

	while (status == ADDRXLAT_OK && step.remain > 1) {
		addrxlat_fulladdr_t slot = step.base;

		/* A table that was never written would read as one that maps nothing. */
		slot.addr += step.idx[step.remain - 1] * step.elemsz;
		if (file->layout.unwritten.nr && !find_written(file, &slot))
			return false;
		status = addrxlat_step(&step);
	}
	addrxlat_ctx_clear_err(file->walker);
	*entry = status == ADDRXLAT_OK ? step.raw.pte : 0;
	return status == ADDRXLAT_OK || status == ADDRXLAT_ERR_NOTPRESENT;
}

static int unreadable(const struct dump_file *file)
{
	return msg_fail(-EINVAL, "cannot read the dump %s%s: %s", file->memory.path,
			file->layout.incomplete ? ", for which makedumpfile ran out of room" : "",
			kdump_get_err(file->context));
}

static int check_release(const struct dump_file *file)
{
	const char *line = strstr(file->memory.vmcoreinfo, RELEASE_KEY), *release;

	release = line ? line + strlen(RELEASE_KEY) : NULL;
	if (!release || strverscmp(release, OLDEST_RELEASE) >= 0)
		return 0;
	return msg_fail(-EINVAL,
			"%s is from Linux %.*s, and so has no history: ktext needs " OLDEST_RELEASE
			" or later",
			file->memory.path, (int)strcspn(release, "\n"), release);
}

/* QEMU compresses an arm64 guest in blocks of 64 KiB, whatever the size of its pages. */
static kdump_status set_block_size(struct dump_file *file)
{
	kdump_num_t shift = 0;
	uint32_t size = file->layout.block_size;

	if (!size)
		return KDUMP_OK;
	if (kdump_get_number_attr(file->context, KDUMP_ATTR_PAGE_SHIFT, &shift) ||
	    kdump_set_number_attr(file->context, "addrxlat.force.page_shift", shift))
		return KDUMP_ERR_INVALID;
	return kdump_set_number_attr(file->context, KDUMP_ATTR_PAGE_SIZE, size);
}

/*
 * With pages of 64 KiB, an arm64 kernel lays out its top table for 52 bits even if the CPU has only
 * 48. libkdumpfile would go by the CPU.
 */
static kdump_status set_address_bits(struct dump_file *file)
{
	const char *info = file->memory.vmcoreinfo;

	if (!strstr(info, "\nPAGESIZE=65536\n") || !strstr(info, "\nNUMBER(VA_BITS)=52\n"))
		return KDUMP_OK;
	return kdump_set_number_attr(file->context, "addrxlat.force.virt_bits", 52);
}

/*
 * libkdumpfile takes the cleared entry of an unwritten page for damage, and gives up if it meets
 * one as it learns the kernel's layout. It can do without a page that is beyond the last.
 */
static kdump_status set_last_page(struct dump_file *file)
{
	const struct dump_layout *layout = &file->layout;

	if (!layout->block_size || !layout->unwritten.nr)
		return KDUMP_OK;
	return kdump_set_number_attr(file->context, "max_pfn",
				     layout->unwritten.items->first / layout->block_size);
}

static int start_reading(struct dump_file *file)
{
	const char *path = file->memory.path, *named;
	const struct arch *arch;
	kdump_addr_t text = 0;
	kdump_attr_t info;

	if (kdump_open_fd(file->context, file->fd) || set_last_page(file))
		return unreadable(file);
	if (kdump_get_attr(file->context, "linux.vmcoreinfo.raw", &info) || info.type != KDUMP_BLOB)
		return msg_fail(
			-EINVAL,
			"%s has no VMCOREINFO, so its kernel cannot be read: if it is from QEMU, give that '-device vmcoreinfo', and load qemu_fw_cfg in the guest",
			path);
	file->memory.vmcoreinfo =
		xcheck(strndup(kdump_blob_pin(info.val.blob), kdump_blob_size(info.val.blob)));
	kdump_blob_unpin(info.val.blob);
	if (check_release(file))
		return -EINVAL;
	arch = arch_of_vmcoreinfo(file->memory.vmcoreinfo);
	if (!arch)
		return msg_fail(-EINVAL,
				"the VMCOREINFO in %s is not that of a kernel for " ARCH_KNOWN,
				path);
	/* QEMU's compressed dumps name none. */
	if ((kdump_get_string_attr(file->context, KDUMP_ATTR_ARCH_NAME, &named) &&
	     kdump_set_string_attr(file->context, KDUMP_ATTR_ARCH_NAME, arch->dump_name)) ||
	    kdump_set_string_attr(file->context, KDUMP_ATTR_OSTYPE, "linux") ||
	    set_block_size(file) || set_address_bits(file) ||
	    kdump_get_addrxlat(file->context, &file->walker, &file->tables))
		return unreadable(file);
	guard_reads(file);
	file->tag_bits = arch->tag_bits;
	kdump_vmcoreinfo_symbol(file->context, "_stext", &text);
	file->memory.module_area = arch->module_area(text);
	return 0;
}

struct memory *memory_open(const char *path)
{
	struct dump_file *file;

	if (IS_STATIC)
		return msg_fail(NULL, LACKS("dumps"));
	file = xcalloc(1, sizeof(*file));
	file->memory = (struct memory){ read_memory, read_page_entry,
					strcmp(path, "-") != 0 ? path : "standard input",
					.limit = STRUCTURE_MAX };
	file->memory.why_absent =
		"it was filtered or damaged (a makedumpfile that is older than the kernel needs -d 23, not -d 31)";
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

	if (IS_STATIC)
		return;
	if (file->walker) {
		addrxlat_sys_decref(file->tables);
		addrxlat_ctx_decref(file->walker);
	}
	kdump_free(file->context);
	if (file->fd >= 0)
		close(file->fd);
	free((char *)memory->vmcoreinfo);
	free(file->layout.unwritten.items);
	free(file->read_error);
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
