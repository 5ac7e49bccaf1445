// SPDX-License-Identifier: GPL-2.0
/* Reads the dump of an arm64 kernel that is configured as none of the suite's is. */
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "source/dump/dump.h"
#include "unit.h"

#define PAGE 0x10000
#define ENTRIES (PAGE / sizeof(uint64_t))
#define RAM 0x40000000
#define IMAGE 0xffff800080000000
#define VARIABLE 0xffff80007a230040
#define VALUE 0x1122334455667788
#define VALID_AND_ACCESSED 0x403

enum {
	TOP,
	MIDDLE,
	BOTTOM,
	DATA,
	NR_PAGES
};

/* It has pages of 64 KiB and is built for 52 bits, but ran on a CPU with 48. */
#define INFO                                                                               \
	"OSRELEASE=6.18.0\nPAGESIZE=65536\nSYMBOL(swapper_pg_dir)=ffff800080000000\n"      \
	"SYMBOL(_stext)=ffff800080010000\nNUMBER(VA_BITS)=52\nNUMBER(TCR_EL1_T1SZ)=0x10\n" \
	"NUMBER(kimage_voffset)=0xffff800040000000\nNUMBER(PHYS_OFFSET)=0x40000000\n"

static struct core {
	Elf64_Ehdr header;
	Elf64_Phdr segments[2];
	Elf64_Nhdr note;
	char name[12], info[sizeof(INFO) / 4 * 4 + 4];
	uint64_t pages[NR_PAGES][ENTRIES];
} core = {
	{ { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
	  ET_CORE,
	  EM_AARCH64,
	  EV_CURRENT,
	  .e_phoff = offsetof(struct core, segments),
	  .e_ehsize = sizeof(Elf64_Ehdr),
	  .e_phentsize = sizeof(Elf64_Phdr),
	  .e_phnum = 2 },
	{ { PT_NOTE, .p_offset = offsetof(struct core, note),
	    .p_filesz = sizeof(core.note) + sizeof(core.name) + sizeof(core.info) },
	  { PT_LOAD, PF_R, offsetof(struct core, pages), IMAGE, RAM, sizeof(core.pages),
	    sizeof(core.pages) } },
	{ sizeof("VMCOREINFO"), sizeof(core.info) },
	"VMCOREINFO",
	INFO,
};

static void link_page(int table, uint64_t index, int page)
{
	core.pages[table][index] = (RAM + (uint64_t)page * PAGE) | VALID_AND_ACCESSED;
}

static void its_addresses_are_found_with_or_without_a_tag(void **state)
{
	char *path = xasprintf("%s/vmcore", getenv("TMPDIR"));
	FILE *file = fopen(path, "w");
	struct memory *memory;

	/* As in the kernel's pgd_index(), the top table takes ten bits and not six. */
	link_page(TOP, (VARIABLE >> 42) % 1024, MIDDLE);
	link_page(MIDDLE, (VARIABLE >> 29) % ENTRIES, BOTTOM);
	link_page(BOTTOM, (VARIABLE >> 16) % ENTRIES, DATA);
	core.pages[DATA][VARIABLE % PAGE / sizeof(uint64_t)] = VALUE;
	assert_non_null(file);
	assert_int_equal(fwrite(&core, sizeof(core), 1, file), 1);
	assert_int_equal(fclose(file), 0);

	memory = memory_open(path);
	assert_non_null(memory);
	assert_int_equal(memory_number(memory, VARIABLE, 8), VALUE);
	assert_int_equal(memory_number(memory, VARIABLE ^ 0x5aULL << 56, 8), VALUE);
	assert_int_equal(memory_number(memory, VARIABLE + PAGE, 8), UNKNOWN);
	memory_close(memory);
	free(path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(its_addresses_are_found_with_or_without_a_tag),
	};

	return run_unit_tests(tests);
}
