// SPDX-License-Identifier: GPL-2.0
/*
 * profile_tool RECORDING mono|default >FILE
 *
 * Writes the profile that standard input describes. Each line starts with a time in milliseconds.
 *
 *   TIME sample ADDR [CALLER...]  TIME map|symbol|withdraw ADDR SIZE NAME     TIME poke ADDR
 *   0 build 0 0 PATH, which lists a kernel file whose build ID is ffff
 */
#include <inttypes.h>

#include "../../lib/profile.h"

int main(int argc, char **argv)
{
	char line[256], verb[16], name[128];
	struct exporter exporter;
	uint64_t ms, addr, size;
	struct perf_file file;
	struct perf_head head;

	if (argc != 3 || export_open(&exporter, argv[1], STORE_ALL))
		return 2;
	profile_begin(&file, &head, &exporter, !strcmp(argv[2], "mono"));
	while (fgets(line, sizeof(line), stdin) &&
	       sscanf(line, "%" SCNu64 " %15s %" SCNx64 " %" SCNu64 " %127s", &ms, verb, &addr,
		      &size, name) >= 3) {
		uint64_t chain[3];

		file.id.time = ms * NSEC_PER_MSEC;
		if (!strcmp(verb, "sample"))
			profile_sample(&file, chain,
				       sscanf(line, "%*s %*s %" SCNx64 " %" SCNx64 " %" SCNx64,
					      &chain[0], &chain[1], &chain[2]));
		else if (!strcmp(verb, "poke"))
			perf_file_text_poke(&file, addr, 1, (uint8_t[]){ 0x90 },
					    (uint8_t[]){ 0xcc });
		else if (!strcmp(verb, "build"))
			perf_head_add_build_id(&head, name, perf_build_id_of("ffff"));
		else if (!strcmp(verb, "map"))
			perf_file_mmap(&file, name, addr, size, addr, perf_build_id_of(NULL));
		else
			perf_file_ksymbol(&file, name, addr, size, !strcmp(verb, "withdraw"));
	}
	perf_file_end(&file);
	perf_head_free(&head);
	export_close(&exporter);
	return 0;
}
