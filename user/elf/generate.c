// SPDX-License-Identifier: GPL-2.0
/* Writes code and its symbols through libelf. */
#include <errno.h>
#include <string.h>

#include <libelf.h>
#include <lzma.h>

#include "base/alloc.h"
#include "base/span.h"
#include "elf/generate.h"

/* In the order in which they are made. One table has the names of sections and of symbols. */
enum {
	SECTION_TEXT = 1,
	SECTION_DATA,
	SECTION_NOTE,
	SECTION_SYMBOLS,
	SECTION_STRINGS,
	NR_SECTIONS,
};

struct build_id_note {
	Elf64_Nhdr header;
	char owner[sizeof(ELF_NOTE_GNU)];
	uint8_t id[ELF_BUILD_ID_SIZE];
};

static uint32_t add_string(struct elf_code *code, const char *string)
{
	size_t at = MAX(code->strings.size, 1);

	put_raw(&code->strings, "", !code->strings.size);
	put_raw(&code->strings, string, strlen(string) + 1);
	return at;
}

void elf_code_add_symbol(struct elf_code *code, const char *name, uint64_t addr, uint64_t size)
{
	bool is_data = addr - code->addr >= code->size;

	if (!code->nr_symbols)
		memset(array_push(code->symbols, code->nr_symbols), 0, sizeof(Elf64_Sym));
	*array_push(code->symbols, code->nr_symbols) = (typeof(*code->symbols)){
		.st_name = add_string(code, name),
		.st_info = ELF64_ST_INFO(STB_GLOBAL, is_data ? STT_OBJECT : STT_FUNC),
		.st_shndx = is_data ? SECTION_DATA : SECTION_TEXT,
		.st_value = addr,
		.st_size = size,
	};
	if (is_data)
		code->data_end = MAX(code->data_end, addr + size);
}

void elf_code_id(const struct elf_code *code, uint64_t salt, uint8_t id[ELF_BUILD_ID_SIZE])
{
	uint64_t text = lzma_crc64(code->bytes, code->size, salt);
	uint64_t symbols = lzma_crc64((const uint8_t *)code->symbols,
				      code->nr_symbols * sizeof(*code->symbols), text ^ code->addr);
	uint32_t names = lzma_crc32(code->strings.data, code->strings.size, symbols);

	memcpy(mempcpy(mempcpy(id, &text, sizeof(text)), &symbols, sizeof(symbols)), &names,
	       sizeof(names));
}

static void add_sections(Elf *elf, struct elf_code *code, struct build_id_note *note)
{
	uint64_t end = code->addr + code->size;
	Elf64_Shdr headers[NR_SECTIONS] = {
		[SECTION_TEXT] = { add_string(code, ".text"), SHT_PROGBITS,
				   SHF_ALLOC | SHF_EXECINSTR, code->addr, .sh_size = code->size,
				   .sh_addralign = 1 },
		[SECTION_DATA] = { add_string(code, ".data"), SHT_NOBITS, SHF_ALLOC | SHF_WRITE,
				   end, .sh_size = MAX(code->data_end, end) - end,
				   .sh_addralign = 1 },
		[SECTION_NOTE] = { add_string(code, ".note.gnu.build-id"), SHT_NOTE,
				   .sh_size = sizeof(*note), .sh_addralign = 4 },
		[SECTION_SYMBOLS] = { add_string(code, ".symtab"), SHT_SYMTAB,
				      .sh_size = code->nr_symbols * sizeof(Elf64_Sym),
				      SECTION_STRINGS, !!code->nr_symbols, 8, sizeof(Elf64_Sym) },
		[SECTION_STRINGS] = { add_string(code, ".strtab"), SHT_STRTAB, .sh_addralign = 1 },
	};
	void *contents[NR_SECTIONS] = { [SECTION_TEXT] = code->bytes,
					[SECTION_NOTE] = note,
					[SECTION_SYMBOLS] = code->symbols,
					[SECTION_STRINGS] = code->strings.data };

	headers[SECTION_STRINGS].sh_size = code->strings.size;
	for (int i = SECTION_TEXT; i < NR_SECTIONS; i++) {
		Elf_Scn *section = xcheck(elf_newscn(elf));
		Elf_Data *data = xcheck(elf_newdata(section));

		*(Elf64_Shdr *)xcheck(elf64_getshdr(section)) = headers[i];
		data->d_buf = contents[i];
		data->d_size = headers[i].sh_size;
		data->d_align = headers[i].sh_addralign;
		data->d_type = i == SECTION_SYMBOLS ? ELF_T_SYM : ELF_T_BYTE;
	}
}

const char *elf_code_write(struct elf_code *code, const uint8_t id[ELF_BUILD_ID_SIZE], int fd)
{
	struct build_id_note note = { { sizeof(note.owner), sizeof(note.id), NT_GNU_BUILD_ID },
				      ELF_NOTE_GNU };
	const char *problem = NULL;
	Elf64_Phdr *segment;
	Elf64_Ehdr *header;
	Elf64_Shdr *text;
	Elf *elf;

	memcpy(note.id, id, sizeof(note.id));
	elf_version(EV_CURRENT);
	elf = xcheck(elf_begin(fd, ELF_C_WRITE, NULL));
	header = xcheck(elf64_newehdr(elf));
	header->e_ident[EI_DATA] = ELFDATA2LSB;
	header->e_version = EV_CURRENT;
	header->e_type = ET_EXEC;
	header->e_machine = code->machine;
	header->e_shstrndx = SECTION_STRINGS;
	segment = xcheck(elf64_newphdr(elf, 1));
	add_sections(elf, code, &note);
	text = xcheck(elf64_getshdr(elf_getscn(elf, SECTION_TEXT)));
	/* This lays the file out. */
	elf_update(elf, ELF_C_NULL);
	*segment = (Elf64_Phdr){ PT_LOAD,    PF_R | PF_X, text->sh_offset, code->addr,
				 code->addr, code->size,  code->size,	   1 };
	errno = 0;
	if (elf_update(elf, ELF_C_WRITE) < 0)
		problem = errno ? strerror(errno) : elf_errmsg(-1);
	elf_end(elf);
	return problem;
}

void elf_code_free(struct elf_code *code)
{
	free(code->symbols);
	free(code->strings.data);
}
