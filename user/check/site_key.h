/* SPDX-License-Identifier: GPL-2.0 */
/* Static keys and static calls: their names, and their states at the end of a history. */
#ifndef KTEXT_CHECK_SITE_KEY_H
#define KTEXT_CHECK_SITE_KEY_H

#include "check/site_table.h"
#include "disk/disk.h"

enum answer {
	ANSWER_NO,
	ANSWER_YES,
	ANSWER_UNKNOWN,
};

/* Strings are NULL where they do not apply or are not known. */
struct site_key {
	bool call;
	uint64_t addr;
	const struct site *sites; /* a call's trampoline among them */
	size_t nr;
	size_t nr_patched, nr_init; /* neither counts the trampoline */

	char *name; /* never NULL: a key with no name goes by its address */
	char *symbol; /* "array+0x30" */
	const char *module;
	char *tracepoint;
	bool dynamic_debug;

	bool foreign; /* a module's file only refers to it */
	bool hidden; /* a gap hides its state */
	enum answer changed;
	enum answer enabled, enabled_by_default; /* of a key */
	uint64_t count; /* of a key, or UNKNOWN */
	char *target, *default_target; /* of a call; "NULL" for none */
	uint64_t op, op_ns; /* the last operation on it that the history has; both 0 if none */
	bool dangles; /* the call leads into freed code, which is @was if the history has had that */
	struct location was;

	/* These are private: the site that was read last, and a call's first known target. */
	const struct site *latest;
	char *first_target;
};

/* Returns the calls and then the keys, each by address, or NULL after saying why. */
struct site_key *site_keys_new(struct site_table *table, size_t *nr);
/* Takes each call's default from its file, which settles whether it has changed. */
int site_keys_read_defaults(struct site_table *table, struct site_key *keys, size_t nr,
			    struct disk *disk);
void site_keys_free(struct site_key *keys, size_t nr);

/* The name alone of the key or call that @site belongs to, to be freed. */
char *site_key_name(struct site_table *table, const struct site *site);

#endif
