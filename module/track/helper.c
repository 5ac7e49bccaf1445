// SPDX-License-Identifier: GPL-2.0
/*
 * The programs that the kernel runs for a process, such as modprobe, and who asked for each. Entries
 * are written under ktext_lock. A helper reads its own without, since that stays as it is until so
 * many more have been asked for.
 */

#include "track/helper.h"

/* The kernel runs 50 copies of modprobe at most. */
#define NR_HELPERS 128

static struct helper {
	const struct subprocess_info *info; /* until it has started; only to be compared */
	pid_t pid;
	u64 start_time;
	struct ktext_who asker;
} helpers[NR_HELPERS];

static unsigned int next;

static struct helper *waiting_with(const struct subprocess_info *info)
{
	struct helper *helper;

	for (helper = helpers; helper < helpers + NR_HELPERS; helper++)
		if (helper->info == info)
			return helper;
	return NULL;
}

/* One that never started has left its entry behind, and its address may come again. */
void ktext_helper_asked(const struct subprocess_info *info, struct ktext_who asker)
{
	struct helper *helper = waiting_with(info) ?: &helpers[next++ % NR_HELPERS];

	*helper = (struct helper){ .info = info, .asker = asker };
}

void ktext_helper_started(const struct subprocess_info *info)
{
	struct helper *helper = waiting_with(info);

	if (helper)
		*helper = (struct helper){ NULL, current->pid, current->start_time, helper->asker };
}

struct ktext_who ktext_helper_asker(void)
{
	const struct helper *helper;
	bool may_be_helper;

	rcu_read_lock();
	may_be_helper = rcu_dereference(current->real_parent)->flags & ~current->flags & PF_KTHREAD;
	rcu_read_unlock();
	for (helper = helpers; may_be_helper && helper < helpers + NR_HELPERS; helper++)
		if (helper->pid == current->pid && helper->start_time == current->start_time)
			return helper->asker;
	return (struct ktext_who){};
}
