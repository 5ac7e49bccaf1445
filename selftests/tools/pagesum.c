// SPDX-License-Identifier: GPL-2.0
/*
 * Holds a replay against every executable page, as the page tables list them and
 * /proc/kcore shows them. Only checksums leave the guest, since it is slow.
 *
 *   pagesum save                   prints the time and the checksums of now
 *   pagesum check RECORDING        reads those, and prints each page that differs,
 *                                  and each region that outlives its pages
 */
#include <err.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "lib/client.h"
#include "lib/kcore.h"

#define PAGE 4096
/* On x86-64, ktext_pages lists only what lies above this, and so not the real-mode trampoline. */
#define X86_TEXT 0xffffffff80000000

/* Each step is a bijection of the sum, so that no single word can change unnoticed. */
static uint64_t checksum(const uint64_t *page)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < PAGE / sizeof(*page); i++) {
		sum = (sum ^ page[i]) * 0x9e3779b97f4a7c15;
		sum ^= sum >> 32;
	}
	return sum;
}

static bool same_ranges(const struct text *a, const struct text *b)
{
	for (size_t i = 0; i < a->count && i < b->count; i++)
		if (a->ranges[i].addr != b->ranges[i].addr ||
		    a->ranges[i].size != b->ranges[i].size)
			return false;
	return a->count == b->count;
}

/* Workers patch and free on their own, so the copy counts only if none did meanwhile. */
static bool copy_at_rest(struct client *client, struct text *text, struct timespec *time)
{
	uint64_t head = client_status_value(client, KTEXT_A_HEAD);
	struct text after;
	int error;
	bool still;

	/* A read that comes after a record waits for its write. */
	client_text(client, X86_TEXT, 1);
	error = text_copy(text);
	clock_gettime(CLOCK_MONOTONIC, time);
	if (text_list(&after))
		errx(2, "cannot list executable pages: is ktext_pages loaded?");
	still = head == client_status_value(client, KTEXT_A_HEAD);
	if (error && still)
		errx(2, "/proc/kcore: %s", strerror(-error));

	still = still && same_ranges(text, &after);
	text_free(&after);
	if (!still && !error)
		text_free(text);
	return still;
}

static int save(void)
{
	struct timespec time;
	struct client client;
	struct text text;

	if (client_open(&client))
		errx(2, "ktext is not loaded");
	for (int tries = 0; !copy_at_rest(&client, &text, &time); tries++)
		if (tries == 100)
			errx(2, "the text never comes to rest");

	printf("%ld.%09ld\n", time.tv_sec, time.tv_nsec);
	for (const struct text_range *r = text.ranges; r < text.ranges + text.count; r++) {
		printf("%" PRIx64 " %zx\n", r->addr, r->size);
		for (size_t at = 0; at < r->size; at += PAGE)
			printf("%" PRIx64 "\n", checksum((const void *)(r->bytes + at)));
	}
	return fflush(stdout) ? 2 : 0;
}

static bool read_line(char line[64])
{
	if (!fgets(line, 64, stdin))
		return false;
	line[strcspn(line, "\n")] = '\0';
	return true;
}

/* Returns how many pages differ or are missing. */
static size_t check_range(const char *time, uint64_t addr, size_t size)
{
	uint64_t page[PAGE / sizeof(uint64_t)];
	char command[256], line[64];
	size_t bad = 0;
	FILE *replay;

	snprintf(command, sizeof(command),
		 "ktextctl dis -i \"$RECORDING\" --raw --at %s --len %zu %#" PRIx64, time, size,
		 addr);
	replay = popen(command, "r"); /* NOLINT(cert-env33-c): the product is under test */
	if (!replay)
		err(2, "popen");
	for (size_t at = 0; at < size; at += PAGE) {
		bool replayed = fread(page, PAGE, 1, replay);

		if (!read_line(line))
			errx(2, "the checksums are cut short");
		if ((!replayed || checksum(page) != strtoull(line, NULL, 16)) && bad++ < 8)
			printf("page %#" PRIx64 " at %s %s\n", addr + at, time,
			       replayed ? "differs" : "was not replayed");
	}
	return bad + (pclose(replay) != 0);
}

static bool is_executable(const struct text *text, uint64_t addr, size_t size)
{
	for (const struct text_range *r = text->ranges; r < text->ranges + text->count; r++)
		if (addr >= r->addr && addr - r->addr + size <= r->size)
			return true;
	return false;
}

/* Returns how many regions the recording keeps alive although their pages have gone. */
static size_t check_deaths(const char *time, const struct text *text)
{
	size_t regions = 0, bad = 0, size;
	char command[256];
	uint64_t addr;
	FILE *list;

	snprintf(command, sizeof(command), "ktextctl regions -i \"$RECORDING\" --at %s", time);
	list = popen(command, "r"); /* NOLINT(cert-env33-c): the product is under test */
	if (!list)
		err(2, "popen");
	/* Each turn passes over the rest of a line, and the first line is the heading. */
	for (; fscanf(list, "%*[^\n] %" SCNx64 " %zu", &addr, &size) == 2; regions++)
		if ((addr >= X86_TEXT || text->ranges->addr < X86_TEXT) &&
		    !is_executable(text, addr, size) && bad++ < 8)
			printf("region %#" PRIx64 " at %s has gone from memory\n", addr, time);
	if (!regions || !feof(list))
		errx(2, "cannot read the list of regions");
	return bad + (pclose(list) != 0);
}

static int check(const char *recording)
{
	size_t pages = 0, bad = 0;
	char time[64], line[64];
	struct text text = {};

	setenv("RECORDING", recording, 1);
	if (!read_line(time))
		errx(2, "there are no checksums");
	while (read_line(line)) {
		char *rest;
		uint64_t addr = strtoull(line, &rest, 16);
		size_t size = strtoull(rest, NULL, 16);

		bad += check_range(time, addr, size);
		pages += size / PAGE;
		text.ranges = reallocarray(text.ranges, text.count + 1, sizeof(*text.ranges));
		if (!text.ranges)
			err(2, "reallocarray");
		text.ranges[text.count++] = (struct text_range){ addr, size };
	}
	bad += check_deaths(time, &text);
	text_free(&text);
	return bad || !pages;
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "save"))
		return save();
	if (argc == 3 && !strcmp(argv[1], "check"))
		return check(argv[2]);
	errx(2, "usage: pagesum save | pagesum check RECORDING");
}
