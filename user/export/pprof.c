// SPDX-License-Identifier: GPL-2.0
/*
 * A pprof profile with one sample for each operation: its task, its kernel stack
 * and what it patched. The fields of a message may come in any order, so each
 * string, function, mapping and location is written when it is first needed.
 */
#include <errno.h>
#include <search.h>
#include <string.h>
#include <zlib.h>

#include "base/alloc.h"
#include "export/export.h"
#include "format/codec.h"
#include "model/event.h"
#include "symbols/location.h"

/* The numbers of the fields of each message in pprof's profile.proto. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE = 14,
	TYPE_NAME = 1,
	TYPE_UNIT = 2,
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	SAMPLE_LABEL = 3,
	LABEL_KEY = 1,
	LABEL_STRING = 2,
	MAPPING_ID = 1,
	MAPPING_START = 2,
	MAPPING_LIMIT = 3,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_ADDR = 3,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
};

enum {
	VALUE_OPS,
	VALUE_SITES,
	VALUE_CROSS_CALLS,
	VALUE_TIME,
	VALUE_LOST,
	NR_VALUES
};

static const struct {
	const char *name, *unit;
} value_types[NR_VALUES] = {
	[VALUE_OPS] = { "operations", "count" },
	[VALUE_SITES] = { "sites", "count" },
	[VALUE_CROSS_CALLS] = { "cross_calls", "count" },
	[VALUE_TIME] = { "time", "nanoseconds" },
	[VALUE_LOST] = { "lost", "count" },
};

#define FLUSH_BYTES 65536
#define KERNEL_MAPPING 1

/* The wire types of protocol buffers. Their varint is what put_number() writes. */
#define WIRE_VARINT 0
#define WIRE_LENGTH 2

/* Numbers keys from 1, in the order in which they are first seen. */
struct ids {
	void *tree;
	uint64_t last;
};

struct id_key {
	uint64_t id;
	size_t size;
	const void *bytes;
};

struct pprof {
	const struct exporter *exporter;
	FILE *out;
	z_stream gzip;
	struct bytes profile; /* what has not been compressed yet */
	struct ids strings, functions, mappings, locations;
};

/* Leaves 0 out, which is what an absent field means. */
static void protobuf_uint(struct bytes *message, unsigned int field, uint64_t value)
{
	if (!value)
		return;
	put_number(message, field << 3 | WIRE_VARINT);
	put_number(message, value);
}

static void protobuf_bytes(struct bytes *message, unsigned int field, const void *bytes,
			   size_t size)
{
	put_number(message, field << 3 | WIRE_LENGTH);
	put_number(message, size);
	put_raw(message, bytes, size);
}

/* Frees @inner, and leaves it empty. */
static void protobuf_nest(struct bytes *message, unsigned int field, struct bytes *inner)
{
	protobuf_bytes(message, field, inner->data, inner->size);
	bytes_free(inner);
}

static int compare_keys(const void *left, const void *right)
{
	const struct id_key *a = left, *b = right;

	if (a->size != b->size)
		return a->size < b->size ? -1 : 1;
	return memcmp(a->bytes, b->bytes, a->size);
}

/* Returns whether the key is new. */
static bool get_id(struct ids *ids, const void *bytes, size_t size, uint64_t *id)
{
	struct id_key wanted = { .size = size, .bytes = bytes };
	struct id_key **node = xcheck(tsearch(&wanted, &ids->tree, compare_keys));
	bool new = *node == &wanted;

	if (new) {
		*node = xmalloc(sizeof(wanted) + size);
		**node = (struct id_key){ ++ids->last, size, memcpy(*node + 1, bytes, size) };
	}
	*id = (*node)->id;
	return new;
}

static uint64_t string_id(struct pprof *pprof, const char *string)
{
	uint64_t id = 0;

	if (string && *string && get_id(&pprof->strings, string, strlen(string), &id)) {
		char *text = export_escape(string, SIZE_MAX);

		protobuf_bytes(&pprof->profile, PROFILE_STRING, text, strlen(text));
		free(text);
	}
	return id;
}

/* A function gets no system name, or pprof would strip what looks like C++ from it. */
static uint64_t function_id(struct pprof *pprof, const char *name)
{
	uint64_t id, string = string_id(pprof, name);
	struct bytes function = {};

	if (get_id(&pprof->functions, &string, sizeof(string), &id)) {
		protobuf_uint(&function, FUNCTION_ID, id);
		protobuf_uint(&function, FUNCTION_NAME, string);
		protobuf_nest(&pprof->profile, PROFILE_FUNCTION, &function);
	}
	return id;
}

static uint64_t mapping_id(struct pprof *pprof, const char *file, const char *build_id,
			   uint64_t addr, uint64_t size)
{
	uint64_t key[] = { string_id(pprof, file), string_id(pprof, build_id), addr, size }, id;
	struct bytes mapping = {};

	if (get_id(&pprof->mappings, key, sizeof(key), &id)) {
		protobuf_uint(&mapping, MAPPING_ID, id);
		protobuf_uint(&mapping, MAPPING_START, addr);
		protobuf_uint(&mapping, MAPPING_LIMIT, addr + size);
		protobuf_uint(&mapping, MAPPING_FILE, key[0]);
		protobuf_uint(&mapping, MAPPING_BUILD_ID, key[1]);
		protobuf_uint(&mapping, MAPPING_HAS_FUNCTIONS, true);
		protobuf_nest(&pprof->profile, PROFILE_MAPPING, &mapping);
	}
	return id;
}

/*
 * pprof takes an address in a .ko as an offset in .text, so only that section
 * gets the build ID. Names have brackets, or pprof would take the first that
 * has none for the main binary, in place of the kernel.
 */
static uint64_t location_mapping(struct pprof *pprof, const struct location *location)
{
	const struct region *region = location->region;
	const struct symbol *section = NULL;
	const struct symtab *tab = NULL;
	char *title, *file;
	uint64_t id;

	if (!region)
		return 0;
	if (region->kind == KTEXT_REGION_VMLINUX)
		return KERNEL_MAPPING;
	if (region->object)
		tab = addrmap_symtab(pprof->exporter->replay->map, region->object,
				     KTEXT_TABLE_LAYOUT);
	if (tab)
		section = symtab_section_at(tab, location->addr);

	title = export_region_title(pprof->exporter, region);
	file = xasprintf("[%s]", title);
	if (section && region_holds(region, section->addr))
		id = mapping_id(pprof, file, strcmp(section->name, ".text") ? NULL : tab->build_id,
				section->addr,
				symtab_section_size(tab, section, region->addr + region->size));
	else
		id = mapping_id(pprof, file, NULL, region->addr, region->size);
	free(file);
	free(title);
	return id;
}

/* @name is NULL for an address without a symbol, and @addr 0 for a frame that is no code. */
static uint64_t location_id(struct pprof *pprof, uint64_t mapping, uint64_t addr, const char *name)
{
	uint64_t key[] = { mapping, addr, name ? function_id(pprof, name) : 0 }, id;
	struct bytes location = {}, line = {};

	if (!get_id(&pprof->locations, key, sizeof(key), &id))
		return id;
	protobuf_uint(&location, LOCATION_ID, id);
	protobuf_uint(&location, LOCATION_MAPPING, mapping);
	protobuf_uint(&location, LOCATION_ADDR, addr);
	if (name) {
		protobuf_uint(&line, LINE_FUNCTION, key[2]);
		protobuf_nest(&location, LOCATION_LINE, &line);
	}
	protobuf_nest(&pprof->profile, PROFILE_LOCATION, &location);
	return id;
}

/* A return address may be past the end of the caller, so step back into the call. */
static uint64_t caller_location(struct pprof *pprof, uint64_t return_addr, uint64_t seq)
{
	struct location location;

	location_find(pprof->exporter->replay->map, return_addr - 1, seq, &location);
	return location_id(pprof, location_mapping(pprof, &location), location.addr,
			   location.symbol);
}

static void flush(struct pprof *pprof, int mode)
{
	uint8_t buffer[FLUSH_BYTES];

	pprof->gzip.next_in = pprof->profile.data;
	pprof->gzip.avail_in = pprof->profile.size;
	do {
		pprof->gzip.next_out = buffer;
		pprof->gzip.avail_out = sizeof(buffer);
		deflate(&pprof->gzip, mode);
		fwrite(buffer, 1, sizeof(buffer) - pprof->gzip.avail_out, pprof->out);
	} while (!pprof->gzip.avail_out);
	pprof->profile.size = 0;
}

static void add_label(struct pprof *pprof, struct bytes *sample, const char *key, const char *value)
{
	struct bytes label = {};

	if (!value || !*value)
		return;
	protobuf_uint(&label, LABEL_KEY, string_id(pprof, key));
	protobuf_uint(&label, LABEL_STRING, string_id(pprof, value));
	protobuf_nest(sample, SAMPLE_LABEL, &label);
}

static void put_sample(struct pprof *pprof, struct bytes *sample, struct bytes *stack,
		       const uint64_t values[NR_VALUES])
{
	struct bytes packed = {};

	for (int i = 0; i < NR_VALUES; i++)
		put_number(&packed, values[i]);
	protobuf_nest(sample, SAMPLE_LOCATIONS, stack);
	protobuf_nest(sample, SAMPLE_VALUES, &packed);
	protobuf_nest(&pprof->profile, PROFILE_SAMPLE, sample);
	if (pprof->profile.size >= FLUSH_BYTES)
		flush(pprof, Z_NO_FLUSH);
}

static int put_op(const struct op *op, void *arg)
{
	uint64_t values[NR_VALUES] = { [VALUE_OPS] = 1 };
	const char *comm = op->task.comm;
	struct bytes sample = {}, stack = {};
	char *title = export_op_title(op);
	struct pprof *pprof = arg;

	put_number(&stack, location_id(pprof, 0, 0, title));
	free(title);
	for (size_t i = 0; i < op->nr_stack; i++)
		put_number(&stack, caller_location(pprof, op->stack[i], op->first_seq));
	put_number(&stack, location_id(pprof, 0, 0, comm && *comm ? comm : "[unknown task]"));

	add_label(pprof, &sample, "cause", cause_name(op->cause));
	add_label(pprof, &sample, "action", action_name(op->action));
	add_label(pprof, &sample, "via", via_name(op->via));
	add_label(pprof, &sample, "subject", op->subject);
	add_label(pprof, &sample, "comm", comm);
	add_label(pprof, &sample, "cgroup", op->cgroup);
	add_label(pprof, &sample, "asker", op->asker.comm);
	if (op->ended) {
		values[VALUE_SITES] = op->sites;
		values[VALUE_CROSS_CALLS] = op->cross_calls;
		values[VALUE_TIME] = op->duration_ns;
	} else {
		add_label(pprof, &sample, "cost", "unknown");
	}
	put_sample(pprof, &sample, &stack, values);
	return ferror(pprof->out) ? -EIO : 0;
}

static void put_gap(struct pprof *pprof, const struct gap *gap)
{
	uint64_t values[NR_VALUES] = { [VALUE_LOST] = gap->lost };
	struct bytes sample = {}, stack = {};

	put_number(&stack, location_id(pprof, 0, 0, "[gap]"));
	put_sample(pprof, &sample, &stack, values);
}

static void put_header(struct pprof *pprof)
{
	const struct exporter *exporter = pprof->exporter;
	struct export_kernel kernel = export_kernel(exporter);
	const struct store_info *info = &exporter->info;
	struct bytes *profile = &pprof->profile;
	char *source = xasprintf("Changes to the text of Linux %s on %s", info->release,
				 info->host);

	/* String 0 must be the empty one, and the first mapping is the main binary. */
	protobuf_bytes(profile, PROFILE_STRING, "", 0);
	mapping_id(pprof, EXPORT_KERNEL_MAP, kernel.build_id, kernel.size ? kernel.addr : 0,
		   kernel.size);

	for (int i = 0; i < NR_VALUES; i++) {
		struct bytes type = {};

		protobuf_uint(&type, TYPE_NAME, string_id(pprof, value_types[i].name));
		protobuf_uint(&type, TYPE_UNIT, string_id(pprof, value_types[i].unit));
		protobuf_nest(profile, PROFILE_SAMPLE_TYPE, &type);
	}
	protobuf_uint(profile, PROFILE_DEFAULT_TYPE, string_id(pprof, value_types[VALUE_OPS].name));
	protobuf_uint(profile, PROFILE_TIME, wall_date(&info->wall, info->start_ns));
	protobuf_uint(profile, PROFILE_DURATION, info->end_ns - info->start_ns);
	protobuf_uint(profile, PROFILE_COMMENT, string_id(pprof, source));
	for (size_t i = 0; i < exporter->nr_caveats; i++)
		protobuf_uint(profile, PROFILE_COMMENT, string_id(pprof, exporter->caveats[i]));
	free(source);
}

int pprof_write(const struct exporter *exporter, FILE *out)
{
	struct pprof pprof = { .exporter = exporter, .out = out };
	int err;

	/*
	 * The 16 asks for a gzip header. With these arguments, only lack of memory makes it
	 * fail.
	 */
	if (deflateInit2(&pprof.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16,
			 MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		xcheck(NULL);

	put_header(&pprof);
	err = store_ops(exporter->store, &STORE_FILTER_ALL, put_op, &pprof);
	for (size_t i = 0; i < exporter->nr_gaps; i++)
		put_gap(&pprof, &exporter->replay->gaps[i]);
	flush(&pprof, Z_FINISH);

	deflateEnd(&pprof.gzip);
	bytes_free(&pprof.profile);
	tdestroy(pprof.strings.tree, free);
	tdestroy(pprof.functions.tree, free);
	tdestroy(pprof.mappings.tree, free);
	tdestroy(pprof.locations.tree, free);
	return err;
}
