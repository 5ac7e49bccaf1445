// SPDX-License-Identifier: GPL-2.0
/*
 * There are two sights of the code that crashed: the bytes in the report, and the last copy that
 * the history has. A copy from after a stray write shows that write too, so both are held against
 * the earliest copy, with the changes since. If that is no older than the crash, only a file can
 * tell.
 */
#include <errno.h>

#include "base/alloc.h"
#include "check/corruption.h"

/* The sites of a batch hold a trap for a while before their changes are recorded. */
#define BATCH_NS NSEC_PER_SEC

/* The first position from which the history has all changes to @owner, up to @seq. */
static uint64_t first_known(const struct replay *replay, const struct region *owner, uint64_t seq)
{
	size_t nr_gaps = replay_gaps_before(replay, seq);
	uint64_t from = MAX(owner->born_seq + 1, replay->start);

	return MIN(seq, nr_gaps ? MAX(from, gap_end(&replay->gaps[nr_gaps - 1])) : from);
}

/* Makes those bytes of @text that are @owner's what they should be at position @seq. */
static int make_expected(const struct examination *e, const struct region *owner, uint64_t seq,
			 struct excerpt *text)
{
	struct byte_history *bytes = xcalloc(text->size + 1, sizeof(*bytes));
	uint64_t from = first_known(e->replay, owner, seq);
	struct excerpt first;
	int err;

	excerpt_init(&first, text->addr, text->size, false);
	first.ns = 1;
	for (size_t i = 0; i < text->size; i++)
		bytes[i].addr = text->addr + i;
	err = replay_text(e->replay, from, &first);
	if (!err && from < seq)
		err = replay_byte_histories(e->replay, (struct span){ from, seq - 1 }, bytes,
					    text->size);
	for (size_t i = 0; !err && i < text->size; i++)
		if (region_holds(owner, text->addr + i) &&
		    (bytes[i].op || first.state[i] == BYTE_KNOWN))
			text->bytes[i] = bytes[i].op ? bytes[i].last : first.bytes[i];
	excerpt_free(&first);
	free(bytes);
	return err;
}

static int is_any(const struct batch *batch, void *unused)
{
	return 1;
}

static int accuse(const struct examination *e, struct suspect stray, uint64_t addr)
{
	struct store_filter near = STORE_FILTER_ALL;
	struct spot *fault = &e->crash->fault;
	uint64_t ns = e->crash->moment.ns;
	int ret;

	near.addr = (struct span){ addr, addr };
	if (e->crash->timed)
		near.time = (struct span){ ns - MIN(ns, BATCH_NS), ns + BATCH_NS };
	ret = store_batches(e->replay->store, &near, is_any, NULL);
	stray.why = WHY_CORRUPT;
	stray.op = stray.op_ns = UNKNOWN;
	location_find(e->replay->map, addr, e->crash->moment.seq, &stray.location);
	add_doubt(&stray.doubt, ret > 0 ? exam_doubt_of_order(e) : NULL);
	if (stray.fits && stray.evidence == BY_INSTRUCTION) {
		fault->state = CODE_CORRUPT;
		add_doubt(&fault->doubt, stray.doubt);
	}
	exam_suspect(e, stray);
	return MIN(ret, 0);
}

/* The byte at @addr, in the function of @spot, was @found at the crash or later. */
static int judge(const struct examination *e, const struct spot *spot, uint64_t pc, uint64_t addr,
		 uint8_t expected, uint8_t found)
{
	struct suspect suspect = { .evidence = BY_NEIGHBOUR, .expected = expected, .found = found };
	uint64_t logged = addr - (pc - e->oops->code_index);
	bool is_fault = spot == &e->crash->fault;

	suspect.doubt = spot->doubt;
	if (pc != UNKNOWN && logged < e->oops->code_size) {
		suspect.found = e->oops->code[logged];
		if (suspect.found == expected)
			return 0;
		e->crash->match = MATCH_DIFFERS;
		is_fault = suspect.fits = true;
	} else if (spot->logged->is_return) {
		suspect.fits = spot->addr - 1 - addr < e->replay->map->arch->call_len;
	} else {
		suspect.fits = distance_between(addr, spot->addr) < INSN_MAX_LEN;
	}
	if (suspect.fits)
		suspect.evidence = is_fault ? BY_INSTRUCTION : BY_FRAME;
	return accuse(e, suspect, addr);
}

static int compare_log(const struct examination *e, uint64_t pc)
{
	const struct spot *fault = &e->crash->fault;
	const struct oops *oops = e->oops;
	struct excerpt text;
	int err;

	excerpt_init(&text, pc - oops->code_index, oops->code_size, false);
	err = replay_fetch_text(e->replay, e->crash->moment.seq, &text);
	if (!err && spot_is_live(fault))
		err = make_expected(e, fault->location.region, e->crash->moment.seq, &text);
	if (text.size > oops->code_index && text.state[oops->code_index] == BYTE_KNOWN)
		e->crash->match = MATCH_AGREES;
	for (size_t i = 0; !err && i < text.size && e->crash->match != MATCH_DIFFERS; i++) {
		if (text.state[i] != BYTE_KNOWN || text.bytes[i] == oops->code[i])
			continue;
		e->crash->match = MATCH_DIFFERS;
		if (spot_is_live(fault))
			err = judge(e, fault, pc, text.addr + i, text.bytes[i], oops->code[i]);
	}
	excerpt_free(&text);
	return err;
}

static int compare_last_copy(const struct examination *e, const struct spot *spot, uint64_t pc)
{
	const struct location *function = &spot->location;
	int err = replay_fetch(e->replay, function->start, function->size);
	uint64_t seq = MIN(function->region->died_seq, e->replay->end);
	struct excerpt text;
	uint8_t *found;

	excerpt_init(&text, function->start, function->size, false);
	if (!err)
		err = replay_text(e->replay, seq, &text);
	found = xmemdup(text.bytes, text.size + 1);
	if (!err)
		err = make_expected(e, function->region, seq, &text);
	for (size_t i = 0; !err && i < text.size; i++)
		if (text.state[i] == BYTE_KNOWN && text.bytes[i] != found[i])
			err = judge(e, spot, pc, text.addr + i, text.bytes[i], found[i]);
	free(found);
	excerpt_free(&text);
	return err;
}

static int take_basis(const struct store_image *image, void *arg)
{
	const struct examination *e = arg;
	enum store_state state = store_info(e->replay->store)->state;

	if (image->lost || image->image.source == IMAGE_DEATH)
		return 0;
	if (image->image.source == IMAGE_BIRTH)
		e->crash->basis = BASIS_ORIGINAL;
	else if (state != STORE_LIVE && state != STORE_DUMPED &&
		 (image->ns == UNKNOWN ? image->image.seq <= e->ends[0].seq :
					 image->ns <= e->ends[0].ns))
		e->crash->basis = BASIS_EARLIER;
	return 1;
}

static int find_basis(struct examination *e)
{
	const struct spot *fault = &e->crash->fault;
	const struct region *owner = fault->location.region;
	struct store_filter filter = STORE_FILTER_ALL;

	filter.seq.first = first_known(e->replay, owner, e->crash->moment.seq);
	filter.addr = (struct span){ fault->addr, fault->addr };
	/* The write that made it is a change. */
	if (region_is_inner(owner) && owner->born_op != UNKNOWN) {
		e->crash->basis = BASIS_ORIGINAL;
		return 0;
	}
	return MIN(store_images(e->replay->store, &filter, take_basis, e), 0);
}

/* Leaves *@account NULL if there is no file. */
static int open_file(const struct examination *e, const struct region *region,
		     struct account **account)
{
	struct originals *files = e->originals;
	bool is_vmlinux = region->kind == KTEXT_REGION_VMLINUX;
	char *absent = NULL;
	int err;

	if (!files->tried)
		files->disk = disk_open(e->replay, files->paths, files->nr_paths, &absent);
	files->tried = true;
	free(absent);
	*account = is_vmlinux ? files->vmlinux : NULL;
	if (*account || !files->disk || !disk_covers(region) ||
	    !region_lives_at(region, disk_position(files->disk)))
		return 0;
	*account = disk_predict(files->disk, region);
	if (!*account)
		return -EINVAL;
	err = (*account)->why_not ? 0 : disk_explain(files->disk, *account);
	if (is_vmlinux)
		files->vmlinux = *account;
	return err;
}

static int compare_file(const struct examination *e, uint64_t pc)
{
	const struct spot *fault = &e->crash->fault, *spot;
	const struct boot_object *object;
	struct account *account;
	int err = open_file(e, fault->location.region, &account);

	if (err || !account || account->why_not ||
	    !arch_is_tested(e->replay->map->arch, store_info(e->replay->store)->release))
		return err;
	object = &account->object;
	e->crash->basis = BASIS_ORIGINAL;
	for_each_spot(spot, e) {
		const struct location *function = &spot->location;

		if (spot->doubted || function->region != account->region)
			continue;
		for (uint64_t addr = function->start;
		     !err && addr - function->start < function->size; addr++) {
			size_t at = addr - object->text.addr;

			if (at < object->text.size && object->text.bytes[at] != object->found[at])
				err = judge(e, spot, pc, addr, object->text.bytes[at],
					    object->found[at]);
			if (spot == fault && span_set_has(&object->unsure, addr) &&
			    distance_between(addr, fault->addr) < INSN_MAX_LEN)
				e->crash->basis = BASIS_NONE;
		}
	}
	return err;
}

int suspect_corruption(struct examination *e, uint64_t pc)
{
	const struct spot *fault = &e->crash->fault, *spot;
	unsigned int flags = e->oops->flags;
	/* A compiler seldom makes an instruction that always faults, and a stray write often does. */
	enum basis needed = (flags & (SIGN_FAULT | SIGN_MEANT)) != SIGN_FAULT ? BASIS_NONE :
			    flags & SIGN_BAD_INSN			      ? BASIS_ORIGINAL :
										BASIS_EARLIER;
	int err = pc != UNKNOWN && e->oops->code_size ? compare_log(e, pc) : 0;

	for_each_spot(spot, e)
		if (!err && spot_is_live(spot) && !spot->doubted && spot->location.symbol)
			err = compare_last_copy(e, spot, pc);
	if (err || !spot_is_live(fault))
		return err;
	err = find_basis(e);
	if (!err && e->crash->basis < needed && !exam_has_culprit(e))
		err = compare_file(e, pc);
	if (e->crash->basis < needed)
		add_doubt(
			&e->blind_spot,
			"nothing shows how the code that faulted should be: name its files with -k");
	return err;
}
