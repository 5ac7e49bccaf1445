// SPDX-License-Identifier: GPL-2.0
/*
 * The netlink family: readers, gaps, notifications and unloading.
 *
 * suite: capture
 * time: 8
 */
#include "kselftest_harness.h"

#include <poll.h>

#include "lib/kcore.h"
#include "lib/rig.h"

#define PAGE 4096
#define HANG_MS 120000

static uint64_t head(struct log *log)
{
	return client_status_value(&log->client, KTEXT_A_HEAD);
}

/* Flips a key until the record at @seq is overwritten, while @reader keeps up. */
static int lap(struct log *reader, uint64_t seq)
{
	int err = 0;

	while (!err && client_status_value(&reader->client, KTEXT_A_SEQ) <= seq + 10)
		err = workload_cycle("schedstats") ?: log_update(reader);
	return err;
}

RIG_TEST(a_lapped_reader_gets_an_exact_gap)
{
	struct log *fast = &self->log, slow;
	uint64_t start, oldest;

	ASSERT_EQ(0, rig_reload(fast, "ring_kb=64"));
	ASSERT_EQ(0, log_open(&slow));
	start = slow.cursor;
	fast->cursor = start;
	ASSERT_EQ(0, lap(fast, start));

	ASSERT_EQ(0, log_update(&slow));
	oldest = client_status_value(&slow.client, KTEXT_A_SEQ);
	ASSERT_EQ(0, log_update(&slow));
	ASSERT_EQ(0, log_update(fast));
	EXPECT_GT(slow.lost, 0);
	EXPECT_LE(slow.lost, oldest - start);
	/* What was produced is counted by the reader that missed nothing. */
	EXPECT_EQ(0, fast->lost);
	EXPECT_EQ(fast->received, slow.received + slow.lost);
	EXPECT_EQ(head(fast) - start, fast->received);

	slow.lost = 0;
	ASSERT_EQ(0, workload_cycle("key"));
	ASSERT_EQ(0, log_update(&slow));
	EXPECT_EQ(2, log_count(&slow, KTEXT_CAUSE_STATIC_KEY, "ktext_fixture_key"));
	EXPECT_EQ(0, slow.lost);
	EXPECT_LE(client_status_value(&slow.client, KTEXT_A_RING_USED), 64 << 10);
}

RIG_TEST(readers_at_any_pace_get_the_same)
{
	struct log readers[8];
	const struct log *first = &readers[0];

	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		ASSERT_EQ(0, log_open(&readers[i]));
		readers[i].cursor = self->log.cursor;
	}
	for (size_t round = 1; round <= ARRAY_SIZE(readers); round++) {
		ASSERT_EQ(0, workload_set("schedstats", round % 2));
		for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
			if (round % (i + 1) == 0)
				ASSERT_EQ(0, log_update(&readers[i]));
	}
	for (struct log *reader = readers; reader < readers + ARRAY_SIZE(readers); reader++) {
		ASSERT_EQ(0, log_update(reader));
		EXPECT_EQ(ARRAY_SIZE(readers),
			  log_count(reader, KTEXT_CAUSE_STATIC_KEY, "sched_schedstats"));
		ASSERT_LE(first->edit_count, reader->edit_count);
		log_for_each_edit(edit, first) {
			const struct edit *other = &reader->edits[edit - first->edits];

			ASSERT_EQ(edit->addr, other->addr);
			ASSERT_EQ(edit->op, other->op);
		}
	}
}

/* Reads the next symbol of vmlinux that is an address, and not an offset into per-CPU data. */
static bool next_symbol(char **rest, uint64_t *addr, const char **name)
{
	for (char *line; (line = strsep(rest, "\n")) && *line && !strchr(line, '\t');) {
		*addr = strtoull(line, NULL, 16);
		*name = strrchr(line, ' ') + 1;
		if ((int64_t)*addr < 0)
			return true;
	}
	return false;
}

RIG_TEST(the_symbols_of_vmlinux_are_those_of_kallsyms)
{
	struct client *client = &self->log.client;
	char *list = file_read("/proc/kallsyms"), *rest = list;
	uint64_t cursor = 0, addr;
	const char *name;

	do {
		struct nl_msg *request = client_request(client, KTEXT_CMD_TABLE);
		const struct ktext_name *entry;
		const struct nlattr *data;

		nla_put_u64(request, KTEXT_A_OBJECT, KTEXT_OBJECT_VMLINUX);
		nla_put_u32(request, KTEXT_A_TABLE, KTEXT_TABLE_SYMBOLS);
		nla_put_u64(request, KTEXT_A_CURSOR, cursor);
		ASSERT_EQ(0, client_call(client, request));
		data = client->attrs[KTEXT_A_DATA];
		for (int at = 0; at < nla_len(data); at += entry->entry.size) {
			entry = nla_data(data) + at;
			ASSERT_TRUE(next_symbol(&rest, &addr, &name));
			ASSERT_STREQ(name, entry->name);
			ASSERT_EQ(addr, entry->addr);
		}
		cursor = attr_value(client->attrs[KTEXT_A_CURSOR]);
	} while (cursor);
	EXPECT_FALSE(next_symbol(&rest, &addr, &name));
	free(list);
}

RIG_TEST(history_starts_at_the_load)
{
	uint64_t before = now_ns(), instance;
	struct client *client = &self->log.client;
	struct nl_msg *request;

	instance = client_status_value(client, KTEXT_A_INSTANCE);
	ASSERT_EQ(0, rig_reload(&self->log, ""));
	ASSERT_EQ(0, workload_cycle("key"));
	ASSERT_EQ(0, log_complete(&self->log));
	EXPECT_EQ(0, self->log.lost);
	EXPECT_EQ(2, log_count(&self->log, KTEXT_CAUSE_STATIC_KEY, "ktext_fixture_key"));
	EXPECT_EQ(0, log_unknown(&self->log));
	EXPECT_LT(before, client_status_value(client, KTEXT_A_LOAD_TIME));

	request = client_request(client, KTEXT_CMD_STATUS);
	nla_put_u64(request, KTEXT_A_INSTANCE, instance);
	EXPECT_EQ(-EIDRM, client_call(client, request));
	EXPECT_STRNE("", client->extack);
}

RIG_TEST(every_tap_is_active)
{
	struct nlattr *attr, *tap[KTEXT_A_HOOK_MAX + 1];
	struct client *client = &self->log.client;
	int rest, taps = 0;

	ASSERT_EQ(0, client_status(client));
	EXPECT_EQ(NULL, client->attrs[KTEXT_A_BLIND]);
	client_for_each(attr, client, rest) {
		if (nla_type(attr) != KTEXT_A_HOOK)
			continue;
		ASSERT_EQ(0, nla_parse_nested(tap, KTEXT_A_HOOK_MAX, attr, NULL));
		EXPECT_NE(NULL, tap[KTEXT_A_HOOK_ACTIVE])
		TH_LOG("%s", nla_get_string(tap[KTEXT_A_HOOK_NAME]));
		taps++;
	}
	EXPECT_GT(taps, 0);
}

RIG_TEST(text_is_what_kcore_shows)
{
	struct client *client = &self->log.client;
	uint8_t live[PAGE];
	struct text text;
	size_t wrong;

	/*
	 * A worker may free code meanwhile, so a pass counts only if it overlaps no record. The
	 * pages go a little after their record, so it begins only once all is at rest.
	 */
	do {
		ASSERT_EQ(0, log_rest(&self->log));
		ASSERT_EQ(0, text_list(&text));
		ASSERT_GT(text.count, 1);
		wrong = 0;
		for (size_t i = 0; i < text.count; i++) {
			uint64_t addr = text.ranges[i].addr;
			struct nlattr *data;

			/* The page before a range is not executable, and must be passed over. */
			ASSERT_EQ(0, client_text(client, addr - PAGE, 2 * PAGE));
			ASSERT_EQ(0, kcore_read(addr, live, PAGE));
			data = client->attrs[KTEXT_A_DATA];
			if (attr_value(client->attrs[KTEXT_A_ADDR]) == addr &&
			    nla_len(data) == PAGE && !memcmp(live, nla_data(data), PAGE))
				continue;
			TH_LOG("the page at %#lx, of %zu bytes, differs", addr,
			       text.ranges[i].size);
			wrong++;
		}
		text_free(&text);
	} while (head(&self->log) != self->log.cursor);
	EXPECT_EQ(0, wrong);
}

static int await(struct client *listener)
{
	struct pollfd poller = { .fd = nl_socket_get_fd(listener->sock), .events = POLLIN };

	return poll(&poller, 1, HANG_MS) == 1 ? client_receive(listener) : -ETIMEDOUT;
}

RIG_TEST(notifications_give_the_head_and_no_more)
{
	struct client listener;
	uint64_t goal;

	ASSERT_EQ(0, client_open(&listener));
	ASSERT_EQ(0, client_join(&listener));
	ASSERT_EQ(0, workload_set("key", true));
	goal = head(&self->log);
	do {
		ASSERT_EQ(0, await(&listener));
		for (int type = 0; type <= KTEXT_A_MAX; type++)
			if (type != KTEXT_A_INSTANCE && type != KTEXT_A_HEAD)
				EXPECT_EQ(NULL, listener.attrs[type]);
	} while (attr_value(listener.attrs[KTEXT_A_HEAD]) < goal);

	ASSERT_EQ(0, module_unload("ktext"));
	do {
		ASSERT_EQ(0, await(&listener));
	} while (!listener.attrs[KTEXT_A_CLOSING]);
	EXPECT_GE(attr_value(listener.attrs[KTEXT_A_HEAD]), goal);
}

RIG_TEST(rmmod_under_a_stopped_reader)
{
	struct client *client = &self->log.client;
	int status;
	pid_t reader;

	for (int i = 0; i < 40; i++)
		ASSERT_EQ(0, workload_cycle("schedstats"));
	reader = fork();
	if (!reader) {
		/* It stops with a backlog in the ring, and a reply unread in its socket. */
		struct nl_msg *request = client_request(client, KTEXT_CMD_READ);

		nla_put_u64(request, KTEXT_A_SEQ, self->log.cursor);
		if (client_send(client, request) || raise(SIGSTOP) || client_receive(client))
			_exit(1);
		if (attr_value(client->attrs[KTEXT_A_CURSOR]) >=
		    attr_value(client->attrs[KTEXT_A_HEAD]))
			_exit(2);
		_exit(client_read(client, attr_value(client->attrs[KTEXT_A_CURSOR])) == -ENOENT ?
			      0 :
			      3);
	}
	ASSERT_EQ(reader, waitpid(reader, &status, WUNTRACED));
	ASSERT_TRUE(WIFSTOPPED(status));
	EXPECT_EQ(0, module_unload("ktext"));
	kill(reader, SIGCONT);
	EXPECT_EQ(0, child_wait(reader));
}

RIG_MAIN
