// SPDX-License-Identifier: GPL-2.0
/*
 * Parses as much of a perf.data as it takes to find each record's time and each sample's addresses.
 * All else is passed on as it is, so records and features of a later perf do no harm.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <zstd.h>

#include "base/alloc.h"
#include "base/message.h"
#include "export/perf_reader.h"
#include "format/codec.h"

#define WORD sizeof(uint64_t)
#define BUFFER_SIZE (256 << 10)
#define PIPE_HEADER_SIZE 16
#define ATTR_SIZE_MAX 4096
/* The fields that every record may end with. */
#define SAMPLE_ID_FIELDS                                                               \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define BEFORE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define BEFORE_ID (BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define BEFORE_READ (BEFORE_ID | SAMPLE_ID_FIELDS | PERF_SAMPLE_PERIOD)

struct perf_id {
	uint64_t id;
	const struct perf_event_attr *attr;
};

/* Records that have been read, of which the last may be incomplete. */
struct buffer {
	uint8_t data[BUFFER_SIZE];
	size_t size;
};

struct walk {
	struct perf_reader *reader;
	int (*fn)(const struct perf_record *record, void *arg);
	void *arg;
	const struct perf_id *last_id;
	uint64_t trace_left; /* of what follows a PERF_RECORD_AUXTRACE */
	ZSTD_DStream *zstd;
	struct buffer outer, inner;
};

static size_t words_of(uint64_t type, uint64_t fields)
{
	size_t nr = 0;

	for (type &= fields; type; type &= type - 1)
		nr++;
	return nr;
}

static int refuse_damage(const struct perf_reader *reader)
{
	return msg_fail(-EBADMSG,
			"%s is cut short or damaged: copy it again, or try 'perf report' on it",
			reader->path);
}

static int read_at(struct perf_reader *reader, void *to, size_t size, uint64_t offset)
{
	ssize_t done = offset > reader->file_size ? 0 : pread(reader->fd, to, size, (off_t)offset);

	if (done < 0)
		return msg_fail(-errno, "cannot read %s: %m", reader->path);
	return (size_t)done == size ? 0 : refuse_damage(reader);
}

/* Sections do not overlap, so together they fit in *@room. Zeroes follow, up to @at_least. */
static int read_blob(struct perf_reader *reader, struct perf_section section, size_t at_least,
		     uint64_t *room, struct bytes *blob)
{
	if (section.size > *room)
		return refuse_damage(reader);
	*room -= section.size;
	*blob = (struct bytes){ xcalloc(MAX(section.size, at_least) + WORD, 1), section.size,
				section.size };
	return read_at(reader, blob->data, blob->size, section.offset);
}

static int read_events(struct perf_reader *reader, const struct perf_file_header *header,
		       uint64_t *room)
{
	struct perf_head *head = &reader->head;
	struct perf_section attr = { header->attrs.offset, header->attr_size - sizeof(attr) }, ids;

	if (attr.size < PERF_ATTR_SIZE_VER0 || attr.size > ATTR_SIZE_MAX ||
	    header->attrs.size < header->attr_size)
		return refuse_damage(reader);
	for (uint64_t left = header->attrs.size / header->attr_size; left--;
	     attr.offset += header->attr_size) {
		struct perf_event *event = array_push(head->events, head->nr_events);
		int err = read_blob(reader, attr, sizeof(struct perf_event_attr), room,
				    &event->attr);

		if (!err)
			err = read_at(reader, &ids, sizeof(ids), attr.offset + attr.size);
		if (!err)
			err = read_blob(reader, ids, 0, room, &event->ids);
		if (err)
			return err;
		for (size_t i = 0; i < ids.size / WORD; i++)
			*array_push(reader->ids, reader->nr_ids) =
				(struct perf_id){ perf_word(event->ids.data, i), perf_attr(event) };
	}
	array_sort(reader->ids, reader->nr_ids, compare_u64_at);
	return 0;
}

static int read_features(struct perf_reader *reader, const struct perf_file_header *header,
			 uint64_t *room)
{
	uint64_t at = header->data.offset + header->data.size;
	struct perf_section section;
	int err = 0;

	for (size_t i = 0; !err && i < NR_FEATURES; i++) {
		if (!(header->features[i / 64] >> i % 64 & 1))
			continue;
		err = read_at(reader, &section, sizeof(section), at);
		if (!err)
			err = read_blob(reader, section, 0, room, &reader->head.features[i]);
		at += sizeof(section);
	}
	return err;
}

static int check_events(struct perf_reader *reader)
{
	const struct perf_head *head = &reader->head;

	reader->monotonic = perf_attr(head->events)->use_clockid;
	for (size_t i = 0; i < head->nr_events; i++) {
		const struct perf_event_attr *attr = perf_attr(&head->events[i]);

		if (!(attr->sample_type & PERF_SAMPLE_TIME) || !attr->sample_id_all)
			return msg_fail(-EINVAL,
					"%s has no time stamps: make it with 'perf record -T'",
					reader->path);
		if (attr->use_clockid != reader->monotonic ||
		    (attr->use_clockid && attr->clockid != CLOCK_MONOTONIC))
			return msg_fail(
				-EINVAL,
				"%s is on a clock that ktext does not keep: make it with 'perf record -k mono'",
				reader->path);
		if (attr->write_backward)
			return msg_fail(
				-EINVAL,
				"%s is not in order of time: make it with 'perf record --no-overwrite'",
				reader->path);
	}
	return 0;
}

static int open_file(struct perf_reader *reader, const char *path)
{
	struct stat st;
	bool is_folder = !stat(path, &st) && S_ISDIR(st.st_mode);

	reader->path = xasprintf("%s%s", path, is_folder ? "/data" : "");
	reader->fd = open(reader->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (reader->fd < 0 || fstat(reader->fd, &st))
		return msg_fail(-errno, "cannot open %s: %m", reader->path);
	if (!S_ISREG(st.st_mode))
		return msg_fail(-EINVAL,
				"%s is not a regular file: save it with 'perf inject -i - -o FILE'",
				path);
	reader->file_size = st.st_size;
	return 0;
}

int perf_reader_open(struct perf_reader *reader, const char *path)
{
	struct perf_file_header header = {};
	uint64_t room;
	int err;

	*reader = (struct perf_reader){};
	err = open_file(reader, path);
	if (!err)
		err = read_at(reader, &header, MIN(sizeof(header), reader->file_size), 0);
	if (err)
		return err;
	if (memcmp(header.magic, PERF_FILE_MAGIC, sizeof(header.magic)) != 0)
		return msg_fail(
			-EINVAL,
			"%s is no perf.data of a little-endian machine: name the file that 'perf record' wrote, uncompressed",
			reader->path);
	if (header.size == PIPE_HEADER_SIZE)
		return msg_fail(
			-EINVAL,
			"%s was written to a pipe: use 'perf record -o FILE', or with perf 6.12 or later 'perf inject -i - -o FILE <%s'",
			path, path);
	if (!header.data.size && reader->file_size > sizeof(header))
		return msg_fail(
			-EINVAL,
			"%s was never finished: let 'perf record' end, or stop it with Ctrl-C",
			path);
	if (header.data.offset > reader->file_size ||
	    header.data.size > reader->file_size - header.data.offset)
		return refuse_damage(reader);
	reader->data = header.data;
	room = reader->file_size - header.data.size;
	err = read_events(reader, &header, &room);
	if (!err)
		err = read_features(reader, &header, &room);
	if (!err && reader->head.features[FEATURE_DIR_FORMAT].data)
		return msg_fail(
			-EINVAL,
			"%s is in one file for each thread: make it with 'perf record', without --threads",
			path);
	return err ? err : check_events(reader);
}

void perf_reader_close(struct perf_reader *reader)
{
	if (reader->fd >= 0)
		close(reader->fd);
	perf_head_free(&reader->head);
	free(reader->ids);
	free(reader->path);
}

/* Where events differ, perf sees to it that the id has the same place in all their records. */
static const struct perf_event_attr *find_attr(struct walk *walk, const struct perf_record *record)
{
	const struct perf_reader *reader = walk->reader;
	const struct perf_event_attr *first = perf_attr(reader->head.events);
	uint64_t type = first->sample_type, id;
	size_t nr = record->header.size / WORD, at;

	if (reader->head.nr_events == 1 || !(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return first;
	if (record->header.type == PERF_RECORD_SAMPLE)
		at = type & PERF_SAMPLE_IDENTIFIER ? 1 : 1 + words_of(type, BEFORE_ID);
	else
		at = type & PERF_SAMPLE_IDENTIFIER ?
			     nr - 1 :
			     nr - 1 - words_of(type, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
	if (at >= nr)
		return NULL;
	id = perf_word(record->bytes, at);
	if (walk->last_id && walk->last_id->id == id)
		return walk->last_id->attr;
	at = bisect(i, reader->nr_ids, reader->ids[i].id < id);
	if (at == reader->nr_ids || reader->ids[at].id != id)
		return id ? NULL : first;
	walk->last_id = &reader->ids[at];
	return walk->last_id->attr;
}

static bool find_time(struct walk *walk, struct perf_record *record)
{
	size_t nr = record->header.size / WORD, at, trailer;

	record->attr = find_attr(walk, record);
	if (!record->attr)
		return false;
	if (record->header.type == PERF_RECORD_SAMPLE) {
		at = 1 + words_of(record->attr->sample_type, BEFORE_TIME);
	} else {
		trailer = words_of(record->attr->sample_type, SAMPLE_ID_FIELDS);
		if (trailer >= nr)
			return false;
		record->body_end = (nr - trailer) * WORD;
		at = nr - trailer + !!(record->attr->sample_type & PERF_SAMPLE_TID);
	}
	record->time = at < nr ? perf_word(record->bytes, at) : 0;
	/* perf leaves this in some records that it makes up. */
	record->time = record->time == UINT64_MAX ? 0 : record->time;
	return at < nr;
}

/* Takes each whole record out of @buffer. */
static int drain(struct walk *walk, struct buffer *buffer,
		 int (*take)(struct walk *, struct perf_record *))
{
	size_t at = 0;
	int err = 0;

	while (!err && at < buffer->size) {
		struct perf_record record = { .bytes = buffer->data + at };

		if (walk->trace_left) {
			record.header.size = MIN(MIN(walk->trace_left, buffer->size - at),
						 UINT16_MAX);
			walk->trace_left -= record.header.size;
			at += record.header.size;
			err = walk->fn(&record, walk->arg);
			continue;
		}
		if (buffer->size - at < sizeof(record.header))
			break;
		memcpy(&record.header, record.bytes, sizeof(record.header));
		if (record.header.size < sizeof(record.header))
			return refuse_damage(walk->reader);
		if (record.header.size > buffer->size - at)
			break;
		at += record.header.size;
		err = take(walk, &record);
	}
	buffer->size -= at;
	memmove(buffer->data, buffer->data + at, buffer->size);
	return err;
}

static int take_plain(struct walk *walk, struct perf_record *record)
{
	if (record->header.type == PERF_RECORD_AUXTRACE) {
		if (record->header.size < 2 * WORD)
			return refuse_damage(walk->reader);
		walk->trace_left = perf_word(record->bytes, 1);
	}
	if (record->header.type < PERF_RECORD_OF_TOOL && !find_time(walk, record))
		return refuse_damage(walk->reader);
	return walk->fn(record, walk->arg);
}

/* All compressed records together are one stream, and a record inside may straddle two. */
static int take_any(struct walk *walk, struct perf_record *record)
{
	ZSTD_inBuffer in = { record->bytes, record->header.size, sizeof(record->header) };
	ZSTD_outBuffer out = { walk->inner.data, BUFFER_SIZE };
	int err;

	if (record->header.type == PERF_RECORD_COMPRESSED2) {
		in.pos += WORD;
		if (in.size < in.pos || perf_word(record->bytes, 1) > in.size - in.pos)
			return refuse_damage(walk->reader);
		in.size = in.pos + perf_word(record->bytes, 1);
	} else if (record->header.type != PERF_RECORD_COMPRESSED) {
		return take_plain(walk, record);
	}
	do {
		out.pos = walk->inner.size;
		if (ZSTD_isError(ZSTD_decompressStream(walk->zstd, &out, &in)))
			return refuse_damage(walk->reader);
		walk->inner.size = out.pos;
		err = drain(walk, &walk->inner, take_plain);
	} while (!err && (in.pos < in.size || out.pos == out.size));
	return err;
}

int perf_reader_walk(struct perf_reader *reader, int (*fn)(const struct perf_record *, void *),
		     void *arg)
{
	struct walk *walk = xcalloc(1, sizeof(*walk));
	struct buffer *outer = &walk->outer;
	int err = 0;

	walk->reader = reader;
	walk->fn = fn;
	walk->arg = arg;
	walk->zstd = xcheck(ZSTD_createDStream());
	for (uint64_t done = 0, size; !err && done < reader->data.size; done += size) {
		size = MIN(reader->data.size - done, BUFFER_SIZE - outer->size);
		err = read_at(reader, outer->data + outer->size, size, reader->data.offset + done);
		outer->size += size;
		if (!err)
			err = drain(walk, outer, take_any);
	}
	if (!err && (outer->size || walk->inner.size || walk->trace_left))
		err = refuse_damage(reader);
	ZSTD_freeDStream(walk->zstd);
	free(walk);
	return err;
}

static const uint8_t *skip_words(struct cursor *words, uint64_t nr, size_t each)
{
	/* No record has that many, and the product must not wrap round. */
	return get_raw(words, MIN(nr, UINT16_MAX) * each * WORD);
}

static uint64_t take_word(struct cursor *words)
{
	const uint8_t *word = get_raw(words, WORD);

	return word ? load64(word) : 0;
}

static void skip_counts(struct cursor *words, uint64_t format)
{
	uint64_t nr = format & PERF_FORMAT_GROUP ? take_word(words) : 1;

	skip_words(words,
		   words_of(format,
			    PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING),
		   1);
	skip_words(words, nr, 1 + words_of(format, PERF_FORMAT_ID | PERF_FORMAT_LOST));
}

bool perf_sample_parse(const struct perf_record *record, struct perf_sample *sample)
{
	struct cursor words = CURSOR(record->bytes + WORD, record->header.size - WORD);
	uint64_t type = record->attr->sample_type;

	/* The time comes after the instruction pointer, and has been found. */
	*sample = (struct perf_sample){
		type & PERF_SAMPLE_IP ? perf_word(words.at, !!(type & PERF_SAMPLE_IDENTIFIER)) : 0
	};
	if (!(type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK)))
		return true;
	skip_words(&words, words_of(type, BEFORE_READ), 1);
	if (type & PERF_SAMPLE_READ)
		skip_counts(&words, record->attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		sample->nr_chain = take_word(&words);
		sample->chain = skip_words(&words, sample->nr_chain, 1);
	}
	if (!(type & PERF_SAMPLE_BRANCH_STACK))
		return !words.bad;
	/* Raw data starts with its size in half a word, and fills whole words. */
	if (type & PERF_SAMPLE_RAW)
		skip_words(&words, (uint32_t)take_word(&words) / WORD, 1);
	sample->nr_branches = take_word(&words);
	skip_words(&words, !!(record->attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX), 1);
	sample->branches = skip_words(&words, sample->nr_branches, 3);
	return !words.bad;
}

bool perf_map_parse(const struct perf_record *record, struct perf_map *map)
{
	/* The word at which the name starts, with the header as the first. */
	static const uint8_t names[] = {
		[PERF_RECORD_MMAP] = 5, [PERF_RECORD_MMAP2] = 9, [PERF_RECORD_KSYMBOL] = 3
	};
	uint32_t type = record->header.type, misc = record->header.misc;
	size_t name = type < ARRAY_SIZE(names) ? names[type] * WORD : 0;
	const uint8_t *bytes = record->bytes;

	if (!name || name >= record->body_end || !memchr(bytes + name, 0, record->body_end - name))
		return false;
	*map = (struct perf_map){ record->time, .name = (const char *)bytes + name };
	if (type == PERF_RECORD_KSYMBOL) {
		map->addr = perf_word(bytes, 1);
		map->size = (uint32_t)perf_word(bytes, 2);
		map->is_symbol = true;
		map->is_withdrawal = perf_word(bytes, 2) >> 48 &
				     PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
		return true;
	}
	map->addr = perf_word(bytes, 2);
	map->size = perf_word(bytes, 3);
	if (type == PERF_RECORD_MMAP2 && (misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
		map->id.size = MIN(bytes[5 * WORD], PERF_BUILD_ID_MAX);
		memcpy(map->id.bytes, bytes + 5 * WORD + 4, map->id.size);
	}
	return (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

bool perf_poke_parse(const struct perf_record *record, struct change *poke)
{
	struct {
		uint64_t header, addr;
		uint16_t old_len, new_len;
	} __attribute__((packed)) head;

	if (record->header.type != PERF_RECORD_TEXT_POKE || record->body_end < sizeof(head))
		return false;
	memcpy(&head, record->bytes, sizeof(head));
	if (sizeof(head) + head.old_len + head.new_len > record->body_end)
		return false;
	*poke = (struct change){ head.addr, head.new_len,
				 .new = record->bytes + sizeof(head) + head.old_len };
	return poke->len;
}

/* Zeroes follow each blob, so a string in one always ends. */
const char *perf_feature_string(const struct bytes *feature)
{
	return feature->size > sizeof(uint32_t) ? (const char *)feature->data + sizeof(uint32_t) :
						  NULL;
}

const char *perf_build_id_next(const struct bytes *feature, size_t *offset,
			       struct perf_build_id_entry *entry)
{
	size_t at = *offset, left = feature->size - at;

	if (left < sizeof(*entry))
		return NULL;
	memcpy(entry, feature->data + at, sizeof(*entry));
	if (entry->header.size <= sizeof(*entry) || entry->header.size > left ||
	    feature->data[at + entry->header.size - 1])
		return NULL;
	if (!(entry->header.misc & PERF_MISC_BUILD_ID_SIZE) || entry->id.size > PERF_BUILD_ID_MAX)
		entry->id.size = PERF_BUILD_ID_MAX;
	*offset += entry->header.size;
	return (const char *)feature->data + at + sizeof(*entry);
}

bool perf_build_id_is_of_vmlinux(const struct perf_build_id_entry *entry, const char *name)
{
	if ((entry->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL)
		return false;
	return *name == '[' ?
		       !strcmp(name, EXPORT_KERNEL_NAME) :
		       !strstr(basename(name), ".ko") && strncmp(name, "bpf_", strlen("bpf_"));
}
