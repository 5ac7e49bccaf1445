/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KTEXT_KERNEL_ISOLATION_H
#define KTEXT_KERNEL_ISOLATION_H

#include <linux/cpumask.h>

/* The KTEXT_CPUS_* flags of @cpu, in any context. */
u16 ktext_cpu_flags(unsigned int cpu);

/* The scheduler is about to have these @nr domains, or with NULL its default one. */
void ktext_domains_set(int nr, cpumask_var_t domains[]);

#endif
