// SPDX-License-Identifier: GPL-2.0
/* A netlink message, read as each kind of reply. */
#include "fuzz.h"
#include "source/netlink/reply.h"
#include "source/packed_op.h"

static void read_status(const struct reply *reply)
{
	struct module_status status = {};

	if (!reply_status(reply, &status)) {
		touch_string(status.arch);
		for (size_t i = 0; i < status.nr_taps; i++) {
			touch_string(status.taps[i].name);
			touch_string(status.taps[i].purpose);
		}
		for (size_t i = 0; i < status.nr_trampolines; i++)
			touch_string(status.trampolines[i].name);
	}
	reply_free_status(&status);
}

static void read_records(const struct reply *reply)
{
	struct record record = {};
	struct records records;
	struct bytes changes = {}, room = {};
	struct op op;

	if (reply_records(reply, &records))
		return;
	while (records_next(&records, &record) > 0) {
		if ((record.type == KTEXT_RECORD_BEGIN || record.type == KTEXT_RECORD_END) &&
		    op_unpack(&record.op, &op, &room))
			touch_op(&op);
		else if (record.type == KTEXT_RECORD_CHANGES &&
			 batch_unpack(&record.batch, SPAN_ALL, &changes, &room))
			touch_batch(&(struct batch){ .changes = (const void *)changes.data,
						     .nr = NR_ITEMS(changes, struct change) });
		else if (record.type >= KTEXT_RECORD_BIRTH && record.type <= KTEXT_RECORD_DEATH)
			touch_string(record.region.name);
		else if (record.type == KTEXT_RECORD_ATTACH || record.type == KTEXT_RECORD_DETACH)
			touch_attachment(&record.attachment);
	}
	record_free(&record);
	bytes_free(&changes);
	bytes_free(&room);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct record record = {};
	struct region region;
	struct reply reply;
	uint32_t group;

	reply_parse_family(data, size, &reply, &group);
	if (reply_parse(data, size, &reply))
		return 0;
	touch_string(reply.extack);
	if (reply.error)
		return 0;
	read_status(&reply);
	read_records(&reply);
	for (struct attrs rest = reply.all; regions_next(&rest, &region) > 0;)
		touch_string(region.name);
	for (struct attrs rest = reply.all; attachments_next(&rest, &record) > 0;)
		touch_attachment(&record.attachment);
	record_free(&record);
	return 0;
}
