/* SPDX-License-Identifier: GPL-2.0 */
/*
 * SQLite's integers are signed, so a kernel address does not fit in one. In SQL it is therefore
 * text, "0x" and 16 digits. Such text sorts as addresses do, and SQLite sorts all text above all
 * numbers, so an address already compares rightly with another and with any integer. But where
 * SQLite wants a number it reads that text as 0. These functions compute with it instead, and
 * sql/rewrite.h puts them into a statement.
 */
#ifndef KTEXT_SQL_ADDRESS_H
#define KTEXT_SQL_ADDRESS_H

#include <inttypes.h>
#include <sqlite3.h>

#define ADDRESS_FORMAT "0x%016" PRIx64

/* Compares text by the value of the number that it spells. */
#define ADDRESS_COLLATION "address"
/* compute(OPERATOR, A, B) is A OPERATOR B, and an address if that is too large for an integer. */
#define COMPUTE_FUNCTION "ktext_compute"
/* no_address(USE, A) is A, or an error that names USE if A is an address. */
#define NO_ADDRESS_FUNCTION "ktext_no_address"

/* Adds those to @db, and returns an SQLite result code. */
int address_register(sqlite3 *db);

/* The number by which the collation sorts the @len bytes at @text, or 0 if it is no address. */
uint64_t address_key(const char *text, int len);

#endif
