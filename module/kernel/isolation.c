// SPDX-License-Identifier: GPL-2.0
/*
 * Which CPUs are meant to be left alone. The housekeeping masks tell of the boot options, but
 * before 7.0 not of cpuset partitions. Those show in the scheduler's domains, on any kernel.
 */

#include <linux/sched/isolation.h>
#include <uapi/linux/ktext.h>

#include "kernel/isolation.h"

/* The CPUs that were active, and yet got no domain. Its writers hold ktext_lock. */
static struct cpumask outside;

void ktext_domains_set(int nr, cpumask_var_t domains[])
{
	static struct cpumask left;
	int i;

	cpumask_copy(&left, domains ? cpu_active_mask : cpu_none_mask);
	for (i = 0; domains && i < nr; i++)
		cpumask_andnot(&left, &left, domains[i]);
	cpumask_copy(&outside, &left);
}

u16 ktext_cpu_flags(unsigned int cpu)
{
	u16 flags = housekeeping_test_cpu(cpu, HK_TYPE_TICK) ? 0 : KTEXT_CPUS_NOHZ_FULL;

	if (!housekeeping_test_cpu(cpu, HK_TYPE_DOMAIN) || cpumask_test_cpu(cpu, &outside))
		flags |= KTEXT_CPUS_ISOLATED;
	return flags;
}
