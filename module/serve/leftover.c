// SPDX-License-Identifier: GPL-2.0
/*
 * Logs one line if a module that is going has left something that leads into its code. The line has
 * only names, and is for a user who runs no ktextctl.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/static_call_types.h>

#include "attach/attachment.h"
#include "serve/serve.h"
#include "track/taps.h"

struct leftovers {
	unsigned int nr;
	char first[2 * KTEXT_NAME_LEN + sizeof(" is still attached to ")];
};

static void note_call(unsigned long trampoline, void *arg)
{
	static char symbol[KSYM_SYMBOL_LEN]; /* module_mutex guards it */
	const char *name = symbol + STATIC_CALL_TRAMP_PREFIX_LEN;
	struct leftovers *left = arg;

	ktext_kallsyms_name(symbol, trampoline);
	/* A tracepoint's probe is an attachment. KVM makes no call while it has no vendor's module. */
	if (strstarts(symbol, STATIC_CALL_TRAMP_PREFIX_STR) && !strstarts(name, "tp_func_") &&
	    !strstarts(name, "kvm_x86_") && !left->nr++)
		scnprintf(left->first, sizeof(left->first),
			  "the static call %s still leads into it", name);
}

static int module_changed(struct notifier_block *nb, unsigned long state, void *data)
{
	const struct module *mod = data;
	struct leftovers left;

	if (state != MODULE_STATE_GOING || !ktext_taps_running())
		return NOTIFY_OK;
	left.nr = ktext_attachments_left_by(mod, left.first, sizeof(left.first));
	if (KTEXT_HAVE_STATIC_CALLS)
		ktext_tables_calls_into(mod, note_call, &left);
	if (left.nr)
		pr_warn("%s is being unloaded, but %s (%u dangling in all): see 'ktextctl check'\n",
			mod->name, left.first, left.nr);
	return NOTIFY_OK;
}

/* Last, since the kernel's own notifiers take some things off. */
static struct notifier_block module_nb = {
	.notifier_call = module_changed,
	.priority = INT_MIN,
};

int __init ktext_leftovers_init(void)
{
	return register_module_notifier(&module_nb);
}

void ktext_leftovers_exit(void)
{
	unregister_module_notifier(&module_nb);
}
