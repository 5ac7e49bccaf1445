/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands that show code and regions print alike. */
#ifndef KTEXT_PRINT_CODE_H
#define KTEXT_PRINT_CODE_H

#include "base/json.h"
#include "replay/replay.h"
#include "symbols/location.h"

/* Formats all the instructions in @size @bytes at @addr, with targets named as at @seq. */
void code_format_all(char out[INSN_TEXT_SIZE], struct addrmap *map, uint64_t seq, uint64_t addr,
		     const uint8_t *bytes, size_t size);
/* Formats the pointer in @bytes as data. */
void code_format_pointer(char out[INSN_TEXT_SIZE], struct addrmap *map, uint64_t seq,
			 const uint8_t *bytes);
/*
 * Does as code_format_all() for bytes @start to @end - 1 of @text. What follows a jump or
 * a trap there is the tail of an instruction that was overwritten, and is left out.
 */
void code_format(char out[INSN_TEXT_SIZE], struct addrmap *map, uint64_t seq,
		 const struct excerpt *text, size_t start, size_t end);

/* "symbol+0x5c [module]", or as much as is known, on @out. */
void location_put(FILE *out, const struct location *location);
/* Starts a line under an operation with its address and its symbol. */
void location_put_indented(const struct location *location);
/* Prints the name of the function at @location, unless *@last says that it was the last one. */
void function_heading_print(const struct location *location, uint64_t *last);
/* The fields addr, symbol and module. */
void location_json(struct json *json, const struct location *location);

/* Adds its state at time @ns to a line, unless it is simply active. */
void attachment_put_state(const struct attachment *attachment, uint64_t ns);

/* "op 17 static_key sched_schedstats enable", or "op ?" for UNKNOWN. */
int op_mark_put(struct store *store, uint64_t id);

/* Each of these prints whole lines, and returns stdout_check(). */
int unknown_bytes_print(const struct location *location, size_t size, bool json);
int gap_print(const struct gap *gap, bool json);
int gaps_print(const struct replay *replay, uint64_t a, uint64_t b, bool json);

/* Prints it as a line of JSON. @diff may be NULL. */
int region_json(const struct replay *replay, const struct region *region, const char *diff);
/* Prints its name, and whether it is init text or a container. */
void region_put_name(FILE *out, const struct region *region);

#endif
