// SPDX-License-Identifier: GPL-2.0
/* Opens an ELF file, checks that its sections are sound, and finds its build ID and name. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <gelf.h>

#include "base/alloc.h"
#include "elf/decompress.h"
#include "elf/file.h"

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

static void read_build_id(struct elf_file *file, Elf_Data *notes)
{
	const uint8_t *bytes = notes->d_buf;
	size_t next = 0, name, desc;
	GElf_Nhdr note;

	while ((next = gelf_getnote(notes, next, &note, &name, &desc))) {
		if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof(ELF_NOTE_GNU) ||
		    memcmp(bytes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) != 0)
			continue;
		for (size_t i = 0; i < note.n_descsz && i < BUILD_ID_MAX; i++)
			snprintf(file->build_id + 2 * i, 3, "%02x", bytes[desc + i]);
		return;
	}
}

/* Sections that overlap would let a small file ask for any amount of memory and time. */
static int check_sections(struct elf_file *file)
{
	Elf_Scn *scn = NULL;
	size_t total = 0;

	if (!elf_nextscn(file->elf, NULL))
		return elf_damaged(file, "its section headers are missing; was it cut short?");

	while ((scn = elf_nextscn(file->elf, scn))) {
		Elf64_Shdr header;
		Elf_Data *notes;

		if (!gelf_getshdr(scn, &header))
			return elf_damaged(file, "%s", elf_errmsg(-1));
		if (header.sh_type == SHT_NOBITS || header.sh_type == SHT_NULL)
			continue;
		if (!elf_file_contents(file, &header))
			return elf_damaged(file, "section %zu lies beyond its end",
					   elf_ndxscn(scn));
		total += header.sh_size;
		if (total > file->size)
			return elf_damaged(file, "its sections overlap");

		notes = header.sh_type == SHT_NOTE ? elf_getdata(scn, NULL) : NULL;
		if (notes && notes->d_buf && !file->build_id[0])
			read_build_id(file, notes);
	}
	return 0;
}

/* A file that holds only debug info has no .modinfo, so its file name is used instead. */
static char *module_name(const struct elf_file *file)
{
	const char *name = basename(file->path);
	size_t len = strcspn(name, ".");
	const char *info = NULL;
	Elf64_Shdr header;

	if (elf_section_named(file->elf, ".modinfo", &header))
		info = elf_file_contents(file, &header);
	for (size_t pos = 0, n; info && pos < header.sh_size; pos += n + 1) {
		n = strnlen(info + pos, header.sh_size - pos);
		if (n > strlen("name=") && !strncmp(info + pos, "name=", strlen("name="))) {
			name = info + pos + strlen("name=");
			len = n - strlen("name=");
			break;
		}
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

static int parse(struct elf_file *file)
{
	const Elf64_Ehdr *header;
	size_t size;
	void *data;
	int ret;

	ret = decompress(file->path, file->data, file->size, &data, &size);
	if (ret < 0)
		return -1;
	if (ret) {
		release_data(file);
		file->data = data;
		file->size = size;
		file->mapped = false;
	}

	if (file->size < SELFMAG || memcmp(file->data, ELFMAG, SELFMAG) != 0) {
		if (arch_of_boot_image(file->data, file->size))
			return msg_fail(-1, "%s is a boot image: name the vmlinux it was made from",
					file->path);
		return msg_fail(-1, "%s is no ELF file: name a vmlinux or a .ko", file->path);
	}
	if (file->size < sizeof(*header))
		return elf_damaged(file, "it is cut short");
	header = file->data;
	file->arch = arch_of_elf(header->e_machine);
	if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
	    !file->arch)
		return msg_fail(-1, "%s is not for " ARCH_KNOWN, file->path);
	if (header->e_type != ET_REL && header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return msg_fail(-1, "%s is neither a vmlinux nor a module", file->path);
	file->relocatable = header->e_type == ET_REL;

	elf_version(EV_CURRENT);
	file->elf = elf_memory(file->data, file->size);
	if (!file->elf)
		return elf_damaged(file, "%s", elf_errmsg(-1));
	if (check_sections(file))
		return -1;
	if (file->relocatable)
		file->module = module_name(file);
	return 0;
}

static struct elf_file *adopt(const char *path, void *data, size_t size, bool mapped)
{
	struct elf_file *file = xmalloc(sizeof(*file));

	*file = (struct elf_file){
		.path = xstrdup(path),
		.data = data,
		.size = size,
		.mapped = mapped,
	};
	if (!parse(file))
		return file;
	elf_file_close(file);
	return NULL;
}

struct elf_file *elf_file_from_buffer(const char *name, const void *data, size_t size)
{
	return adopt(name, size ? xmemdup(data, size) : NULL, size, false);
}

struct elf_file *elf_file_open(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	void *data = MAP_FAILED;
	struct stat st;

	if (fd < 0)
		return msg_fail(NULL, "cannot open %s: %m", path);
	if (fstat(fd, &st) || !S_ISREG(st.st_mode)) {
		msg_error("%s is not a regular file: name a vmlinux or a .ko", path);
	} else if (!st.st_size) {
		msg_error("%s is empty", path);
	} else {
		/* libelf takes its memory to be writable. */
		data = mmap(NULL, st.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
			    fd, 0);
		if (data == MAP_FAILED)
			msg_error("cannot read %s: %m", path);
	}
	close(fd);
	return data == MAP_FAILED ? NULL : adopt(path, data, st.st_size, true);
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	release_data(file);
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
	for (size_t done = 0; !file->mapped && done < file->size;) {
		ssize_t n = pwrite(fd, (char *)file->data + done, file->size - done, (off_t)done);

		if (n <= 0) {
			msg_error("cannot unpack %s: %m", file->path);
			close(fd);
			return -1;
		}
		done += n;
	}
	return fd;
}
