/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Predicts the text of vmlinux and of modules from their files, and accounts for each byte in which
 * memory differs from those. Errors are as in store.h.
 */
#ifndef KTEXT_DISK_DISK_H
#define KTEXT_DISK_DISK_H

#include "arch/boot.h"
#include "replay/replay.h"

#define NO_FACTS \
	"this history does not say how the kernel had patched itself: either that was lost, or the older ktext that made it did not record it"

/* Beside an enum patcher, in the bytes of an account that has been explained. */
#define BY_LEGAL_FORM 0x80

struct disk;

/* How many bytes differ from the file for one reason, and in how many sites. */
struct tally {
	uint64_t bytes, sites;
};

struct account {
	const struct region *region;
	const char *module; /* NULL for vmlinux */
	const char *why_not; /* if set, it could not be checked at all, and the rest is empty */
	bool unsettled; /* that is because it was coming or going at that moment */
	char *path;
	/* Once explained, its text is what was found wherever that has an explanation. */
	struct boot_object object;
	uint8_t *original;
	/* By patcher: what was predicted or recorded, and what is only a legal form. */
	struct tally exact[NR_PATCHERS], legal[NR_PATCHERS];
	uint64_t unsure; /* bytes that are not known, or that differ where no rule can tell */
};

/* Whether the history has what a prediction needs. */
bool disk_has_facts(struct replay *replay);

/*
 * Finds and reads the kernel's file, for the history's end. @paths are as for finder_new(). In a
 * live history, this reads the tables of all that is loaded, and then the text.
 *
 * A command that can do without passes @absent. If no file fits, the result is then NULL in silence,
 * and *@absent is the reason, to be freed.
 */
struct disk *disk_open(struct replay *replay, const char *const *paths, size_t nr, char **absent);
void disk_close(struct disk *disk);

uint64_t disk_position(const struct disk *disk);
/* Makes later accounts those of an earlier position. Call it before the first. */
void disk_rewind(struct disk *disk, uint64_t seq);

/* Whether @region is the text of vmlinux or of a module, and not its init text. */
bool disk_covers(const struct region *region);

/* Predicts the text of such a region. The result lasts until the next call. */
struct account *disk_predict(struct disk *disk, const struct region *region);
/* Then accepts what is legal or was recorded, and counts. What still differs is unexplained. */
int disk_explain(struct disk *disk, struct account *account);

#endif
