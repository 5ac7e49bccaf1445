// SPDX-License-Identifier: GPL-2.0
/*
 * Images are copies of a region's bytes, or of a module's tables, that a record refers
 * to. They have a buffer of their own, so that one large driver does not push the
 * operations out of the ring. The newest overwrite the oldest.
 */

#include <linux/list.h>
#include <linux/moduleparam.h>
#include <linux/spinlock.h>

#include "kernel/memory.h"
#include "log/image.h"

static unsigned int images_kb = 32768;
module_param(images_kb, uint, 0444);
MODULE_PARM_DESC(
	images_kb,
	"KiB for the code and symbols of what comes and goes, from 64 to 1048576 (default 32768)");

/* An image that is being copied in, outside the lock. */
struct writer {
	struct list_head link;
	u64 pos;
	u64 end;
};

/* Guards the two below. It nests inside ktext_lock. */
static DEFINE_RAW_SPINLOCK(image_lock);
static LIST_HEAD(writers); /* oldest first */
static u64 head; /* all bytes ever reserved; the last buffer.size of them are held */

static struct ktext_buffer buffer;

static bool reserve(struct writer *writer, size_t size)
{
	struct writer *oldest;
	unsigned long flags;
	bool fits;

	raw_spin_lock_irqsave(&image_lock, flags);
	/* A writer that is still copying must not get to overwrite this newer image. */
	oldest = list_first_entry_or_null(&writers, struct writer, link);
	fits = head + size - (oldest ? oldest->pos : head) <= buffer.size;
	if (fits) {
		writer->pos = head;
		head += size;
		writer->end = head;
		list_add_tail(&writer->link, &writers);
	}
	raw_spin_unlock_irqrestore(&image_lock, flags);
	return fits;
}

struct ktext_image ktext_image_keep(unsigned long addr, size_t size)
{
	struct ktext_image image = { .size = size };
	struct writer writer;
	unsigned long flags;

	if (size && ktext_memory_read(&image.fill, addr, sizeof(image.fill)) &&
	    ktext_memory_is(addr, size, image.fill)) {
		image.state = KTEXT_IMAGE_FILLED;
	} else if (reserve(&writer, size)) {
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
	if (pos > head || size > head - pos)
		err = -ERANGE;
	else if (head - pos > buffer.size)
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
	u64 end = READ_ONCE(head);

	if (pos > end || size > end - pos || end - pos > buffer.size)
		return false;
	ktext_buffer_read(&buffer, pos, dst, size);
	return true;
}

void __init ktext_images_describe(struct ktext_anchor_images *images)
{
	*images = (struct ktext_anchor_images){ (unsigned long)buffer.data, buffer.size,
						(unsigned long)&head };
}

struct ktext_usage ktext_images_usage(void)
{
	return (struct ktext_usage){ min_t(u64, READ_ONCE(head), buffer.size), buffer.size };
}

int __init ktext_images_init(void)
{
	return ktext_buffer_init(&buffer, "images_kb", images_kb);
}

void ktext_images_exit(void)
{
	ktext_memory_free(buffer.data);
}
