// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/bisect.h"
#include "base/message.h"
#include "check/sparse_text.h"
#include "replay/timeline.h"

/* Some ten times the text of a distribution's kernel with its largest modules. */
#define MAX_PAGES ((512U << 20) / SPARSE_TEXT_PAGE)

static uint64_t page_of(uint64_t addr)
{
	return addr & ~(uint64_t)(SPARSE_TEXT_PAGE - 1);
}

/* Where the page that holds @addr is, or belongs. */
static size_t find_slot(const struct sparse_text *sparse_text, uint64_t addr)
{
	return bisect(i, sparse_text->nr_pages, sparse_text->pages[i]->addr < page_of(addr));
}

/* Gaps reach a page when it is next used, so that each costs nothing. */
static struct sparse_text_page *catch_up(const struct sparse_text *sparse_text,
					 struct sparse_text_page *page)
{
	if (page->gaps == sparse_text->gaps)
		return page;
	for (size_t i = 0; i < SPARSE_TEXT_PAGE; i++)
		if (page->state[i] == SPARSE_TEXT_CURRENT)
			page->state[i] = SPARSE_TEXT_STALE;
	page->gaps = sparse_text->gaps;
	return page;
}

struct sparse_text_page *sparse_text_find(struct sparse_text *sparse_text, uint64_t addr)
{
	size_t slot = find_slot(sparse_text, addr);

	if (slot == sparse_text->nr_pages || sparse_text->pages[slot]->addr != page_of(addr))
		return NULL;
	return catch_up(sparse_text, sparse_text->pages[slot]);
}

static struct sparse_text_page *add_page(struct sparse_text *sparse_text, uint64_t addr)
{
	size_t slot = find_slot(sparse_text, addr);
	struct sparse_text_page *page;

	if (sparse_text->nr_pages == MAX_PAGES)
		return NULL;
	page = xcalloc(1, sizeof(*page));
	page->addr = page_of(addr);
	page->gaps = sparse_text->gaps;

	sparse_text->pages = xgrow(sparse_text->pages, &sparse_text->room,
				   sparse_text->nr_pages + 1, sizeof(void *));
	memmove(sparse_text->pages + slot + 1, sparse_text->pages + slot,
		(sparse_text->nr_pages++ - slot) * sizeof(void *));
	sparse_text->pages[slot] = page;
	return page;
}

int sparse_text_write(struct sparse_text *sparse_text, uint64_t addr, const uint8_t *bytes,
		      size_t size)
{
	for (size_t done = 0, n; done < size; done += n) {
		uint64_t at = addr + done;
		struct sparse_text_page *page = sparse_text_find(sparse_text, at) ?:
							add_page(sparse_text, at);

		if (!page)
			return msg_fail(-EFBIG, "cannot verify more than 512 MiB of text");
		n = MIN(size - done, SPARSE_TEXT_PAGE - at % SPARSE_TEXT_PAGE);
		memcpy(page->bytes + at % SPARSE_TEXT_PAGE, bytes + done, n);
		memset(page->state + at % SPARSE_TEXT_PAGE, SPARSE_TEXT_CURRENT, n);
	}
	return 0;
}

void sparse_text_fill(struct sparse_text *sparse_text, struct span addr, uint8_t value,
		      enum sparse_text_state state)
{
	for (size_t slot = find_slot(sparse_text, addr.first); slot < sparse_text->nr_pages;
	     slot++) {
		struct sparse_text_page *page = sparse_text->pages[slot];
		struct span part = addr;

		if (!span_clip(&part, page->addr, SPARSE_TEXT_PAGE))
			break;
		catch_up(sparse_text, page);
		memset(page->bytes + part.first % SPARSE_TEXT_PAGE, value,
		       part.last - part.first + 1);
		memset(page->state + part.first % SPARSE_TEXT_PAGE, state,
		       part.last - part.first + 1);
	}
}

void sparse_text_gap(struct sparse_text *sparse_text)
{
	sparse_text->gaps++;
}

void sparse_text_free(struct sparse_text *sparse_text)
{
	while (sparse_text->nr_pages)
		free(sparse_text->pages[--sparse_text->nr_pages]);
	free(sparse_text->pages);
	*sparse_text = (struct sparse_text){};
}
