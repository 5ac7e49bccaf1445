// SPDX-License-Identifier: GPL-2.0
/* The list of architectures, and what is done in the same way for all of them. */
#include <stdio.h>
#include <string.h>

#include "arch/arch.h"

extern const struct arch arch_x86_64, arch_arm64;

static const struct arch *const arches[] = { &arch_x86_64, &arch_arm64, NULL };

/* The first architecture for which @fits, an expression of "arch", is true; or NULL. */
#define find_arch(fits)                                        \
	({                                                     \
		const struct arch *const *at_ = arches, *arch; \
		while ((arch = *at_) && !(fits))               \
			at_++;                                 \
		arch;                                          \
	})

const struct arch *arch_named(const char *name)
{
	if (!name || !*name)
		return &arch_x86_64;
	return find_arch(!strcmp(arch->name, name));
}

const struct arch *arch_of_elf(uint16_t machine)
{
	return find_arch(arch->elf_machine == machine);
}

const struct arch *arch_of_dump_name(const char *name)
{
	return find_arch(!strcmp(arch->dump_name, name));
}

const struct arch *arch_of_vmcoreinfo(const char *text)
{
	return find_arch(strstr(text, arch->dump_key));
}

const struct arch *arch_of_boot_image(const void *data, size_t size, struct span *payload)
{
	return find_arch(arch->is_boot_image(data, size, payload));
}

bool arch_is_tested(const struct arch *arch, const char *release)
{
	char series[32];
	int len = 0;

	/* The series is the "6.12" in "6.12.4-amd64". */
	sscanf(release, "%*[0-9].%*[0-9]%n", &len);
	snprintf(series, sizeof(series), " %.*s ", MIN(len, 16), release);
	return strstr(arch->tested, series);
}

const char *arch_skip_pc_label(const char *text)
{
	for (const struct arch *const *arch = arches; *arch; arch++)
		text = (*arch)->skip_pc_label(text);
	return text;
}

void arch_fill(const struct arch *arch, uint64_t addr, uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = arch->fill[(addr + i) % ARCH_FILL_SIZE];
}

void arch_format_all(const struct arch *arch, char text[INSN_TEXT_SIZE], uint64_t addr,
		     const uint8_t *bytes, size_t size, insn_namer namer, void *ctx)
{
	char one[INSN_TEXT_SIZE], *end = text;

	*end = '\0';
	for (size_t pos = 0; pos < size;) {
		if (pos)
			end = stpcpy(end, "; ");
		pos += arch->format(one, addr + pos, bytes + pos, size - pos, namer, ctx);
		if (end - text + strlen(one) + sizeof("; ...") > INSN_TEXT_SIZE) {
			stpcpy(end, "...");
			return;
		}
		end = stpcpy(end, one);
	}
}
