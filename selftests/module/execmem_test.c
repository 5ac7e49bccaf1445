// SPDX-License-Identifier: GPL-2.0
/*
 * The execmem cache: whom it serves, how it wipes and how it ends differ between kernels.
 *
 * suite: capture
 * arch: amd64
 * kernels: 7.2 7
 * time: 20
 */
#include "kselftest_harness.h"

#include <linux/filter.h>
#include <sys/socket.h>

#include "lib/replay.h"
#include "lib/rig.h"

#define CACHE_RANGES "/sys/kernel/debug/ktext_execmem"
#define DONE "/sys/module/ktext_execmem/parameters/done"
/* Each compiles to some 40 KiB, so together they need two more packs of 2 MiB. */
#define FILTERS 120
#define FILTER_LENGTH 1000

/* By the cache's own trees. */
static bool is_cached(const char *ranges, uint64_t addr)
{
	char *end;

	for (; *ranges; ranges = end + 1) {
		uint64_t first = strtoull(ranges, &end, 0), last = strtoull(end, &end, 0);

		if (addr >= first && addr <= last)
			return true;
	}
	return false;
}

/* Counts the mappings in the module area that ktext has on the wrong side of the cache. */
static int misplaced_mappings(struct client *client)
{
	char *ranges = file_read(CACHE_RANGES);
	int rest, wrong = 0, seen = 0;
	uint64_t cursor = 0;
	struct nlattr *nest;

	do {
		struct nl_msg *request = client_request(client, KTEXT_CMD_REGIONS);

		nla_put_u64(request, KTEXT_A_CURSOR, cursor);
		if (!ranges || client_call(client, request))
			return -1;
		client_for_each(nest, client, rest) {
			struct nlattr *attrs[KTEXT_A_REGION_MAX + 1];
			const char *name = "";
			uint64_t addr;
			bool claimed;

			if (nla_type(nest) != KTEXT_A_REGION ||
			    nla_parse_nested(attrs, KTEXT_A_REGION_MAX, nest, NULL) ||
			    !attrs[KTEXT_A_REGION_MAP_ADDR])
				continue;
			if (attrs[KTEXT_A_REGION_NAME])
				name = nla_get_string(attrs[KTEXT_A_REGION_NAME]);
			addr = attr_value(attrs[KTEXT_A_REGION_MAP_ADDR]);
			claimed = !strcmp(name, "execmem_cache") ||
				  attr_value(attrs[KTEXT_A_REGION_FLAGS]) & KTEXT_REGION_CARVED;
			seen++;
			if (claimed == is_cached(ranges, addr))
				continue;
			fprintf(stderr, "# %s at %#lx is %s the cache\n", name, addr,
				claimed ? "outside" : "inside");
			wrong++;
		}
		cursor = attr_value(client->attrs[KTEXT_A_CURSOR]);
	} while (cursor);
	free(ranges);
	return seen ? wrong : -1;
}

static int attach_filters(int fds[FILTERS])
{
	static struct sock_filter code[FILTER_LENGTH];
	const struct sock_fprog program = { FILTER_LENGTH, code };

	for (int i = 0; i < FILTER_LENGTH - 1; i++)
		code[i] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_B | BPF_ABS, i);
	code[FILTER_LENGTH - 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_A, 0);
	for (int i = 0; i < FILTERS; i++) {
		fds[i] = socket(AF_UNIX, SOCK_DGRAM, 0);
		if (setsockopt(fds[i], SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)))
			return -errno;
	}
	return 0;
}

/* Of containers, which are packs and chunks. */
static size_t count_containers(struct log *log, enum ktext_record_type type)
{
	size_t count = 0;

	log_update(log);
	log_for_each_edit(edit, log)
		count += edit->type == type && (edit->flags & KTEXT_REGION_CONTAINER) &&
			 edit->size >= 2 << 20;
	return count;
}

static void expect_whole_map(struct __test_metadata *_metadata, struct log *log,
			     struct replay *replay)
{
	expect_whole_history(_metadata, log, replay);
	EXPECT_EQ(0, misplaced_mappings(&log->client));
}

/* Marks the test as skipped if there is no cache. */
static bool load_cache(struct __test_metadata *_metadata, const char *parameters)
{
	if (!module_exists("ktext_execmem"))
		SKIP(return false, "this kernel has no execmem cache");
	ASSERT_EQ(0, module_load("ktext_execmem", parameters));
	return true;
}

static void expect_packs_to_end(struct __test_metadata *_metadata, struct log *log, bool older)
{
	struct replay replay;
	int fds[FILTERS];

	if (older)
		ASSERT_EQ(0, attach_filters(fds));
	ASSERT_EQ(0, rig_reload(log, "ring_kb=65536"));
	ASSERT_EQ(0, replay_start(&replay, log));
	if (!older) {
		ASSERT_EQ(0, attach_filters(fds));
		EXPECT_LT(0, count_containers(log, KTEXT_RECORD_BIRTH));
	}
	EXPECT_EQ(0, misplaced_mappings(&log->client));

	for (int i = 0; i < FILTERS; i++)
		close(fds[i]);
	EXPECT_EQ(0, wait_for(count_containers(log, KTEXT_RECORD_DEATH)));
	ASSERT_EQ(0, log_rest(log));
	expect_whole_map(_metadata, log, &replay);
}

RIG_TEST(bpf_packs_come_and_go)
{
	if (!load_cache(_metadata, ""))
		return;
	expect_packs_to_end(_metadata, &self->log, false);
}

RIG_TEST(bpf_packs_that_are_older_than_ktext)
{
	if (!load_cache(_metadata, ""))
		return;
	expect_packs_to_end(_metadata, &self->log, true);
}

RIG_TEST(text_is_wiped_by_poking)
{
	char script[256], tool[128] = {};
	const char *const shell[] = { "sh", "-ec", script, NULL };
	struct replay replay;

	if (!load_cache(_metadata, "poke_wipes=1"))
		return;
	ASSERT_EQ(0, replay_start(&replay, &self->log));
	ASSERT_LT(0, readlink("/proc/self/exe", tool, sizeof(tool) - 1));
	/* The second load gets the pages of the first. */
	snprintf(
		script, sizeof(script),
		"m=module; cd $(mktemp -d); ktextctl record -q -o run -- $(dirname '%s')/tools/workload cycle $m $m bigmodule; ktextctl verify -i run --live; rm -r $PWD",
		tool);
	EXPECT_EQ(0, program_run(shell));
	EXPECT_LE(5, file_number(DONE));
	expect_whole_map(_metadata, &self->log, &replay);
}

RIG_TEST(a_chunk_ends_in_a_bare_vfree)
{
	struct log *log = &self->log;
	struct replay replay;

	if (!load_cache(_metadata, "bare_vfree=1"))
		return;
	ASSERT_EQ(0, module_load("ktext_disguise", "rename=set_direct_map_valid_noflush:gone"));
	ASSERT_EQ(0, rig_reload(log, ""));
	ASSERT_EQ(0, module_unload("ktext_disguise"));
	ASSERT_EQ(0, replay_start(&replay, log));
	/* It is larger than a chunk, so it gets one of its own. */
	ASSERT_EQ(0, workload_cycle("bigmodule"));
	ASSERT_EQ(0, wait_for(file_number(DONE) > 0));
	EXPECT_EQ(file_number(DONE), count_containers(log, KTEXT_RECORD_DEATH));
	expect_whole_map(_metadata, log, &replay);
}

RIG_MAIN
