// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "kcore.h"

static int read_all(int fd, void *buffer, size_t size, off_t offset)
{
	while (size) {
		ssize_t got = pread(fd, buffer, size, offset);

		if (got <= 0)
			return got ? -errno : -EIO;
		buffer += got;
		offset += got;
		size -= got;
	}
	return 0;
}

static int read_segment(int fd, uint64_t addr, void *bytes, size_t size)
{
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	int err = read_all(fd, &header, sizeof(header), 0);

	for (int i = 0; !err && i < header.e_phnum; i++) {
		err = read_all(fd, &segment, sizeof(segment), header.e_phoff + i * sizeof(segment));
		if (!err && segment.p_type == PT_LOAD && addr >= segment.p_vaddr &&
		    addr - segment.p_vaddr + size <= segment.p_filesz)
			return read_all(fd, bytes, size, segment.p_offset + addr - segment.p_vaddr);
	}
	return err ?: -EFAULT;
}

int kcore_read(uint64_t addr, void *bytes, size_t size)
{
	int fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	int err;

	if (fd < 0)
		return -errno;
	err = read_segment(fd, addr, bytes, size);
	close(fd);
	/* It has no segment for arm64's fixmap. */
	fd = err == -EFAULT ? open("/sys/kernel/debug/ktext_pages_memory", O_RDONLY | O_CLOEXEC) :
			      -1;
	if (fd >= 0) {
		err = read_all(fd, bytes, size, (off_t)(addr & INT64_MAX));
		close(fd);
	}
	return err;
}

int text_list(struct text *text)
{
	FILE *file = fopen("/sys/kernel/debug/ktext_pages", "re");
	struct text_range range = {}, *grown;
	int err = 0;

	*text = (struct text){};
	if (!file)
		return -errno;
	while (fscanf(file, "%lx %zu", &range.addr, &range.size) == 2) {
		grown = reallocarray(text->ranges, text->count + 1, sizeof(range));
		if (!grown) {
			err = -ENOMEM;
			break;
		}
		text->ranges = grown;
		text->ranges[text->count++] = range;
	}
	fclose(file);
	return err;
}

int text_copy(struct text *text)
{
	int err = text_list(text);

	for (size_t i = 0; !err && i < text->count; i++) {
		struct text_range *range = &text->ranges[i];

		range->bytes = malloc(range->size);
		err = range->bytes ? kcore_read(range->addr, range->bytes, range->size) : -ENOMEM;
	}
	return err;
}

uint8_t *text_at(const struct text *text, uint64_t addr, size_t size)
{
	for (size_t i = 0; i < text->count; i++) {
		const struct text_range *range = &text->ranges[i];

		if (addr >= range->addr && addr - range->addr + size <= range->size)
			return range->bytes + (addr - range->addr);
	}
	return NULL;
}

void text_free(struct text *text)
{
	for (size_t i = 0; i < text->count; i++)
		free(text->ranges[i].bytes);
	free(text->ranges);
	*text = (struct text){};
}
