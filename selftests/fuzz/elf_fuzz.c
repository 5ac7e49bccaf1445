// SPDX-License-Identifier: GPL-2.0
/* An ELF file, as far as "sites -k" and "verify -k" take it, and a boot image. */
#include "check/site_check.h"
#include "check/site_key.h"
#include "fuzz.h"

static int touch_mismatch(struct site_check *check, const struct mismatch *mismatch)
{
	touch_string(mismatch->symbol);
	touch_string(mismatch->subject);
	touch(mismatch->expected, mismatch->expected_len);
	touch(mismatch->found, mismatch->found_len);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct site_check check = { .mismatch = touch_mismatch };
	struct site_table *table;
	struct site_key *keys;
	size_t nr;

	elf_file_close(elf_file_from_buffer("input", data, size, true));
	table = site_table_from_elf(elf_file_from_buffer("input", data, size, false));
	if (!table)
		return 0;
	keys = site_keys_new(table, &nr);
	site_keys_free(keys, nr);
	site_check_table(&check, table);
	site_table_free(table);
	return 0;
}
