// SPDX-License-Identifier: GPL-2.0
/* Tables of the words for the module's enums. */
#include <linux/ktext.h>

#include "base/alloc.h"
#include "model/names.h"

const char *cause_name(uint32_t cause)
{
	static const char *const names[] = {
		[KTEXT_CAUSE_UNKNOWN] = "unknown",	   [KTEXT_CAUSE_STATIC_KEY] = "static_key",
		[KTEXT_CAUSE_STATIC_CALL] = "static_call", [KTEXT_CAUSE_FTRACE] = "ftrace",
		[KTEXT_CAUSE_KPROBE] = "kprobe",	   [KTEXT_CAUSE_BPF] = "bpf",
		[KTEXT_CAUSE_MODULE] = "module",	   [KTEXT_CAUSE_LIVEPATCH] = "livepatch",
		[KTEXT_CAUSE_ALTERNATIVE] = "alternative",
	};

	return cause < ARRAY_SIZE(names) ? names[cause] : "unknown";
}

const char *action_name(uint32_t action)
{
	static const char *const names[] = {
		[KTEXT_ACTION_UPDATE] = "update",   [KTEXT_ACTION_ENABLE] = "enable",
		[KTEXT_ACTION_DISABLE] = "disable", [KTEXT_ACTION_RETARGET] = "retarget",
		[KTEXT_ACTION_CREATE] = "create",   [KTEXT_ACTION_DESTROY] = "destroy",
	};

	return action < ARRAY_SIZE(names) ? names[action] : "unknown";
}

const char *via_name(uint32_t via)
{
	static const char *const names[] = {
		[KTEXT_VIA_TRACEPOINT] = "tracepoint",
		[KTEXT_VIA_KPROBE] = "kprobe",
		[KTEXT_VIA_BPF] = "bpf",
		[KTEXT_VIA_LIVEPATCH] = "livepatch",
		[KTEXT_VIA_MODULE] = "module",
		[KTEXT_VIA_KTEXT] = "ktext",
	};

	return via < ARRAY_SIZE(names) ? names[via] : "unknown";
}

const char *kind_name(uint32_t kind)
{
	static const char *const names[] = {
		[KTEXT_REGION_OTHER] = "other",	  [KTEXT_REGION_VMLINUX] = "vmlinux",
		[KTEXT_REGION_MODULE] = "module", [KTEXT_REGION_BPF] = "bpf",
		[KTEXT_REGION_FTRACE] = "ftrace", [KTEXT_REGION_KPROBE] = "kprobe",
	};

	return kind < ARRAY_SIZE(names) ? names[kind] : "other";
}
