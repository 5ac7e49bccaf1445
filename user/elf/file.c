// SPDX-License-Identifier: GPL-2.0
/*
 * Opens an ELF file, checks that its sections are sound, and finds its build ID and name. A
 * module that the kernel's build has compressed with xz, gzip or zstd is unpacked in memory
 * first.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define ZLIB_CONST
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/alloc.h"
#include "base/newfile.h"
#include "elf/file.h"

#define MIB (1UL << 20)

/*
 * A file may unpack to 64 MiB plus 100 times its size, and to 2 GiB at most. Modules shrink
 * about 5 to 20 times, so only a file that was made to fill memory meets this limit.
 */
#define LIMIT_BASE (64 * MIB)
#define LIMIT_RATIO 100
#define LIMIT_MAX (2048 * MIB)

/* The kernel's scripts/xz_wrap.sh asks for a dictionary of 128 MiB, which is also zstd's limit. */
#define XZ_MEMORY (129 * MIB)

/* These note why @file cannot be used, and give -1. */
#define refuse(file, ...) ((file)->problem = xasprintf(__VA_ARGS__), -1)
#define damaged(file, format, ...) \
	refuse(file, "%s is damaged: " format, (file)->path, ##__VA_ARGS__)

struct output {
	uint8_t *bytes;
	size_t used, room, limit;
	bool over_limit;
	bool no_memory, unsupported; /* why the library has failed, if not for damage */
};

/* The buffer grows with what really comes out, never by a size that the file claims. */
static bool make_room(struct output *out)
{
	if (out->used < out->room)
		return true;
	if (out->room == out->limit) {
		out->over_limit = true;
		return false;
	}
	out->room = MIN(out->room + out->room / 2 + MIB / 4, out->limit);
	out->bytes = xreallocarray(out->bytes, out->room, 1);
	return true;
}

static bool unpack_xz(const void *data, size_t size, struct output *out)
{
	lzma_stream stream = { .next_in = data, .avail_in = size };
	lzma_ret ret = lzma_stream_decoder(&stream, XZ_MEMORY, 0);

	while (ret == LZMA_OK && make_room(out)) {
		stream.next_out = out->bytes + out->used;
		stream.avail_out = out->room - out->used;
		ret = lzma_code(&stream, LZMA_FINISH);
		out->used = stream.total_out;
	}
	lzma_end(&stream);
	out->no_memory = ret == LZMA_MEM_ERROR;
	out->unsupported = ret == LZMA_MEMLIMIT_ERROR || ret == LZMA_OPTIONS_ERROR;
	return ret == LZMA_STREAM_END;
}

static bool unpack_gzip(const void *data, size_t size, struct output *out)
{
	z_stream stream = { .next_in = data, .avail_in = size };
	int ret = inflateInit2(&stream, MAX_WBITS + 16); /* 16: a gzip header */

	while (ret == Z_OK && make_room(out)) {
		stream.next_out = out->bytes + out->used;
		stream.avail_out = out->room - out->used;
		ret = inflate(&stream, Z_NO_FLUSH);
		out->used = stream.total_out;
	}
	inflateEnd(&stream);
	out->no_memory = ret == Z_MEM_ERROR;
	return ret == Z_STREAM_END;
}

static bool unpack_zstd(const void *data, size_t size, struct output *out)
{
	ZSTD_DStream *stream = xcheck(ZSTD_createDStream());
	ZSTD_inBuffer in = { data, size, 0 };
	bool whole = false;

	while (!whole && make_room(out)) {
		ZSTD_outBuffer buffer = { out->bytes, out->room, out->used };
		size_t wanted = ZSTD_decompressStream(stream, &buffer, &in);
		ZSTD_ErrorCode error = ZSTD_getErrorCode(wanted);

		out->used = buffer.pos;
		out->no_memory = error == ZSTD_error_memory_allocation;
		out->unsupported = error == ZSTD_error_frameParameter_windowTooLarge ||
				   error == ZSTD_error_dictionary_wrong;
		if (ZSTD_isError(wanted) || (wanted && in.pos == size && out->used < out->room))
			break;
		whole = !wanted;
	}
	ZSTD_freeDStream(stream);
	return whole;
}

static const struct format {
	const char *name;
	const char *magic;
	bool (*unpack)(const void *data, size_t size, struct output *out);
} formats[] = {
	{ "xz", "\3757zXZ", unpack_xz },
	{ "gzip", "\x1f\x8b", unpack_gzip },
	{ "zstd", "\x28\xb5\x2f\xfd", unpack_zstd },
};

const char *elf_section_name(Elf *elf, const Elf64_Shdr *header)
{
	const char *name = NULL;
	size_t names;

	if (!elf_getshdrstrndx(elf, &names))
		name = elf_strptr(elf, names, header->sh_name);
	return name ?: "";
}

Elf_Scn *elf_section_named(Elf *elf, const char *name, Elf64_Shdr *header)
{
	for (Elf_Scn *scn = elf_nextscn(elf, NULL); scn; scn = elf_nextscn(elf, scn)) {
		if (gelf_getshdr(scn, header) && !strcmp(elf_section_name(elf, header), name))
			return scn;
	}
	return NULL;
}

const void *elf_file_contents(const struct elf_file *file, const Elf64_Shdr *header)
{
	if (header->sh_type == SHT_NOBITS || header->sh_offset > file->size ||
	    header->sh_size > file->size - header->sh_offset)
		return NULL;
	return (const char *)file->data + header->sh_offset;
}

/* Sections that overlap would let a small file ask for any amount of memory and time. */
static int check_sections(struct elf_file *file)
{
	Elf_Scn *scn = NULL;
	size_t total = 0;

	if (!elf_nextscn(file->elf, NULL))
		return damaged(file, "its section headers are missing; was it cut short?");

	while ((scn = elf_nextscn(file->elf, scn))) {
		Elf64_Shdr header;

		if (!gelf_getshdr(scn, &header))
			return damaged(file, "%s", elf_errmsg(-1));
		if (header.sh_type == SHT_NOBITS || header.sh_type == SHT_NULL)
			continue;
		if (!elf_file_contents(file, &header))
			return damaged(file, "section %zu lies beyond its end", elf_ndxscn(scn));
		total += header.sh_size;
		if (total > file->size)
			return damaged(file, "its sections overlap");
	}
	return 0;
}

const char *elf_modinfo(const struct elf_file *file, const char *key, size_t *len)
{
	const char *info = NULL;
	Elf64_Shdr header;

	if (elf_section_named(file->elf, ".modinfo", &header))
		info = elf_file_contents(file, &header);
	for (size_t pos = 0, n; info && pos < header.sh_size; pos += n + 1) {
		n = strnlen(info + pos, header.sh_size - pos);
		if (n > strlen(key) && !strncmp(info + pos, key, strlen(key))) {
			*len = n - strlen(key);
			return info + pos + strlen(key);
		}
	}
	return NULL;
}

/* A file that holds only debug info has no .modinfo, so its file name is used instead. */
static char *module_name(const struct elf_file *file)
{
	size_t len;
	const char *name = elf_modinfo(file, "name=", &len);

	if (!name) {
		name = basename(file->path);
		len = strcspn(name, ".");
	}
	return xasprintf("%.*s", (int)(len < NAME_MAX ? len : NAME_MAX), name);
}

static void release_data(struct elf_file *file)
{
	if (file->mapped)
		munmap(file->data, file->size);
	else
		free(file->data);
}

/* Replaces the file's data with what this part of it unpacks to, if that is compressed. */
static int decompress(struct elf_file *file, size_t offset, size_t size)
{
	const char *data = (const char *)file->data + offset;
	const struct format *format = NULL;
	struct output output = {
		.limit = MIN(LIMIT_BASE + LIMIT_RATIO * file->size, LIMIT_MAX),
		.over_limit = file->size > LIMIT_MAX,
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		size_t len = strlen(formats[i].magic);

		if (size >= len && !memcmp(data, formats[i].magic, len))
			format = &formats[i];
	}
	if (!format && offset)
		return refuse(
			file,
			"%s is not compressed with gzip, xz or zstd: unpack it with the kernel's scripts/extract-vmlinux",
			file->path);
	if (!format)
		return 0;
	if (!output.over_limit && format->unpack(data, size, &output)) {
		release_data(file);
		file->data = output.bytes;
		file->size = output.used;
		file->mapped = false;
		return 0;
	}
	free(output.bytes);
	if (output.over_limit)
		return refuse(file,
			      "%s: unpacks to over %zu MiB; if it is sound, unpack it with %s",
			      file->path, output.limit / MIB, format->name);
	if (output.no_memory)
		return refuse(file, "out of memory for unpacking %s", file->path);
	if (output.unsupported)
		return refuse(
			file,
			"%s needs a larger %s dictionary or another filter than ktextctl has: unpack it first",
			file->path, format->name);
	return refuse(file, "%s: its %s data is damaged or cut short", file->path, format->name);
}

/* Leaves the file's architecture set if the kernel turns out to be no ELF file. */
static int unwrap(struct elf_file *file)
{
	struct span payload;

	if (!arch_of_boot_image(file->data, file->size, &payload))
		return 0;
	if (payload.first <= payload.last) {
		if (payload.last >= file->size)
			return damaged(file, "it is cut short");
		if (decompress(file, payload.first, payload.last - payload.first + 1))
			return -1;
	}
	file->arch = arch_of_boot_image(file->data, file->size, &payload);
	return 0;
}

static int parse(struct elf_file *file)
{
	const Elf64_Ehdr *header;
	struct span payload;
	const void *id;
	ssize_t id_size;

	if (file->size < SELFMAG || memcmp(file->data, ELFMAG, SELFMAG) != 0) {
		file->is_boot_image = arch_of_boot_image(file->data, file->size, &payload);
		if (file->is_boot_image)
			return refuse(file, "%s is a boot image: name the vmlinux it was made from",
				      file->path);
		return refuse(file, "%s is no ELF file: name a vmlinux or a .ko", file->path);
	}
	if (file->size < sizeof(*header))
		return damaged(file, "it is cut short");
	header = file->data;
	file->arch = arch_of_elf(header->e_machine);
	if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
	    !file->arch)
		return refuse(file, "%s is not for 64-bit, little-endian " ARCH_KNOWN, file->path);
	if (header->e_type != ET_REL && header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return refuse(file, "%s is neither a vmlinux nor a module", file->path);
	file->relocatable = header->e_type == ET_REL;

	elf_version(EV_CURRENT);
	file->elf = elf_memory(file->data, file->size);
	if (!file->elf)
		return damaged(file, "%s", elf_errmsg(-1));
	if (check_sections(file))
		return -1;
	id_size = dwelf_elf_gnu_build_id(file->elf, &id);
	for (ssize_t i = 0; i < id_size && i < BUILD_ID_MAX; i++)
		snprintf(file->build_id + 2 * i, 3, "%02x", ((const uint8_t *)id)[i]);
	if (file->relocatable)
		file->module = module_name(file);
	return 0;
}

static int map_file(struct elf_file *file)
{
	int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat st;
	void *data;
	int err = 0;

	if (fd < 0)
		return refuse(file, "cannot open %s: %m", file->path);
	if (fstat(fd, &st) || !S_ISREG(st.st_mode)) {
		err = refuse(file, "%s is not a regular file: name a vmlinux or a .ko", file->path);
	} else if (!st.st_size) {
		err = refuse(file, "%s is empty", file->path);
	} else {
		/* libelf takes its memory to be writable. */
		data = mmap(NULL, st.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
			    fd, 0);
		if (data == MAP_FAILED)
			err = refuse(file, "cannot read %s: %m", file->path);
		else
			*file = (struct elf_file){ file->path, .data = data, st.st_size, true };
	}
	close(fd);
	return err;
}

static void unpack_and_parse(struct elf_file *file, bool any)
{
	if (!decompress(file, 0, file->size) && !(any && unwrap(file)) && !file->arch)
		parse(file);
}

struct elf_file *elf_file_read(const char *path, bool any)
{
	struct elf_file *file = xcalloc(1, sizeof(*file));

	file->path = xstrdup(path);
	if (!map_file(file))
		unpack_and_parse(file, any);
	return file;
}

struct elf_file *elf_file_require(struct elf_file *file)
{
	if (!file->problem)
		return file;
	msg_error("%s", file->problem);
	elf_file_close(file);
	return NULL;
}

struct elf_file *elf_file_from_buffer(const char *name, const void *data, size_t size, bool any)
{
	struct elf_file *file = xmalloc(sizeof(*file));

	*file = (struct elf_file){ xstrdup(name), .data = xmemdup(data, size), size };
	unpack_and_parse(file, any);
	return elf_file_require(file);
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	release_data(file);
	free(file->problem);
	free(file->module);
	free(file->path);
	free(file);
}

int elf_file_reopen(const struct elf_file *file)
{
	int fd = file->mapped ? open(file->path, O_RDONLY | O_CLOEXEC) :
				memfd_create("elf", MFD_CLOEXEC);

	if (fd < 0)
		return msg_fail(-1, "cannot open %s again: %m", file->path);
	if (!file->mapped &&
	    (write_all(fd, file->data, file->size) < file->size || lseek(fd, 0, SEEK_SET))) {
		msg_error("cannot unpack %s: %m", file->path);
		close(fd);
		return -1;
	}
	return fd;
}

uint64_t elf_file_text_address(const struct elf_file *file)
{
	uint64_t addr = UINT64_MAX;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const Elf64_Shdr *header = elf64_getshdr(section);

		if (header && (header->sh_flags & SHF_ALLOC) && (header->sh_flags & SHF_EXECINSTR))
			addr = MIN(addr, header->sh_addr);
	}
	return addr;
}
