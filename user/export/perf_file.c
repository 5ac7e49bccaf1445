// SPDX-License-Identifier: GPL-2.0
/* Encodes the records of a perf.data, and at the end its features and its header. */
#include <ctype.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "base/alloc.h"
#include "export/perf_file.h"

/* From perf's own headers, which no package installs. */
#define RECORD_FINISHED_ROUND 68
#define MISC_BUILD_ID_SIZE 0x8000
#define BUILD_ID_MAX 20
#define NAME_ALIGN 64

enum feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CLOCK_DATA = 29,
};

/* perf's buffers for the names of maps and symbols are 256 bytes or more. */
#define NAME_MAX_BYTES 255
/* Old and new bytes of this length fit in a record, whose size has 16 bits. */
#define POKE_MAX 16384
/* perf holds records back to sort them, two rounds at most. */
#define ROUND_BYTES (1 << 20)
#define EVENT_ID 1

struct section {
	uint64_t offset, size;
};

struct file_header {
	char magic[8];
	uint64_t size;
	uint64_t attr_size;
	struct section attrs, data, event_types;
	uint64_t features[4];
};

/* An older perf refuses a larger attr than its own, so use the first size that has clockid. */
struct file_start {
	struct file_header header;
	uint8_t attr[PERF_ATTR_SIZE_VER3];
	struct section ids;
	uint64_t id;
};

struct build_id {
	uint8_t bytes[BUILD_ID_MAX];
	uint8_t size;
};

static void put(FILE *out, const void *bytes, size_t size)
{
	if (size)
		fwrite_unlocked(bytes, 1, size, out);
}

static void put_zeros(FILE *out, size_t size)
{
	while (size--)
		putc_unlocked(0, out);
}

static struct build_id parse_build_id(const char *hex)
{
	struct build_id id = {};

	for (; hex && id.size < BUILD_ID_MAX && isxdigit(hex[0]) && isxdigit(hex[1]); hex += 2)
		id.bytes[id.size++] = strtoul((char[]){ hex[0], hex[1], '\0' }, NULL, 16);
	return id;
}

static void begin_record(struct perf_file *file, uint32_t type, uint16_t misc, size_t size)
{
	struct perf_event_header header = {
		.type = type,
		.misc = misc,
		.size = sizeof(header) + roundup(size, 8) + sizeof(file->id),
	};

	put(file->out, &header, sizeof(header));
	file->data_size += header.size;
}

static void end_record(struct perf_file *file, size_t size)
{
	struct perf_event_header round = { .type = RECORD_FINISHED_ROUND, .size = sizeof(round) };

	put_zeros(file->out, roundup(size, 8) - size);
	put(file->out, &file->id, sizeof(file->id));
	if (file->data_size - file->round_start >= ROUND_BYTES) {
		put(file->out, &round, sizeof(round));
		file->data_size += sizeof(round);
		file->round_start = file->data_size;
	}
}

static void named_record(struct perf_file *file, uint32_t type, uint16_t misc, const void *body,
			 size_t size, const char *name)
{
	char *text = export_escape(name, NAME_MAX_BYTES);
	size_t text_size = strlen(text) + 1;

	begin_record(file, type, misc, size + text_size);
	put(file->out, body, size);
	put(file->out, text, text_size);
	end_record(file, size + text_size);
	free(text);
}

void perf_file_mmap(struct perf_file *file, const char *name, uint64_t addr, uint64_t size,
		    uint64_t pgoff, const char *build_id)
{
	struct build_id id = parse_build_id(build_id);
	struct {
		uint32_t pid, tid;
		uint64_t addr, size, pgoff;
		uint8_t id_size, reserved[3], id[BUILD_ID_MAX];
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
	named_record(file, PERF_RECORD_MMAP2,
		     PERF_RECORD_MISC_KERNEL | (id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0),
		     &body, sizeof(body), name);
}

void perf_file_comm(struct perf_file *file, const char *comm)
{
	uint32_t body[] = { file->id.pid, file->id.tid };

	named_record(file, PERF_RECORD_COMM, 0, body, sizeof(body), comm);
}

void perf_file_lost(struct perf_file *file, uint64_t count)
{
	uint64_t body[] = { EVENT_ID, count };

	begin_record(file, PERF_RECORD_LOST, 0, sizeof(body));
	put(file->out, body, sizeof(body));
	end_record(file, sizeof(body));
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
		size_t total = sizeof(body) + body.old_len + body.new_len;

		begin_record(file, PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_KERNEL, total);
		put(file->out, &body, sizeof(body));
		if (old)
			put(file->out, old + done, len);
		if (new)
			put(file->out, new + done, len);
		end_record(file, total);
	}
}

void perf_file_begin(struct perf_file *file, FILE *out)
{
	*file = (struct perf_file){ .out = out };
	put_zeros(out, sizeof(struct file_start));
}

static void put_string_feature(FILE *out, const char *string)
{
	char *text = export_escape(string, NAME_MAX_BYTES);
	size_t len = strlen(text);
	uint32_t size = roundup(len + 1, NAME_ALIGN);

	put(out, &size, sizeof(size));
	put(out, text, len);
	put_zeros(out, size - len);
	free(text);
}

static void put_build_id_feature(FILE *out, const char *hex)
{
	struct {
		struct perf_event_header header;
		uint32_t pid;
		struct build_id id;
		uint8_t reserved[3];
		char name[NAME_ALIGN];
	} entry = {
		.header.misc = PERF_RECORD_MISC_KERNEL | MISC_BUILD_ID_SIZE,
		.header.size = sizeof(entry),
		.pid = PERF_FILE_NOBODY,
		.id = parse_build_id(hex),
		.name = EXPORT_KERNEL_NAME,
	};

	if (entry.id.size)
		put(out, &entry, sizeof(entry));
}

static void put_feature(FILE *out, enum feature feature, const struct exporter *exporter)
{
	const struct store_info *info = &exporter->info;
	uint32_t cpus[2] = {}; /* how many there can be, and how many are online */
	struct {
		uint32_t version, clock;
		uint64_t realtime_ns, clock_ns;
	} clock = { 1, CLOCK_MONOTONIC, wall_date(&info->wall, info->start_ns), info->start_ns };

	switch (feature) {
	case FEATURE_BUILD_ID:
		put_build_id_feature(out, export_build_id(exporter, KTEXT_OBJECT_VMLINUX));
		break;
	case FEATURE_HOSTNAME:
		put_string_feature(out, info->host);
		break;
	case FEATURE_OSRELEASE:
		put_string_feature(out, info->release);
		break;
	case FEATURE_ARCH:
		put_string_feature(out, exporter->replay->map->arch->name);
		break;
	case FEATURE_NRCPUS:
		for (size_t i = 0; i < info->nr_cpus; i++) {
			cpus[0] = MAX(cpus[0], info->cpus[i].first + info->cpus[i].count);
			cpus[1] += info->cpus[i].count;
		}
		put(out, cpus, sizeof(cpus));
		break;
	case FEATURE_CLOCK_DATA:
		put(out, &clock, sizeof(clock));
		break;
	}
}

/* The data is followed by a table of sections, and that by the sections. Returns their bitmap. */
static uint64_t put_features(FILE *out, const struct exporter *exporter)
{
	static const enum feature features[] = {
		FEATURE_BUILD_ID, FEATURE_HOSTNAME, FEATURE_OSRELEASE,
		FEATURE_ARCH,	  FEATURE_NRCPUS,   FEATURE_CLOCK_DATA,
	};
	struct section table[ARRAY_SIZE(features)];
	off_t table_offset = ftello(out);
	uint64_t bitmap = 0;

	put_zeros(out, sizeof(table));
	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		table[i].offset = ftello(out);
		put_feature(out, features[i], exporter);
		table[i].size = ftello(out) - table[i].offset;
		bitmap |= 1ULL << features[i];
	}
	fseeko(out, table_offset, SEEK_SET);
	put(out, table, sizeof(table));
	return bitmap;
}

void perf_file_end(struct perf_file *file, const struct exporter *exporter)
{
	/* What "perf record -a -k mono --kcore -e dummy" asks for. */
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = PERF_ATTR_SIZE_VER3,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_CPU,
		.mmap = 1,
		.comm = 1,
		.sample_id_all = 1,
		.mmap2 = 1,
		.use_clockid = 1,
		.ksymbol = 1,
		.text_poke = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	const size_t attr_size = offsetof(struct file_start, id) -
				 offsetof(struct file_start, attr);
	struct file_start start = {
		.header.magic = { 'P', 'E', 'R', 'F', 'I', 'L', 'E', '2' },
		.header.size = sizeof(start.header),
		.header.attr_size = attr_size,
		.header.attrs = { offsetof(struct file_start, attr), attr_size },
		.header.data = { sizeof(start), file->data_size },
		.header.features = { put_features(file->out, exporter) },
		.ids = { offsetof(struct file_start, id), sizeof(start.id) },
		.id = EVENT_ID,
	};

	memcpy(start.attr, &attr, sizeof(start.attr));
	fseeko(file->out, 0, SEEK_SET);
	put(file->out, &start, sizeof(start));
}
