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

#include <linux/minmax.h>
#include <linux/mm.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "kernel/memory.h"

/* A fault can be fixed up only on a canonical address, and all of these are. */
static bool is_kernel_memory(unsigned long addr, size_t size)
{
	unsigned long end = max_t(unsigned long, ktext_arch_module_area().end, VMALLOC_END);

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

bool ktext_memory_is(unsigned long addr, size_t size, u8 value)
{
	u8 bytes[256];
	size_t len;

	for (; size; addr += len, size -= len) {
		len = min(size, sizeof(bytes));
		if (!ktext_memory_read(bytes, addr, len) || memchr_inv(bytes, value, len))
			return false;
	}
	return true;
}

bool ktext_memory_is_executable(unsigned long addr)
{
	unsigned long next;

	return ktext_arch_page(addr, &next) == KTEXT_PAGE_EXECUTABLE;
}

struct ktext_range ktext_memory_first_run(struct ktext_range range, enum ktext_page kind)
{
	unsigned long start = range.start, end, next;

	while (start < range.end && ktext_arch_page(start, &next) < kind)
		start = next;
	for (end = start; end < range.end && ktext_arch_page(end, &next) >= kind;)
		end = next;
	return (struct ktext_range){ min(start, range.end), min(end, range.end) };
}
