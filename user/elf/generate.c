// SPDX-License-Identifier: GPL-2.0
/* Writes code and its symbols through libelf. One table has the names of sections and symbols. */
#include <errno.h>
#include <string.h>

#include <libelf.h>
#include <lzma.h>

#include "base/alloc.h"
#include "base/span.h"
#include "elf/generate.h"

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

static void add_part(struct elf_code *code, const char *name, Elf64_Shdr header, const void *bytes)
{
	header.sh_name = add_string(code, name);
	*array_push(code->sections, code->nr_sections) = (struct elf_part){ header, bytes };
}

void elf_code_add_section(struct elf_code *code, const char *name, uint64_t flags, uint64_t addr,
			  const void *bytes, uint64_t size)
{
	Elf64_Shdr header = {
		.sh_type = bytes ? SHT_PROGBITS : SHT_NOBITS,
		.sh_flags = flags,
		.sh_addr = flags & SHF_ALLOC ? addr - code->bias : 0,
		.sh_size = size,
		.sh_addralign = 1,
	};

	if (size)
		add_part(code, name, header, bytes);
}

void elf_code_add_symbol(struct elf_code *code, const char *name, uint64_t addr, uint64_t size)
{
	if (!code->nr_symbols)
		memset(array_push(code->symbols, code->nr_symbols), 0, sizeof(Elf64_Sym));
	*array_push(code->symbols, code->nr_symbols) = (typeof(*code->symbols)){
		.st_name = add_string(code, name),
		.st_value = addr - code->bias,
		.st_size = size,
	};
}

void elf_code_id(const struct elf_code *code, uint64_t salt, uint8_t id[ELF_BUILD_ID_SIZE])
{
	uint64_t text = salt, symbols;
	uint32_t names;

	for (const struct elf_part *part = code->sections;
	     part < code->sections + code->nr_sections; part++) {
		text = lzma_crc64((const uint8_t *)&part->header, sizeof(part->header), text);
		text = lzma_crc64(part->bytes, part->bytes ? part->header.sh_size : 0, text);
	}
	symbols = lzma_crc64((const uint8_t *)code->symbols,
			     code->nr_symbols * sizeof(*code->symbols), text ^ code->bias);
	names = lzma_crc32(code->strings.data, code->strings.size, symbols);
	memcpy(mempcpy(mempcpy(id, &text, sizeof(text)), &symbols, sizeof(symbols)), &names,
	       sizeof(names));
}

static bool takes_memory(const struct elf_part *part)
{
	return part->header.sh_flags & SHF_ALLOC;
}

static int compare_parts(const void *left, const void *right)
{
	const struct elf_part *a = left, *b = right;

	if (takes_memory(a) != takes_memory(b))
		return takes_memory(b) - takes_memory(a);
	if (a->header.sh_addr != b->header.sh_addr)
		return compare_u64(a->header.sh_addr, b->header.sh_addr);
	return compare_u64(a->header.sh_name, b->header.sh_name);
}

/* Returns false if none of the first @nr sections holds @symbol. */
static bool place_symbol(const struct elf_code *code, size_t nr, Elf64_Sym *symbol)
{
	size_t next = bisect(i, nr, code->sections[i].header.sh_addr <= symbol->st_value);
	const Elf64_Shdr *header = next ? &code->sections[next - 1].header : NULL;

	if (!header || symbol->st_value - header->sh_addr >= header->sh_size)
		return false;
	symbol->st_shndx = next;
	symbol->st_size = MIN(symbol->st_size,
			      header->sh_addr + header->sh_size - symbol->st_value);
	symbol->st_info = ELF64_ST_INFO(STB_GLOBAL,
					header->sh_flags & SHF_EXECINSTR ? STT_FUNC : STT_OBJECT);
	return true;
}

static void add_tables(struct elf_code *code, const struct build_id_note *note)
{
	size_t note_size = offsetof(struct build_id_note, id) + roundup(note->header.n_descsz, 4);

	if (note->header.n_descsz)
		add_part(code, code->hides_id ? ".notes" : ".note.gnu.build-id",
			 (Elf64_Shdr){ 0, code->hides_id ? SHT_PROGBITS : SHT_NOTE,
				       .sh_size = note_size, .sh_addralign = 4 },
			 note);
	add_part(code, ".symtab",
		 (Elf64_Shdr){ 0, SHT_SYMTAB, .sh_size = code->nr_symbols * sizeof(Elf64_Sym),
			       code->nr_sections + 2, !!code->nr_symbols, 8, sizeof(Elf64_Sym) },
		 code->symbols);
	add_part(code, ".strtab", (Elf64_Shdr){ 0, SHT_STRTAB, .sh_addralign = 1 }, NULL);
	code->sections[code->nr_sections - 1].bytes = code->strings.data;
	code->sections[code->nr_sections - 1].header.sh_size = code->strings.size;
}

static void put_section(Elf *elf, const struct elf_part *part)
{
	Elf_Scn *section = xcheck(elf_newscn(elf));
	Elf_Data *data = xcheck(elf_newdata(section));

	*(Elf64_Shdr *)xcheck(elf64_getshdr(section)) = part->header;
	data->d_buf = (void *)part->bytes;
	data->d_size = part->header.sh_size;
	data->d_align = part->header.sh_addralign;
	data->d_type = part->header.sh_type == SHT_SYMTAB ? ELF_T_SYM : ELF_T_BYTE;
}

static Elf64_Phdr segment_of(const Elf64_Shdr *header)
{
	return (Elf64_Phdr){
		.p_type = PT_LOAD,
		.p_flags = PF_R | (header->sh_flags & SHF_EXECINSTR ? PF_X : PF_W),
		.p_offset = header->sh_offset,
		.p_vaddr = header->sh_addr,
		.p_paddr = header->sh_addr,
		.p_filesz = header->sh_type == SHT_NOBITS ? 0 : header->sh_size,
		.p_memsz = header->sh_size,
		.p_align = 1,
	};
}

static const char *put_file(struct elf_code *code, size_t nr_segments, int fd)
{
	Elf *elf = xcheck(elf_begin(fd, ELF_C_WRITE, NULL));
	Elf64_Ehdr *header = xcheck(elf64_newehdr(elf));
	Elf64_Phdr *segments = nr_segments ? xcheck(elf64_newphdr(elf, nr_segments)) : NULL;
	const char *problem = NULL;

	header->e_ident[EI_DATA] = ELFDATA2LSB;
	header->e_version = EV_CURRENT;
	header->e_type = code->relocatable ? ET_REL : ET_EXEC;
	header->e_machine = code->machine;
	header->e_shstrndx = code->nr_sections;
	for (size_t i = 0; i < code->nr_sections; i++)
		put_section(elf, &code->sections[i]);
	/* This lays the file out. */
	elf_update(elf, ELF_C_NULL);
	for (size_t i = 0; i < code->nr_sections; i++)
		code->sections[i].header =
			*(Elf64_Shdr *)xcheck(elf64_getshdr(elf_getscn(elf, i + 1)));
	for (size_t i = 0; i < nr_segments; i++)
		segments[i] = segment_of(&code->sections[i].header);
	errno = 0;
	if (elf_update(elf, ELF_C_WRITE) < 0)
		problem = errno ? strerror(errno) : elf_errmsg(-1);
	elf_end(elf);
	return problem;
}

const char *elf_code_write(struct elf_code *code, const uint8_t *id, size_t id_size, int fd)
{
	struct build_id_note note = { { sizeof(note.owner), id_size, NT_GNU_BUILD_ID },
				      ELF_NOTE_GNU };
	size_t nr_loaded;

	memcpy(note.id, id, id_size);
	array_sort(code->sections, code->nr_sections, compare_parts);
	nr_loaded = bisect(i, code->nr_sections, takes_memory(&code->sections[i]));
	array_keep(code->symbols, code->nr_symbols, i,
		   !i || place_symbol(code, nr_loaded, &code->symbols[i]));
	add_tables(code, &note);
	if (code->nr_sections >= SHN_LORESERVE)
		return "it would have more than 65,000 sections";
	elf_version(EV_CURRENT);
	return put_file(code, code->relocatable ? 0 : nr_loaded, fd);
}

void elf_code_free(struct elf_code *code)
{
	free(code->sections);
	free(code->symbols);
	free(code->strings.data);
}
