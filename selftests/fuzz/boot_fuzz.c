// SPDX-License-Identifier: GPL-2.0
/* The tables by which a kernel patches itself, with its text and the answers of its module. */
#include "arch/boot.h"
#include "fuzz.h"

#define BASE 0xffffffff81000000
#define TEXT_SIZE 512
#define TABLE_SIZE 84

static const char *const arches[] = { "x86_64", "arm64" };
static const char *const releases[] = { "6.1.0", "6.12.0", "7.3.0", "" };
static const char *const tables[] = {
	"__mcount_loc",
	".parainstructions",
	".retpoline_sites",
	".return_sites",
	".call_sites",
	".altinstructions",
	".ibt_endbr_seal",
	".smp_locks",
	".cfi_sites",
	".new_sites",
	"runtime_ptr_a",
	"runtime_shift_b",
	"runtime_mask_c",
	".plt",
	".text.ftrace_trampoline",
	"__patchable_function_entries",
};

/* It starts with what the running kernel answers, and the memory of the file follows. */
static struct input {
	uint8_t choice, answers[63];
	uint8_t found[TEXT_SIZE], text[TEXT_SIZE], tables[ARRAY_SIZE(tables)][TABLE_SIZE];
	struct relocation {
		uint16_t type, offset;
		int32_t distance;
	} relocations[8];
} input;

static uint8_t answer(const char *name, uint64_t number)
{
	while (*name)
		number = number * 31 + *name++;
	return input.answers[number % sizeof(input.answers)];
}

static uint64_t symbol(struct boot_kernel *kernel, const char *name)
{
	return answer(name, 0) ? BASE + answer(name, 0) * 8ULL : 0;
}

static uint64_t fact(struct boot_kernel *kernel, const char *name, uint32_t index)
{
	return (int8_t)answer(name, index);
}

static const uint8_t *memory(struct boot_kernel *kernel, struct boot_object *reader, uint64_t addr,
			     size_t size)
{
	return boot_at(kernel->vmlinux, addr, size);
}

static bool starts_function(struct boot_kernel *kernel, uint64_t addr)
{
	return answer("", addr) & 1;
}

static enum patcher traces(struct boot_kernel *kernel, uint64_t addr, uint64_t target)
{
	return answer("", addr) & 1 ? BY_FTRACE : BY_NOTHING;
}

static void lay_out(struct boot_object *object)
{
	size_t size = sizeof(input.text) + sizeof(input.tables);
	uint8_t *bytes = xmemdup((uint8_t *)&input + offsetof(struct input, text), size);

	*array_push(object->memory, object->nr_memory) = (struct boot_part){ BASE, size, bytes };
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		*array_push(object->tables, object->nr_tables) =
			(struct boot_part){ BASE + TEXT_SIZE + i * TABLE_SIZE,
					    answer(tables[i], 1) % (TABLE_SIZE + 1), NULL,
					    xstrdup(tables[i]) };
	for (enum site_role role = SITE_BRANCH; role <= SITE_TRAMPOLINE; role++)
		*array_push(object->sites, object->nr_sites) =
			(struct site_code){ role, BASE + answer("site", role) * 2ULL + 1,
					    symbol(NULL, tables[role]), input.choice & 1 };
	object->text = (struct boot_part){ BASE, TEXT_SIZE, bytes };
	object->by = xcalloc(TEXT_SIZE, 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct boot_object object = {};
	struct boot_kernel kernel = {
		NULL, &object, symbol, fact, memory, starts_function, traces
	};
	const struct boot_rules *rules;
	uint8_t *found;

	memcpy(memset(&input, 0, sizeof(input)), data, MIN(size, sizeof(input)));
	rules = arch_named(arches[(input.choice >> 3) % ARRAY_SIZE(arches)])->boot;
	kernel.release = releases[(input.choice >> 1) % ARRAY_SIZE(releases)];
	found = xmemdup(input.found, TEXT_SIZE);
	object = (struct boot_object){ &kernel, input.choice & 1, .found = found };
	lay_out(&object);
	rules->move(&object, 0x200000, data, size);
	for (size_t i = 0; i < ARRAY_SIZE(input.relocations); i++) {
		struct relocation rela = input.relocations[i];

		rules->relocate(&object, rela.type, BASE + rela.offset, BASE + rela.distance);
	}
	rules->patch(&object);
	for (size_t i = 0; i < object.nr_legal; i++)
		assert(boot_is_text(&object, object.legal[i].addr, object.legal[i].len));
	boot_object_free(&object);
	free(found);
	return 0;
}
