/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A tiny machine that patches itself at random and records what it does. It keeps
 * a whole copy of its memory for every position, which is what replay must equal.
 */
#ifndef KTEXT_UNIT_REPLAY_MODEL_H
#define KTEXT_UNIT_REPLAY_MODEL_H

#include "store/writer.h"

#define MODEL_CELL 16
#define MODEL_CELLS 16
#define MODEL_SIZE (MODEL_CELL * MODEL_CELLS)
/* A page boundary falls in the middle. */
#define MODEL_BASE (0xffffffffc0001000ULL - MODEL_SIZE / 2)
#define MODEL_RECORDS 120

/* What the machine does besides patching, mapping and unmapping. */
#define MODEL_GAPS 0x1
#define MODEL_LOST_IMAGES 0x2
/* Alters one byte without a record, and takes a snapshot at the end. */
#define MODEL_SCRIBBLE 0x4

/* One position, and the record that follows it. */
struct model_step {
	uint8_t bytes[MODEL_SIZE];
	uint64_t owner[MODEL_SIZE]; /* the innermost region; 0 if not mapped */
	bool seen[MODEL_SIZE]; /* the recording shows the byte at this very position */

	bool lost;
	bool remapped[MODEL_SIZE]; /* the record is a birth or death there */
	uint64_t writer[MODEL_SIZE]; /* the record is a change there */
};

struct model {
	struct model_step steps[MODEL_RECORDS + 1];
	struct region regions[MODEL_RECORDS + MODEL_CELLS]; /* by id, from 1 */
	size_t nr_regions;
	uint64_t scribbled; /* the address */

	unsigned int flags;
	unsigned short random[3];
	struct writer *writer;
	struct sink *sink;
	uint64_t seq;
	uint64_t gap_start, gap_end;
	bool announced[MODEL_RECORDS + MODEL_CELLS];
};

/* Runs the machine, and records it in @path. Free the result. */
struct model *model_run(unsigned int seed, unsigned int flags, const char *path);

/* Less than @limit. */
unsigned int model_random(struct model *model, unsigned int limit);

#endif
