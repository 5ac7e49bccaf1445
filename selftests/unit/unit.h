/* SPDX-License-Identifier: GPL-2.0 */
/* cmocka, after the headers that it leaves to its user. */
#ifndef KTEXT_UNIT_H
#define KTEXT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

/* A count of failures must not be the exit status, since 4 means a skip. */
#define run_unit_tests(tests) (!!cmocka_run_group_tests(tests, NULL, NULL))

/* For a test that makes ktextctl complain by the thousand. Failures are not printed this way. */
static inline void discard_messages(void)
{
	stderr = fopen("/dev/null", "w");
}

#endif
