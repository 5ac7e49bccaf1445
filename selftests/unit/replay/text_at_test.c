// SPDX-License-Identifier: GPL-2.0
/*
 * Replay, the audit and the net change against replay_model.h. A failure names
 * its seed; KTEXT_SEED and KTEXT_ROUNDS choose others.
 */
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "check/net_change.h"
#include "check/replay_check.h"
#include "replay/doubt.h"
#include "replay_model.h"
#include "unit.h"

#define EVERYTHING (MODEL_GAPS | MODEL_LOST_IMAGES)

static unsigned int seed;
static struct model *model;
static struct replay *replay;
/* How often each kind of answer came up, so that no test passes for want of cases. */
static unsigned long breakdown[3];

#define expect(condition, seq, byte)                                                    \
	do {                                                                            \
		if (!(condition))                                                       \
			fail_msg("seed %u, position %d, byte %d: %s", seed, (int)(seq), \
				 (int)(byte), #condition);                              \
	} while (0)

static unsigned int setting(const char *name, unsigned int usual)
{
	return getenv(name) ? strtoul(getenv(name), NULL, 0) : usual;
}

static void over_seeds(unsigned int flags, void (*check)(void))
{
	unsigned int first = setting("KTEXT_SEED", 1), rounds = setting("KTEXT_ROUNDS", 25);
	char *path = xasprintf("%s/model.ktext", getenv("TMPDIR") ?: "/tmp");

	memset(breakdown, 0, sizeof(breakdown));
	for (seed = first; seed - first < rounds; seed++) {
		struct store *store;

		model = model_run(seed, flags, path);
		store = store_open(path, STORE_ALL);
		assert_non_null(store);
		replay = replay_open(store, WINDOW_ALL);
		assert_non_null(replay);
		check();
		replay_close(replay);
		free(model);
	}
	remove(path);
	free(path);
}

static bool inside_gap(size_t seq)
{
	return seq && model->steps[seq - 1].lost && model->steps[seq].lost;
}

static bool breaks(size_t record, size_t i)
{
	return model->steps[record].lost || model->steps[record].remapped[i];
}

/* A byte can be known if the recording shows it at a position that nothing cuts off. */
static bool knowable(size_t seq, size_t i)
{
	size_t first = seq, last = seq;

	while (first && !breaks(first - 1, i))
		first--;
	while (last < MODEL_RECORDS && !breaks(last, i))
		last++;
	while (first <= last && !model->steps[first].seen[i])
		first++;
	return first <= last;
}

static enum byte_state expected_state(size_t seq, size_t i)
{
	if (inside_gap(seq))
		return BYTE_UNKNOWN;
	if (!model->steps[seq].owner[i])
		return BYTE_ABSENT;
	return knowable(seq, i) ? BYTE_KNOWN : BYTE_UNKNOWN;
}

static uint64_t expected_writer(size_t seq, size_t i)
{
	while (seq--) {
		if (model->steps[seq].lost)
			return UNKNOWN;
		if (model->steps[seq].writer[i] || model->steps[seq].remapped[i])
			return model->steps[seq].writer[i];
	}
	return 0;
}

static void check_range(size_t seq, size_t from, size_t size, bool writers)
{
	struct excerpt text;

	excerpt_init(&text, MODEL_BASE + from, size, writers);
	assert_int_equal(replay_text(replay, seq, &text), 0);
	for (size_t n = 0, i = from; n < size; n++, i++) {
		expect(text.state[n] == expected_state(seq, i), seq, i);
		breakdown[text.state[n]]++;
		if (text.state[n] != BYTE_KNOWN)
			continue;
		expect(text.bytes[n] == model->steps[seq].bytes[i], seq, i);
		expect(!writers || text.writer[n] == expected_writer(seq, i), seq, i);
	}
	excerpt_free(&text);
}

static void check_text(void)
{
	for (size_t seq = 0; seq <= MODEL_RECORDS; seq++) {
		size_t from = model_random(model, MODEL_SIZE);

		check_range(seq, 0, MODEL_SIZE, true);
		check_range(seq, from, 1 + model_random(model, MODEL_SIZE - from), false);
	}
}

static void text_is_the_models(void **state)
{
	over_seeds(0, check_text);
	assert_true(breakdown[BYTE_KNOWN] > 10 * breakdown[BYTE_UNKNOWN] && breakdown[BYTE_ABSENT]);
}

static void text_is_known_exactly_where_it_can_be(void **state)
{
	over_seeds(EVERYTHING, check_text);
	assert_true(breakdown[BYTE_KNOWN] && breakdown[BYTE_UNKNOWN] && breakdown[BYTE_ABSENT]);
}

static void check_owners(void)
{
	for (size_t seq = 0; seq <= MODEL_RECORDS; seq++) {
		for (size_t i = 0; i < MODEL_SIZE; i += MODEL_CELL - 1) {
			const struct region *owner = addrmap_owner(replay->map, MODEL_BASE + i,
								   seq);
			bool certain = replay_owner_certain(replay, owner, seq);

			expect(certain || inside_gap(seq), seq, i);
			expect(!certain || (owner ? owner->id : 0) == model->steps[seq].owner[i],
			       seq, i);
			breakdown[certain]++;
		}
	}
}

static void a_certain_owner_is_the_right_one(void **state)
{
	over_seeds(EVERYTHING, check_owners);
	assert_true(breakdown[false] && breakdown[true]);
}

static int note_finding(struct replay_check *replay_check, const struct discrepancy *discrepancy)
{
	const struct difference *d = discrepancy->difference;

	breakdown[discrepancy->certain]++;
	if (discrepancy->certain) {
		expect(d->before->addr + d->first == model->scribbled, discrepancy->seq, d->first);
		expect(d->first == d->last && d->after->bytes[d->first] == 0x42, discrepancy->seq,
		       d->first);
	}
	return 0;
}

static void check_replay(void)
{
	struct replay_check replay_check = { .replay = replay, .found = note_finding };

	assert_int_equal(replay_check_run(&replay_check), 0);
	expect(replay_check.mismatches == !!model->scribbled, 0, 0);
	expect(replay_check.changes && replay_check.bytes, 0, 0);
	replay_check_free(&replay_check);
}

static void the_replay_check_raises_no_false_alarm(void **state)
{
	over_seeds(MODEL_LOST_IMAGES, check_replay);
	assert_int_equal(breakdown[false], 0);
}

static void what_changed_in_a_gap_is_unknown_and_no_mismatch(void **state)
{
	over_seeds(EVERYTHING, check_replay);
	assert_true(breakdown[false]);
}

static void the_replay_check_finds_a_scribble_once_at_its_byte(void **state)
{
	over_seeds(MODEL_SCRIBBLE | MODEL_LOST_IMAGES, check_replay);
	assert_true(breakdown[true]);
}

static bool reported[MODEL_SIZE];

static int note_region(struct net_change *net, const struct region *region, bool added)
{
	size_t i = region->addr - MODEL_BASE;

	expect(model->steps[added ? net->until : net->since].owner[i] == region->id, net->until, i);
	expect(model->steps[added ? net->since : net->until].owner[i] != region->id, net->until, i);
	memset(reported + i, true, region->size);
	return 0;
}

static int note_edit(struct net_change *net, const struct difference *d, uint64_t op)
{
	for (size_t n = d->first; n <= d->last; n++) {
		size_t i = d->before->addr + n - MODEL_BASE;

		expect(d->before->bytes[n] == model->steps[net->since].bytes[i], net->since, i);
		expect(d->after->bytes[n] == model->steps[net->until].bytes[i], net->until, i);
		reported[i] = true;
	}
	expect(d->before->bytes[d->first] != d->after->bytes[d->first], net->until, d->first);
	breakdown[op == UNKNOWN]++;
	return 0;
}

static int note_unknown(struct net_change *net, uint64_t addr, size_t size)
{
	memset(reported + (addr - MODEL_BASE), true, size);
	breakdown[2]++;
	return 0;
}

static void check_net_change(void)
{
	for (int round = 0; round < 30; round++) {
		struct net_change net = { replay, .region = note_region, .edit = note_edit,
					  .unknown = note_unknown };
		const struct model_step *a, *b;

		net.since = model_random(model, MODEL_RECORDS);
		net.until = net.since + model_random(model, MODEL_RECORDS - net.since + 1);
		if (inside_gap(net.since) || inside_gap(net.until))
			continue;
		a = &model->steps[net.since];
		b = &model->steps[net.until];

		memset(reported, false, sizeof(reported));
		assert_int_equal(net_change_each(&net), 0);
		for (size_t i = 0; i < MODEL_SIZE; i++)
			expect(reported[i] ||
				       (a->bytes[i] == b->bytes[i] && a->owner[i] == b->owner[i]),
			       net.until, i);
	}
}

static void the_net_change_leaves_nothing_out(void **state)
{
	over_seeds(EVERYTHING, check_net_change);
	assert_true(breakdown[0] && breakdown[1] && breakdown[2]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_is_the_models),
		cmocka_unit_test(text_is_known_exactly_where_it_can_be),
		cmocka_unit_test(a_certain_owner_is_the_right_one),
		cmocka_unit_test(the_replay_check_raises_no_false_alarm),
		cmocka_unit_test(what_changed_in_a_gap_is_unknown_and_no_mismatch),
		cmocka_unit_test(the_replay_check_finds_a_scribble_once_at_its_byte),
		cmocka_unit_test(the_net_change_leaves_nothing_out),
	};

	return run_unit_tests(tests);
}
