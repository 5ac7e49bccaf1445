// SPDX-License-Identifier: GPL-2.0
/* Kernel text for shell tests, from /proc/kcore, /proc/kallsyms and the page tables. */
#include <err.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/kallsyms.h"
#include "lib/kcore.h"

static uint64_t parse_address(char *text)
{
	const char *name = strsep(&text, "+");
	uint64_t addr = strncmp(name, "0x", 2) ? kallsyms_address(name) : strtoull(name, NULL, 16);

	if (!addr)
		errx(1, "/proc/kallsyms has no address for %s", name);
	return addr + (text ? strtoull(text, NULL, 0) : 0);
}

static void print_bytes(uint64_t addr, size_t size, bool hex)
{
	uint8_t *bytes = malloc(size);
	int error;

	if (!bytes)
		err(1, "%zu bytes", size);
	error = kcore_read(addr, bytes, size);
	if (error)
		errx(1, "/proc/kcore at %#lx: %s", addr, strerror(-error));
	if (hex) {
		for (size_t i = 0; i < size; i++)
			printf("%02x", bytes[i]);
		putchar('\n');
	} else {
		fwrite(bytes, 1, size, stdout);
	}
	free(bytes);
}

static void save_range(const char *dir, const struct text_range *range)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%#lx", dir, range->addr);
	file = fopen(path, "we");
	if (!file || !fwrite(range->bytes, range->size, 1, file) || fclose(file))
		err(1, "%s", path);
}

static void print_pages(const char *dir)
{
	struct text text;
	int error = dir ? text_copy(&text) : text_list(&text);

	if (error)
		errx(1, "executable pages (is ktext_pages loaded?): %s", strerror(-error));
	for (size_t i = 0; i < text.count; i++) {
		printf("%#lx %zu\n", text.ranges[i].addr, text.ranges[i].size);
		if (dir)
			save_range(dir, &text.ranges[i]);
	}
	text_free(&text);
}

int main(int argc, char **argv)
{
	if (argc > 2 && !strcmp(argv[1], "sym")) {
		for (int i = 2; i < argc; i++)
			printf("%#lx\n", parse_address(argv[i]));
	} else if (argc == 4 && (!strcmp(argv[1], "read") || !strcmp(argv[1], "hex"))) {
		print_bytes(parse_address(argv[2]), strtoul(argv[3], NULL, 0), *argv[1] == 'h');
	} else if (argc == 2 && !strcmp(argv[1], "pages")) {
		print_pages(NULL);
	} else if (argc == 3 && !strcmp(argv[1], "dump")) {
		print_pages(argv[2]);
	} else {
		errx(2,
		     "usage: kcore sym NAME... | read|hex ADDR|NAME[+OFF] LEN | pages | dump DIR");
	}
	if (fclose(stdout))
		err(1, "standard output");
	return 0;
}
