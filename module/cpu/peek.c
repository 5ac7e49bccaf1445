// SPDX-License-Identifier: GPL-2.0
/*
 * Reading memory that ktext does not own: code, and objects whose address is a
 * guess or which may have been freed.
 *
 * Such a read may fault, and the sanitizers would object to it even when it does not.
 * ftrace, for one, allocates some 230 bytes for a trampoline, but the whole page is
 * executable and so belongs in the history. KASAN reports a memcpy() of that page, and
 * KMSAN a copy_from_kernel_nofault() of its uninitialised part. Neither sees the loads
 * below, which are inline assembly.
 */

#include <linux/kasan.h>
#include <linux/mm.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "cpu/peek.h"

/* A fault can be fixed up only on a canonical address, and all of these are. */
static bool is_kernel_memory(unsigned long addr, size_t size)
{
	unsigned long end = ktext_arch.memory_end;

	/* With KASAN's tags, the top byte of a pointer is no part of its address. */
	addr = (unsigned long)kasan_reset_tag((void *)addr);
	return addr >= PAGE_OFFSET && addr <= end && size <= end - addr;
}

bool ktext_memory_read(void *dst, unsigned long addr, size_t size)
{
	size_t at = 0;

	pagefault_disable();
	if (!is_kernel_memory(addr, size))
		goto fault;
	for (; at + sizeof(u64) <= size; at += sizeof(u64))
		__get_kernel_nofault(dst + at, addr + at, u64, fault);
	for (; at < size; at++)
		__get_kernel_nofault(dst + at, addr + at, u8, fault);
	pagefault_enable();
	return true;

fault:
	pagefault_enable();
	memset(dst, 0, size);
	return false;
}

/* Both architectures are little-endian. */
unsigned long ktext_memory_value(const void *addr, size_t size)
{
	unsigned long value = 0;

	ktext_memory_read(&value, (unsigned long)addr, size);
	return value;
}

void ktext_memory_string(char *dst, const char *src, size_t size)
{
	while (--size && (*dst = ktext_peek(*src++)))
		dst++;
	*dst = '\0';
}

bool ktext_memory_is(unsigned long addr, size_t size, u32 pattern)
{
	u64 word, words = (u64)pattern << 32 | pattern;
	size_t at = 0;
	u8 byte;

	pagefault_disable();
	if (size && !is_kernel_memory(addr, size))
		goto out;
	for (; at + sizeof(word) <= size; at += sizeof(word)) {
		__get_kernel_nofault(&word, addr + at, u64, out);
		if (word != words)
			goto out;
	}
	for (; at < size; at++) {
		__get_kernel_nofault(&byte, addr + at, u8, out);
		if (byte != (u8)(words >> at % sizeof(word) * BITS_PER_BYTE))
			goto out;
	}
out:
	pagefault_enable();
	return at == size;
}
