/* SPDX-License-Identifier: GPL-2.0 */
/* A site of a static key or a static call: what it should do, and the code that is there. */
#ifndef KTEXT_ARCH_SITE_H
#define KTEXT_ARCH_SITE_H

#include <stdbool.h>
#include <stdint.h>

#define SITE_FORM_MAX 8

enum site_role {
	SITE_BRANCH, /* of a static key; the others belong to a static call */
	SITE_CALL,
	SITE_TAIL_CALL,
	SITE_TRAMPOLINE,
};

struct site_code {
	enum site_role role;
	uint64_t addr;
	uint64_t target; /* 0 for a static call that calls nothing */
	bool taken; /* a branch should jump to its target, and not fall through */
	bool as_built; /* a call is as the compiler left it, so it has only its plain form */
	const uint8_t *bytes;
	uint8_t len;
};

/* One way to encode a site. */
struct site_form {
	uint8_t len;
	uint8_t bytes[SITE_FORM_MAX];
};

#endif
