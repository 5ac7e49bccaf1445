// SPDX-License-Identifier: GPL-2.0
/*
 * Images are copies of a region's bytes, or of a module's tables, that a record refers
 * to. They have a buffer of their own, so that one large driver does not push the
 * operations out of the ring. The newest overwrite the oldest.
 *
 * A module's text may be larger than the buffer's reserve, so it is announced as its load begins.
 * The buffer grows under module_mutex, which the loader must take to make that text executable. So
 * the loader waits for a worker that has started. If none has, the loader's tap takes what memory
 * it can get without waiting.
 */

#include <linux/list.h>
#include <linux/moduleparam.h>
#include <linux/spinlock.h>

#include "kernel/imports.h"
#include "kernel/memory.h"
#include "log/image.h"

#define RESERVE SZ_1M

static unsigned int images_kb = 32768;
module_param(images_kb, uint, 0444);
MODULE_PARM_DESC(
	images_kb,
	"Most KiB for the code and symbols of what comes and goes, from 64 to 1048576 (default 32768)");

/* An image that is being copied in, outside the lock. */
struct writer {
	struct list_head link;
	u64 pos;
	u64 end;
};

/* Guards the two below. It nests inside ktext_lock. */
static DEFINE_RAW_SPINLOCK(image_lock);
static LIST_HEAD(writers); /* oldest first */
static struct ktext_buffer buffer = { .lock = &image_lock, .reserve = RESERVE };

static void grow_images(struct work_struct *work)
{
	mutex_lock(ktext_kernel.module_mutex);
	ktext_buffer_grow(&buffer);
	mutex_unlock(ktext_kernel.module_mutex);
}

void ktext_images_expect(size_t size)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&image_lock, flags);
	ktext_buffer_expect(&buffer, size);
	raw_spin_unlock_irqrestore(&image_lock, flags);
}

void ktext_images_make_room(size_t size)
{
	lockdep_assert_held(ktext_kernel.module_mutex);
	ktext_images_expect(size);
	ktext_buffer_grow(&buffer);
}

static bool reserve(struct writer *writer, size_t size)
{
	struct writer *oldest;
	unsigned long flags;
	bool fits;

	raw_spin_lock_irqsave(&image_lock, flags);
	/* A writer that is still copying must not get to overwrite this newer image. */
	oldest = list_first_entry_or_null(&writers, struct writer, link);
	writer->pos = buffer.end;
	writer->end = buffer.end + size;
	fits = ktext_buffer_can_hold(&buffer, oldest ? oldest->pos : writer->pos, writer->end);
	if (fits) {
		ktext_buffer_extend(&buffer, writer->end);
		/* This pairs with the acquire in ktext_image_peek(). */
		smp_store_release(&buffer.end, writer->end);
		list_add_tail(&writer->link, &writers);
	}
	raw_spin_unlock_irqrestore(&image_lock, flags);
	return fits;
}

struct ktext_image ktext_image_keep(unsigned long addr, size_t size, bool may_allocate)
{
	struct ktext_image image = { .size = size };
	struct writer writer;
	unsigned long flags;

	if (size && ktext_memory_read(&image.fill, addr, sizeof(image.fill)) &&
	    ktext_memory_is(addr, size, image.fill)) {
		image.state = KTEXT_IMAGE_FILLED;
		return image;
	}
	if (may_allocate)
		ktext_buffer_grow_now(&buffer, size);
	if (reserve(&writer, size)) {
		if (ktext_buffer_capture(&buffer, writer.pos, addr, size))
			image.state = KTEXT_IMAGE_KEPT;
		image.pos = writer.pos;
		raw_spin_lock_irqsave(&image_lock, flags);
		list_del(&writer.link);
		raw_spin_unlock_irqrestore(&image_lock, flags);
	}
	return image;
}

/* Only what is written may be read: the buffer starts out with other people's data. */
int ktext_image_read(u64 pos, void *dst, size_t size)
{
	struct writer *writer;
	int err = 0;

	raw_spin_lock_irq(&image_lock);
	if (pos > buffer.end || size > buffer.end - pos)
		err = -ERANGE;
	else if (pos < ktext_buffer_start(&buffer))
		err = -ESTALE;
	list_for_each_entry(writer, &writers, link)
		if (pos < writer->end && pos + size > writer->pos)
			err = -ERANGE;
	if (!err)
		ktext_buffer_read(&buffer, pos, dst, size);
	raw_spin_unlock_irq(&image_lock);
	return err;
}

bool ktext_image_peek(u64 pos, void *dst, size_t size)
{
	/* Every position before it has had a piece. */
	u64 end = smp_load_acquire(&buffer.end);

	if (pos > end || size > end - pos || pos < ktext_buffer_start(&buffer))
		return false;
	ktext_buffer_read(&buffer, pos, dst, size);
	return true;
}

void __init ktext_images_describe(struct ktext_anchor_buffer *images)
{
	*images = ktext_buffer_describe(&buffer);
}

struct ktext_usage ktext_images_usage(void)
{
	struct ktext_usage usage;
	unsigned long flags;

	raw_spin_lock_irqsave(&image_lock, flags);
	usage = ktext_buffer_usage(&buffer);
	raw_spin_unlock_irqrestore(&image_lock, flags);
	return usage;
}

int __init ktext_images_init(void)
{
	INIT_WORK(&buffer.growth, grow_images);
	return ktext_buffer_init(&buffer, "images_kb", images_kb);
}

void ktext_images_exit(void)
{
	ktext_buffer_exit(&buffer);
}
