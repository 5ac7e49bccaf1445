// SPDX-License-Identifier: GPL-2.0
/*
 * Modules. Their core text and their init text are each a region, which is born whole as
 * its pages turn executable. Each load of a module is an object, which ties those two to
 * the module's tables.
 */

#include "attach/claim.h"
#include "cause/cause.h"
#include "log/record.h"
#include "track/helper.h"

static struct ktext_mark in_loader = {
	{ "load_module", "do_init_module", "do_free_init", "free_module", "__do_sys_delete_module",
	  "__x64_sys_delete_module", "__arm64_sys_delete_module" },
	"what a module load patches",
	true,
};

static u64 last_object = KTEXT_OBJECT_VMLINUX;

/* The module that the task is loading or freeing, and since when. */
struct module_notes {
	char name[MODULE_NAME_LEN];
	u64 since;
};

static struct ktext_notes module_notes = { sizeof(struct module_notes) };

static void note_module(const struct module *mod)
{
	struct module_notes *notes = ktext_task_notes(&module_notes);

	strscpy(notes->name, mod->name, sizeof(notes->name));
	notes->since = ktext_records_tick();
}

/* module_frob_arch_sections(hdr, sechdrs, secstrings, mod), before the module has its memory. */
static void module_loading(struct ftrace_regs *regs)
{
	const Elf_Ehdr *header = (void *)ktext_arg(regs, 0);
	const Elf_Shdr *sections = (void *)ktext_arg(regs, 1);
	size_t text_size = 0;
	unsigned int i;

	note_module((void *)ktext_arg(regs, 3));
	for (i = 0; i < header->e_shnum; i++)
		if (sections[i].sh_flags & SHF_EXECINSTR)
			text_size += sections[i].sh_size;
	ktext_images_expect(text_size);
}

/* free_module(mod). Whatever was attached to the module has been dropped with it. */
static void module_freeing(struct ftrace_regs *regs)
{
	note_module((void *)ktext_arg(regs, 0));
	ktext_claim(KTEXT_CLUE(MODULE, ktext_arg(regs, 0)));
	ktext_claim(KTEXT_CLUE(MODULE, NULL));
}

/* A load or an unload starts well before its first effect on the text. */
static void backdate(struct ktext_op *op)
{
	struct module_notes *notes = ktext_task_notes(&module_notes);

	if (!strcmp(notes->name, op->subject.name))
		op->time = notes->since;
	notes->since = 0;
}

static bool in_module_loader(const struct ktext_stack *stack)
{
	return ktext_stack_has(stack, &in_loader);
}

/* When ftrace patches a module's sites for no user in particular, the module is the subject. */
static void name_module_site(struct ktext_op *op, unsigned long site)
{
	if (site && !*op->subject.name)
		ktext_subject_from_module(op, site);
}

/* Core text is described first, and init text shares its object. */
static void describe_text(struct ktext_region *region, const struct module *mod, bool init)
{
	region->kind = KTEXT_REGION_MODULE;
	region->flags = init ? KTEXT_REGION_INIT : 0;
	region->object = init ? ktext_module_object(mod) : 0;
	if (!region->object)
		region->object = ++last_object;
	strscpy(region->name, mod->name, sizeof(region->name));
}

/*
 * A load that fails early has left the list of modules when the execmem cache takes back its
 * text. That makes the text executable for a moment: first the core, and then the init text.
 */
static void describe_failed(struct ktext_region *region, const struct ktext_op *op)
{
	const struct module_notes *notes = ktext_task_notes(&module_notes);
	bool init = op && op->action == KTEXT_ACTION_CREATE &&
		    !strcmp(op->subject.name, notes->name);

	region->kind = KTEXT_REGION_MODULE;
	region->flags = init ? KTEXT_REGION_INIT : 0;
	region->object = init ? op->object : ++last_object;
	strscpy(region->name, notes->name, sizeof(region->name));
}

static struct ktext_op *module_born(struct ktext_region *region, const struct ktext_stack *stack)
{
	struct ktext_op *op = ktext_op_current(KTEXT_CAUSE_MODULE);
	unsigned long start = region->extent.start;
	struct module *mod;

	if (!in_module_loader(stack))
		return NULL;

	mod = ktext_module_at(start);
	if (mod)
		describe_text(region, mod, ktext_range_has(ktext_module_text(mod, true), start));
	else
		describe_failed(region, op);
	/* A worker will free the init text, for the task that loaded it. */
	if (region->flags & KTEXT_REGION_INIT)
		region->asker = ktext_who_asks();

	if (op && op->action == KTEXT_ACTION_CREATE && op->object == region->object) {
		ktext_op_lasted(op);
		return op;
	}
	op = ktext_op_prepare(KTEXT_CAUSE_MODULE, KTEXT_ACTION_CREATE, ktext_kernel.module_mutex,
			      stack);
	op->object = region->object;
	ktext_subject_from_region(op, region);
	backdate(op);
	if (mod)
		ktext_claim(KTEXT_CLUE(MODULE, mod));
	return op;
}

static struct ktext_op *module_dies(const struct ktext_region *region,
				    const struct ktext_stack *stack)
{
	struct ktext_op *op;

	if (region->kind != KTEXT_REGION_MODULE && !in_module_loader(stack))
		return NULL;

	op = ktext_op_for_death(KTEXT_CAUSE_MODULE, region, stack);
	/* The module stays when its init text goes, so that is no destruction. */
	if (region->flags & KTEXT_REGION_INIT)
		op->action = KTEXT_ACTION_UPDATE;
	else
		backdate(op);
	if (region->object == ktext_module_object(THIS_MODULE))
		op->via = KTEXT_VIA_KTEXT;
	return op;
}

static void __init discover_text(const struct module *mod, bool init)
{
	struct ktext_region region = { .extent = ktext_module_text(mod, init), .mapped = true };

	if (ktext_range_is_empty(region.extent))
		return;
	if (mod == THIS_MODULE)
		region.asker = ktext_who_asks();
	ktext_regions_restock(0);
	raw_spin_lock_irq(&ktext_lock);
	describe_text(&region, mod, init);
	ktext_region_add(&region, NULL, NULL);
	raw_spin_unlock_irq(&ktext_lock);
}

static void __init discover_modules(void)
{
	struct module *mod;

	ktext_for_each_module(mod) {
		/* An unformed module is either yet to be born, or is leaving and still there. */
		if (mod->state == MODULE_STATE_UNFORMED &&
		    !ktext_memory_is_executable(ktext_module_text(mod, false).start))
			continue;
		discover_text(mod, false);
		discover_text(mod, true);
	}
}

/* Modules are no attachments, but their list can be damaged like the others. */
static void check_modules(const struct ktext_clue *unused)
{
	struct module *mod;

	mutex_lock(ktext_kernel.module_mutex);
	ktext_walk_list(mod, KTEXT_LIST_MODULES, ktext_kernel.modules, list)
		continue;
	mutex_unlock(ktext_kernel.module_mutex);
}

/* call_usermodehelper_exec(info, wait), by which the kernel runs modprobe. */
static void helper_asking(struct ftrace_regs *regs)
{
	ktext_helper_asked((void *)ktext_arg(regs, 0), ktext_who_asks());
}

/* call_usermodehelper_exec_async(info), in the new process. */
static void helper_starting(struct ftrace_regs *regs)
{
	ktext_helper_started((void *)ktext_arg(regs, 0));
}

#define ASKERS "for whom the kernel loaded a module"

static struct ktext_tap taps[] = {
	KTEXT_TAP("call_usermodehelper_exec", helper_asking, ASKERS, KTEXT_TAP_OPTIONAL),
	KTEXT_TAP("call_usermodehelper_exec_async", helper_starting, ASKERS, KTEXT_TAP_OPTIONAL),
	KTEXT_TAP("module_frob_arch_sections", module_loading, "how long a module took to load",
		  KTEXT_TAP_OPTIONAL),
	KTEXT_TAP("free_module", module_freeing, "what left with a module", KTEXT_TAP_OPTIONAL),
	{},
};

static struct ktext_mark *const marks[] = { &in_loader, NULL };

DEFINE_KTEXT_MECHANISM(module) = {
	.taps = taps,
	.marks = marks,
	.notes = &module_notes,
	.birth = module_born,
	.death = module_dies,
	.at_load[KTEXT_STAGE_MAPPINGS] = discover_modules,
	.via = KTEXT_VIA_MODULE,
	.cause = KTEXT_CAUSE_MODULE,
	.is_inside = in_module_loader,
	.name_site = name_module_site,
	.scan = check_modules,
};
