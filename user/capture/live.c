// SPDX-License-Identifier: GPL-2.0
/* Opens a history of any kind, and feeds a store from a source. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "capture/capture.h"
#include "capture/live.h"
#include "source/dump/dump.h"

struct live {
	struct store_feed feed;
	struct source *source;
	struct capture capture;
	uint64_t oldest;
};

static struct live *live_of(struct store_feed *feed)
{
	return feed ? container_of(feed, struct live, feed) : NULL;
}

/* Ends each fetch, whose result is @ret, and makes what it brought visible. */
static int finish(struct live *live, int ret)
{
	struct capture *capture = &live->capture;

	if (!ret && capture->filters_stale)
		ret = capture_filters(capture);
	if (!ret && capture->stale && capture->sink.region) {
		ret = capture_regions(capture);
	} else if (!ret && capture->stale && capture->sink.attachment) {
		capture->stale = false;
		ret = capture_attachments(capture);
	}
	return ret ? ret : writer_commit(capture->writer);
}

static int fetch_table(struct store_feed *feed, uint64_t object, enum ktext_table which)
{
	struct live *live = live_of(feed);
	int ret;

	if (writer_info(live->capture.writer)->state == STORE_UNLOADED)
		return -ENOENT;
	ret = snapshot_table(&live->capture, object, which);
	if (ret != -ENOENT)
		return finish(live, ret);
	/* The object has been unloaded, so its tables are among the records. */
	ret = finish(live, capture_drain(&live->capture, UNKNOWN));
	return ret ? ret : -ENOENT;
}

static void live_close(struct store_feed *feed)
{
	struct live *live = live_of(feed);

	capture_exit(&live->capture);
	live->source->ops->close(live->source);
	free(live);
}

/* Continues the history from its end. From here on, closing @store closes @source. */
static int attach(struct store *store, struct source *source, unsigned int needs)
{
	struct live *live = xcalloc(1, sizeof(*live));
	struct capture *capture = &live->capture;

	if (!(needs & LIVE_QUIET))
		coverage_warn(&source->info, NULL);
	live->feed = (struct store_feed){ .fetch_table = fetch_table, .close = live_close };
	live->source = source;
	capture_init(capture, source, store_attach(store, &live->feed), needs);
	if (needs & LIVE_NO_REGIONS)
		capture->sink.region = NULL;
	if (!store_regions(store) || capture_resume(capture, store))
		return -EBADMSG;
	return store_refresh(store);
}

struct store *store_open_source(struct source *source, unsigned int needs)
{
	struct store_info info = source->info;
	struct store *store;

	info.holds = needs & (STORE_ALL | STORE_ATTACHMENTS | STORE_LOG);
	if (!(needs & LIVE_FROM_NOW)) {
		info.start_seq = 0;
		info.start_ns = source->load_time_ns;
		info.end_seq = 0;
		info.end_ns = source->load_time_ns;
	}
	store = store_new(&info);
	if (!attach(store, source, needs))
		return store;
	store_close(store);
	return NULL;
}

static int checkpoint(void *writer)
{
	return writer_checkpoint(writer);
}

int capture_whole(struct source *source, struct output *output)
{
	struct store_info info = source->info;
	struct capture capture;
	struct writer *writer;
	int err;

	info.holds |= STORE_UNLISTED | STORE_LOG;
	info.start_seq = 0;
	info.start_ns = source->load_time_ns;
	writer = writer_new(output, &info);
	if (!writer)
		return -EIO;
	capture_init(&capture, source, writer, info.holds);
	err = snapshot_all(&capture, checkpoint, writer);
	if (!err)
		err = capture_log(&capture);
	if (!err)
		err = snapshot_filter_mappings(&capture, checkpoint, writer);
	writer_advance(writer, source->info.end_seq, source->info.end_ns);
	capture_exit(&capture);
	return writer_close(writer, STORE_DUMPED) ? -EIO : err;
}

/* A dump is read once, into a recording in memory, which commands cannot tell from any other. */
static struct store *store_open_dump(const char *path)
{
	struct memory *memory = memory_open(path);
	struct source *source = memory ? source_open_dump(memory) : NULL;
	int fd = source ? memfd_create("dump", MFD_CLOEXEC) : -1;
	struct store *store = NULL;

	if (source && fd < 0)
		msg_error("cannot read %s: %m", path);
	if (fd >= 0 && !capture_whole(source, output_new(dup(fd), memory->path)))
		store = store_open_fd(fd, memory->path);
	else if (fd >= 0)
		close(fd);
	if (source)
		source->ops->close(source);
	if (memory)
		memory_close(memory);
	return store;
}

struct store *store_open(const char *path, unsigned int needs)
{
	struct source *source = path ? NULL : source_open_kernel();
	struct store *store = NULL;

	if (path)
		store = dump_recognizes(path) ? store_open_dump(path) : store_open_file(path);
	if (store)
		coverage_warn(store_info(store), path);
	if (source)
		store = store_open_source(source, needs);
	if (store && !(needs & LIVE_QUIET))
		text_set_wall_clock(&store_info(store)->wall);
	return store;
}

int store_go_live(struct store *store)
{
	const struct store_info *info = store_info(store);
	struct source *source;

	if (store_feed(store))
		return store_refresh(store);
	source = source_open_kernel();
	if (!source)
		return -ENODEV;
	if (source->info.instance == info->instance && source->info.end_seq >= info->end_seq)
		return attach(store, source, STORE_ALL);
	source->ops->close(source);
	return msg_fail(
		-EIDRM,
		"the recording is from another boot or another load of ktext: record again");
}

int store_refresh(struct store *store)
{
	struct live *live = live_of(store_feed(store));
	struct module_status status;
	int ret;

	if (!live)
		return 0;
	ret = capture_log(&live->capture);
	if (!ret)
		ret = live->source->ops->status(live->source, &status);
	if (ret)
		return ret;
	live->oldest = status.oldest;
	live->capture.copy_ns = status.time_ns;
	capture_status(&live->capture, &status);
	ret = capture_drain(&live->capture, status.head);
	if (!ret)
		writer_advance(live->capture.writer, 0, status.time_ns);
	return finish(live, ret);
}

int store_fetch_text(struct store *store, uint64_t addr, uint64_t size)
{
	struct live *live = live_of(store_feed(store));

	return live ? finish(live, snapshot_text(&live->capture, addr, size)) : 0;
}

uint64_t live_oldest(const struct store *store)
{
	return store_feed(store) ? live_of(store_feed(store))->oldest : 0;
}

struct capture *live_capture(const struct store *store)
{
	return &live_of(store_feed(store))->capture;
}
