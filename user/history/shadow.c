// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "alloc.h"
#include "bisect.h"
#include "history/shadow.h"
#include "history/timeline.h"
#include "message.h"

/* Some ten times the text of a distribution's kernel with its largest modules. */
#define MAX_PAGES ((512U << 20) / SHADOW_PAGE)

static uint64_t page_of(uint64_t addr)
{
	return addr & ~(uint64_t)(SHADOW_PAGE - 1);
}

/* Where the page that holds @addr is, or belongs. */
static size_t find_slot(const struct shadow *shadow, uint64_t addr)
{
	return bisect(i, shadow->nr_pages, shadow->pages[i]->addr < page_of(addr));
}

/* Gaps reach a page when it is next used, so that each costs nothing. */
static struct shadow_page *catch_up(const struct shadow *shadow, struct shadow_page *page)
{
	if (page->gaps == shadow->gaps)
		return page;
	for (size_t i = 0; i < SHADOW_PAGE; i++)
		if (page->state[i] == SHADOW_CURRENT)
			page->state[i] = SHADOW_STALE;
	page->gaps = shadow->gaps;
	return page;
}

struct shadow_page *shadow_find(struct shadow *shadow, uint64_t addr)
{
	size_t slot = find_slot(shadow, addr);

	if (slot == shadow->nr_pages || shadow->pages[slot]->addr != page_of(addr))
		return NULL;
	return catch_up(shadow, shadow->pages[slot]);
}

static struct shadow_page *add_page(struct shadow *shadow, uint64_t addr)
{
	size_t slot = find_slot(shadow, addr);
	struct shadow_page *page;

	if (shadow->nr_pages == MAX_PAGES)
		return NULL;
	page = xcalloc(1, sizeof(*page));
	page->addr = page_of(addr);
	page->gaps = shadow->gaps;

	shadow->pages = xgrow(shadow->pages, &shadow->room, shadow->nr_pages + 1, sizeof(void *));
	memmove(shadow->pages + slot + 1, shadow->pages + slot,
		(shadow->nr_pages++ - slot) * sizeof(void *));
	shadow->pages[slot] = page;
	return page;
}

int shadow_write(struct shadow *shadow, uint64_t addr, const uint8_t *bytes, size_t size)
{
	for (size_t done = 0, n; done < size; done += n) {
		uint64_t at = addr + done;
		struct shadow_page *page = shadow_find(shadow, at) ?: add_page(shadow, at);

		if (!page)
			return msg_fail(-EFBIG, "cannot verify more than 512 MiB of text");
		n = MIN(size - done, SHADOW_PAGE - at % SHADOW_PAGE);
		memcpy(page->bytes + at % SHADOW_PAGE, bytes + done, n);
		memset(page->state + at % SHADOW_PAGE, SHADOW_CURRENT, n);
	}
	return 0;
}

void shadow_fill(struct shadow *shadow, struct span addr, uint8_t value, enum shadow_state state)
{
	for (size_t slot = find_slot(shadow, addr.first); slot < shadow->nr_pages; slot++) {
		struct shadow_page *page = shadow->pages[slot];
		struct span part = addr;

		if (!span_clip(&part, page->addr, SHADOW_PAGE))
			break;
		catch_up(shadow, page);
		memset(page->bytes + part.first % SHADOW_PAGE, value, part.last - part.first + 1);
		memset(page->state + part.first % SHADOW_PAGE, state, part.last - part.first + 1);
	}
}

void shadow_gap(struct shadow *shadow)
{
	shadow->gaps++;
}

void shadow_free(struct shadow *shadow)
{
	while (shadow->nr_pages)
		free(shadow->pages[--shadow->nr_pages]);
	free(shadow->pages);
	*shadow = (struct shadow){};
}
