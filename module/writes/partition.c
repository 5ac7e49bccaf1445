// SPDX-License-Identifier: GPL-2.0
/* cpuset partitions change no text. They are followed because they decide what a change costs. */

#include "kernel/isolation.h"
#include "log/ring.h"
#include "track/mechanism.h"

static struct {
	struct mutex *mutex;
	cpumask_var_t **domains;
	int *nr;
} sched __initdata;

/* partition_sched_domains(ndoms_new, doms_new, ...), and the same under its lock. */
static void partitioning(struct ftrace_regs *regs)
{
	ktext_domains_set((int)ktext_arg(regs, 0), (cpumask_var_t *)ktext_arg(regs, 1));
}

static void __init read_domains(void)
{
	if (!sched.mutex || !sched.domains || !sched.nr)
		return;
	mutex_lock(sched.mutex);
	raw_spin_lock_irq(&ktext_lock);
	ktext_domains_set(*sched.nr, *sched.domains);
	raw_spin_unlock_irq(&ktext_lock);
	mutex_unlock(sched.mutex);
}

static struct ktext_import imports[] __initdata = {
	KTEXT_IMPORT_IF_THERE("sched_domains_mutex", sched.mutex),
	KTEXT_IMPORT_IF_THERE("doms_cur", sched.domains),
	KTEXT_IMPORT_IF_THERE("ndoms_cur", sched.nr),
	{},
};

#define CPUSETS \
	(KTEXT_TAP_OPTIONAL | KTEXT_TAP_IF(IS_ENABLED(CONFIG_CPUSETS) && IS_ENABLED(CONFIG_SMP)))

static struct ktext_tap taps[] = {
	KTEXT_TAP("partition_sched_domains", partitioning, "isolation by cpusets", CPUSETS),
	KTEXT_TAP("partition_sched_domains_locked", partitioning, "isolation by cpusets",
		  CPUSETS | KTEXT_TAP_VARIANT),
	{},
};

DEFINE_KTEXT_MECHANISM(partition) = { .imports = imports,
				      .taps = taps,
				      .at_load[KTEXT_STAGE_START] = read_domains };
