// SPDX-License-Identifier: GPL-2.0
/* Encodes the records of a perf.data, and at the end its features and its header. */
#include <ctype.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "base/alloc.h"
#include "export/perf_file.h"

#define NAME_ALIGN 64
/* perf's buffers for the names of maps and symbols are 256 bytes or more. */
#define NAME_MAX_BYTES 255
/* Old and new bytes of this length fit in a record, whose size has 16 bits. */
#define POKE_MAX 16384
/* perf holds records back to sort them, two rounds at most. */
#define ROUND_BYTES (1 << 20)
#define EVENT_ID 1

static void put(FILE *out, const void *bytes, size_t size)
{
	if (size)
		fwrite_unlocked(bytes, 1, size, out);
}

/* Adds @size bytes to @to, and then zeroes up to @padded. */
static void append(struct bytes *to, const void *data, size_t size, size_t padded)
{
	memset(mempcpy(bytes_extend(to, padded), data, size), 0, padded - size);
}

#define APPEND(to, value) put_raw(to, &(value), sizeof(value))

struct perf_build_id perf_build_id_of(const char *hex)
{
	struct perf_build_id id = {};

	for (; hex && id.size < PERF_BUILD_ID_MAX && isxdigit(hex[0]) && isxdigit(hex[1]); hex += 2)
		id.bytes[id.size++] = strtoul((char[]){ hex[0], hex[1], '\0' }, NULL, 16);
	return id;
}

void perf_file_copy(struct perf_file *file, const void *records, size_t size)
{
	put(file->out, records, size);
	file->header.data.size += size;
}

void perf_file_in_order(struct perf_file *file)
{
	struct perf_event_header round = { PERF_RECORD_FINISHED_ROUND, .size = sizeof(round) };

	if (file->header.data.size - file->round_start >= ROUND_BYTES) {
		perf_file_copy(file, &round, sizeof(round));
		file->round_start = file->header.data.size;
	}
}

/* Adds what ends a record to its body. An id of 0 stands for the first event. */
static void add_sample_id(struct perf_file *file)
{
	uint64_t type = perf_attr(file->head->events)->sample_type, words[6] = {};
	size_t nr = 0;

	if (type & PERF_SAMPLE_TID)
		words[nr++] = (uint64_t)file->id.tid << 32 | file->id.pid;
	words[nr++] = file->id.time;
	nr += __builtin_popcountll(type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
	if (type & PERF_SAMPLE_CPU)
		words[nr++] = file->id.cpu;
	put_raw(&file->body, words, (nr + !!(type & PERF_SAMPLE_IDENTIFIER)) * sizeof(*words));
}

/* Writes the record in file->body, and empties that. */
static void put_record(struct perf_file *file, uint32_t type, uint16_t misc)
{
	struct perf_event_header header = { type, misc };
	struct bytes *body = &file->body;

	append(body, "", 0, roundup(body->size, 8) - body->size);
	add_sample_id(file);
	header.size = sizeof(header) + body->size;
	perf_file_copy(file, &header, sizeof(header));
	perf_file_copy(file, body->data, body->size);
	body->size = 0;
}

static void named_record(struct perf_file *file, uint32_t type, uint16_t misc, const void *body,
			 size_t size, const char *name)
{
	char *text = export_escape(name, NAME_MAX_BYTES);

	put_raw(&file->body, body, size);
	put_raw(&file->body, text, strlen(text) + 1);
	put_record(file, type, misc);
	free(text);
}

void perf_file_mmap(struct perf_file *file, const char *name, uint64_t addr, uint64_t size,
		    uint64_t pgoff, struct perf_build_id id)
{
	struct {
		uint32_t pid, tid;
		uint64_t addr, size, pgoff;
		uint8_t id_size, reserved[3], id[PERF_BUILD_ID_MAX];
		uint32_t prot, flags;
	} body = {
		.pid = PERF_FILE_NOBODY,
		.tid = PERF_FILE_NOBODY,
		.addr = addr,
		.size = size,
		.pgoff = pgoff,
		.id_size = id.size,
		.prot = PROT_READ | PROT_EXEC,
	};

	memcpy(body.id, id.bytes, sizeof(body.id));
	if (id.size)
		named_record(file, PERF_RECORD_MMAP2,
			     PERF_RECORD_MISC_KERNEL | PERF_RECORD_MISC_MMAP_BUILD_ID, &body,
			     sizeof(body), name);
	else
		named_record(file, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, &body,
			     offsetof(typeof(body), id_size), name);
}

void perf_file_comm(struct perf_file *file, const char *comm)
{
	uint32_t body[] = { file->id.pid, file->id.tid };

	named_record(file, PERF_RECORD_COMM, 0, body, sizeof(body), comm);
}

void perf_file_lost(struct perf_file *file, uint64_t count)
{
	uint64_t body[] = { EVENT_ID, count };

	APPEND(&file->body, body);
	put_record(file, PERF_RECORD_LOST, 0);
}

/* perf applies TEXT_POKE only to symbols of type OOL, so even BPF programs are that. */
void perf_file_ksymbol(struct perf_file *file, const char *name, uint64_t addr, uint32_t size,
		       bool unregister)
{
	struct {
		uint64_t addr;
		uint32_t size;
		uint16_t type, flags;
	} body = { addr, size, PERF_RECORD_KSYMBOL_TYPE_OOL,
		   unregister ? PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER : 0 };

	named_record(file, PERF_RECORD_KSYMBOL, 0, &body, sizeof(body), name);
}

void perf_file_text_poke(struct perf_file *file, uint64_t addr, size_t size, const uint8_t *old,
			 const uint8_t *new)
{
	for (size_t done = 0; done < size; done += POKE_MAX) {
		uint16_t len = MIN(size - done, POKE_MAX);
		struct {
			uint64_t addr;
			uint16_t old_len, new_len;
		} __attribute__((packed)) body = { addr + done, old ? len : 0, new ? len : 0 };

		APPEND(&file->body, body);
		if (old)
			put_raw(&file->body, old + done, len);
		if (new)
			put_raw(&file->body, new + done, len);
		put_record(file, PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_KERNEL);
	}
}

static void append_string(struct bytes *blob, const char *string)
{
	char *text = export_escape(string, NAME_MAX_BYTES);
	uint32_t size = roundup(strlen(text) + 1, NAME_ALIGN);

	APPEND(blob, size);
	append(blob, text, strlen(text), size);
	free(text);
}

void perf_head_add_build_id(struct perf_head *head, const char *name, struct perf_build_id id)
{
	size_t size = roundup(strlen(name) + 1, NAME_ALIGN);
	struct perf_build_id_entry entry = {
		.header.misc = PERF_RECORD_MISC_KERNEL | PERF_MISC_BUILD_ID_SIZE,
		.header.size = sizeof(entry) + size,
		.pid = PERF_FILE_NOBODY,
		.id = id,
	};

	if (!id.size)
		return;
	APPEND(&head->features[FEATURE_BUILD_ID], entry);
	append(&head->features[FEATURE_BUILD_ID], name, strlen(name), size);
}

void perf_head_of_history(struct perf_head *head, const struct exporter *exporter)
{
	/* What "perf record -a -k mono --kcore -e dummy" asks for. A decoder adds events. */
	static const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = PERF_ATTR_SIZE_VER3,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
		.mmap = 1,
		.comm = 1,
		.sample_id_all = 1,
		.mmap2 = 1,
		.use_clockid = 1,
		.ksymbol = 1,
		.text_poke = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	const struct store_info *info = &exporter->info;
	struct perf_clock_data clock = { 1, CLOCK_MONOTONIC, wall_date(&info->wall, info->start_ns),
					 info->start_ns };
	uint32_t cpus[2] = {}; /* how many there can be, and how many are online */
	uint64_t id = EVENT_ID;

	*head = (struct perf_head){ xcalloc(1, sizeof(*head->events)), 1 };
	APPEND(&head->events->attr, attr);
	APPEND(&head->events->ids, id);
	for (size_t i = 0; i < info->nr_cpus; i++) {
		cpus[0] = MAX(cpus[0], info->cpus[i].first + info->cpus[i].count);
		cpus[1] += info->cpus[i].count;
	}
	perf_head_add_build_id(head, EXPORT_KERNEL_NAME,
			       perf_build_id_of(export_build_id(exporter, KTEXT_OBJECT_VMLINUX)));
	append_string(&head->features[FEATURE_HOSTNAME], info->host);
	append_string(&head->features[FEATURE_OSRELEASE], info->release);
	append_string(&head->features[FEATURE_ARCH], exporter->replay->map->arch->name);
	APPEND(&head->features[FEATURE_NRCPUS], cpus);
	APPEND(&head->features[FEATURE_CLOCK_DATA], clock);
}

void perf_head_free(struct perf_head *head)
{
	for (size_t i = 0; i < head->nr_events; i++) {
		free(head->events[i].attr.data);
		free(head->events[i].ids.data);
	}
	free(head->events);
	for (size_t i = 0; i < NR_FEATURES; i++)
		free(head->features[i].data);
}

/* An older perf refuses a larger attr than its own, so the zeroes at the end are left out. */
static uint32_t attr_size_of(const struct perf_head *head)
{
	uint32_t size = PERF_ATTR_SIZE_VER3;

	for (size_t i = 0; i < head->nr_events; i++)
		for (size_t at = size; at < head->events[i].attr.size; at++)
			size = head->events[i].attr.data[at] ? roundup(at + 1, 8) : size;
	return size;
}

void perf_file_begin(struct perf_file *file, FILE *out, const struct perf_head *head)
{
	struct perf_section ids = { sizeof(file->header) };
	uint32_t size = attr_size_of(head);
	struct perf_file_header *header = &file->header;

	*file = (struct perf_file){ out, head, { PERF_FILE_NOBODY, PERF_FILE_NOBODY } };
	put(out, header, sizeof(*header));
	memcpy(header->magic, PERF_FILE_MAGIC, sizeof(header->magic));
	header->size = sizeof(*header);
	header->attr_size = size + sizeof(ids);
	for (size_t i = 0; i < head->nr_events; i++)
		put(out, head->events[i].ids.data, head->events[i].ids.size);
	header->attrs = (struct perf_section){ ftello(out), head->nr_events * header->attr_size };
	for (size_t i = 0; i < head->nr_events; i++) {
		const struct perf_event *event = &head->events[i];
		const size_t rest = offsetof(struct perf_event_attr, config);

		put(out, &perf_attr(event)->type, sizeof(uint32_t));
		put(out, &size, sizeof(size));
		put(out, event->attr.data + rest, size - rest);
		ids = (struct perf_section){ ids.offset + ids.size, event->ids.size };
		put(out, &ids, sizeof(ids));
	}
	header->data.offset = header->attrs.offset + header->attrs.size;
}

/* The data is followed by a table of the features' sections, and that by the sections. */
void perf_file_end(struct perf_file *file)
{
	const struct bytes *features = file->head->features;
	struct perf_section place = { file->header.data.offset + file->header.data.size };

	for (size_t i = 0; i < NR_FEATURES; i++)
		place.offset += features[i].data ? sizeof(place) : 0;
	for (size_t i = 0; i < NR_FEATURES; i++) {
		if (!features[i].data)
			continue;
		place = (struct perf_section){ place.offset + place.size, features[i].size };
		put(file->out, &place, sizeof(place));
		file->header.features[i / 64] |= 1ULL << i % 64;
	}
	for (size_t i = 0; i < NR_FEATURES; i++)
		put(file->out, features[i].data, features[i].size);
	fseeko(file->out, 0, SEEK_SET);
	put(file->out, &file->header, sizeof(file->header));
	bytes_free(&file->body);
}
