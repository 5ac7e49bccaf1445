/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel as it stood at any position of a history, live or recorded.
 *
 * Errors are as in store.h: whoever fails has printed why.
 */
#ifndef KTEXT_REPLAY_REPLAY_H
#define KTEXT_REPLAY_REPLAY_H

#include "base/when.h"
#include "capture/live.h"
#include "model/event.h"
#include "symbols/location.h"

enum byte_state {
	BYTE_ABSENT, /* no executable memory was there */
	BYTE_UNKNOWN, /* a gap or a lost image hides it */
	BYTE_KNOWN,
};

/* A stretch of text at one position, and how much of it is known. */
struct excerpt {
	uint64_t addr;
	size_t size;
	uint8_t *bytes; /* 0 unless known */
	uint8_t *state; /* enum byte_state */
	/*
	 * The operation whose change last wrote each byte: 0 if none did since
	 * its pages appeared or the history began, UNKNOWN if a gap hides it.
	 * NULL unless asked for, as it costs a read of all earlier changes there.
	 */
	uint64_t *writer;
	/* A hint that the bytes are about to be written, which is then the nearest sight of them. */
	bool soon_written;
	/*
	 * A position lasts until the next record, and its snapshots differ if a write went unseen
	 * meanwhile. The last one counts, unless this is set: then the last by this time, or the first.
	 */
	uint64_t ns;
};

/* All bytes start out absent. A range that would wrap round is cut short. */
void excerpt_init(struct excerpt *text, uint64_t addr, size_t size, bool writers);
void excerpt_free(struct excerpt *text);

/* How many bytes from @offset on, @size at most, are known. */
size_t text_known(const struct excerpt *text, size_t offset, size_t size);

struct replay {
	struct store *store;
	struct addrmap *map; /* owners and names; it reads tables when they are first needed */
	/* The rest is as of the last update. */
	uint64_t start; /* the first position, after any gap that the history begins with */
	uint64_t end;
	struct gap *gaps; /* those that hide changes */
	size_t nr_gaps;
	bool *listed; /* for each stretch between gaps, whether all regions were listed in it */
	struct gap *filter_gaps; /* those that hide only filters; they lie apart from each other */
	size_t nr_filter_gaps;
	uint64_t first_missed; /* from here on, the module may have had no room for some region */
	/* In a live history: the regions whose birth or death is of an operation that it still has. */
	const struct region **recent;
	size_t nr_recent;
	bool whole; /* the map has all inner regions */
	bool told_of_later_copy; /* moment_text() says that only once */
	/* These are attached.c's. Each item of the second is one allocation. */
	struct attachment_set attached, inlines;
	uint64_t inlines_end; /* the position up to which those were sought */
};

/*
 * Takes over @store, which is NULL if opening it has failed. Fails on an unknown architecture. The
 * map may lack inner regions outside @window until they are wanted, as finding a moment does.
 */
struct replay *replay_open(struct store *store, struct window window);
int replay_want(struct replay *replay, struct window window);
void replay_close(struct replay *replay);

/* Takes in what a live store has gained since. Only regions stay valid in the map. */
int replay_update(struct replay *replay);
/* store_fetch_text() and replay_update(): a live history has no text until then. */
int replay_fetch(struct replay *replay, uint64_t addr, uint64_t size);
/* store_forget(), for the map too. No region that the map has lent stays valid. */
int replay_forget(struct replay *replay, uint64_t seq);

/* How many gaps are over by @seq, which is also the number of its stretch. */
size_t replay_gaps_before(const struct replay *replay, uint64_t seq);
/* The gaps that hide records between two positions, given in either order. */
const struct gap *replay_gaps(const struct replay *replay, uint64_t a, uint64_t b, size_t *nr);
bool replay_gap_between(const struct replay *replay, uint64_t a, uint64_t b);
/* Whether both the record before @seq and the one after are in one gap. */
bool replay_inside_gap(const struct replay *replay, uint64_t seq);

/*
 * The gaps of filters that touch the positions from @a to @b, given in either order. The position
 * before a gap counts, since it lasts for some of the gap's time.
 */
const struct gap *replay_filter_gaps(const struct replay *replay, uint64_t a, uint64_t b,
				     size_t *nr);
bool replay_lacks_filters(const struct replay *replay, uint64_t a, uint64_t b);
/* The parts of @addr where a filter could be at @seq, unknown to the history. Free the items. */
struct span_set replay_room_for_filters(const struct replay *replay, struct span addr,
					uint64_t seq);

/* As region_birth(), with the gaps that can hide that of @region. */
uint64_t replay_birth(const struct replay *replay, const struct region *region);
/* If so, its time of death is only the latest that it can have been. */
bool region_died_in_gap(const struct replay *replay, const struct region *region);
/* The time of its death. For a filter that vanished, it is the last at which that surely lived. */
uint64_t replay_end_of(const struct replay *replay, const struct region *region);

/* What some records have done to one byte. Its @op, which wrote it last, is 0 if none did. */
struct byte_history {
	uint64_t addr, op;
	uint8_t first, last; /* as the first change found it, and as the last one left it */
};

/* Fills in @bytes, of which only the rising addresses are set, from the records @seq. */
int replay_byte_histories(struct replay *replay, struct span seq, struct byte_history *bytes,
			  size_t nr);

/* Fills in @text, which excerpt_init() has prepared, as it stood at @seq. */
int replay_text(struct replay *replay, uint64_t seq, struct excerpt *text);
/* Calls replay_fetch() for the addresses of @text, and then replay_text(). */
int replay_fetch_text(struct replay *replay, uint64_t seq, struct excerpt *text);

/*
 * replay_text() for an answer about one moment. A byte is unknown if the copies before and after
 * that moment show that an unseen write has changed it. Says so, and also if there is no copy from
 * before it.
 */
int moment_text(struct replay *replay, const struct moment *moment, struct excerpt *text);

#define NO_SUCH_OP \
	"this history has no operation %" PRIu64 " ('ktextctl query' lists those that it has)"

/* Fails, and says so, if @when names an operation that the history lacks. */
int moment_find(struct replay *replay, const struct when *when, struct moment *moment);

/* The same, but a time outside the history is an error too. */
int moment_find_within(struct replay *replay, const struct when *when, struct moment *moment);

/* The first and the last moment that a blurred one may be, or twice itself. */
int moment_ends(struct replay *replay, const struct moment *moment, struct moment ends[2]);

/* The region that holds all of @addr at @seq, if that is an inner one: see struct store_filter. */
const struct region *replay_inner_owner(struct replay *replay, struct span addr, uint64_t seq);

#endif
