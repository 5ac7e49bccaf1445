// SPDX-License-Identifier: GPL-2.0
/*
 * Module after module gets the same addresses, so that one has had an address is no evidence. It
 * is a suspect if a pointer to that place makes sense: to the start of one of its functions, to
 * just after one of its calls, or into one of its variables. Where the address has an owner again,
 * the pointer must also make less sense for that one.
 */
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "check/stale.h"
#include "replay/owners.h"

#define RIVALS_MAX 8
/* kCFI reads a hash this far before a function, at most. */
#define HASH_REACH 16
/* Code that is entered in the wrong place does not get further than this. */
#define STUMBLE_MAX 512

#define DOUBT_RIVALS "several modules or programs have had that address, and each could fit"
#define DOUBT_UNOWNED \
	"it used an address that no code or module has had in this history, and one from before it may have"

/* One address of the report. */
struct lead {
	uint64_t addr;
	enum evidence evidence;
	bool is_return; /* the code that it is about ends just before @addr */
	bool is_firm; /* the crash is known to be of this address, which is not merely at hand */
	const char *name; /* of its register */
};

static bool is_data(const struct location *location)
{
	return location->region->flags & REGION_DATA;
}

static bool is_init(const struct location *location)
{
	return location->region->flags & KTEXT_REGION_INIT;
}

/* Nobody keeps a pointer to a function's padding, or to a module's own way in or out. */
static bool is_entry(const struct examination *e, const struct location *code, uint64_t addr)
{
	static const char *const loaders[] = { "init_module", "cleanup_module" };

	if (!code->symbol || is_data(code) || code->start != addr ||
	    text_after(code->symbol, "__pfx_") || text_after(code->symbol, "__cfi_"))
		return false;
	for (size_t i = 0; code->module && i < ARRAY_SIZE(loaders); i++) {
		const struct symbol *loader = symtab_only(addrmap_symtab(e->replay->map,
									 code->region->object,
									 KTEXT_TABLE_SYMBOLS),
							  loaders[i]);

		if (loader && loader->addr == addr)
			return false;
	}
	return true;
}

static bool follows_call(const struct examination *e, const struct location *was, uint64_t addr)
{
	unsigned int len = e->replay->map->arch->call_len;
	struct insn insn;

	return !exam_decode(e, was->region->died_seq, addr - len, &insn) && insn.len == len &&
	       (insn.kind == INSN_CALL || insn.kind == INSN_INDIRECT_CALL);
}

/* If code was read as data, this moves @was on to the function that was about to be called. */
static bool is_callee(const struct examination *e, struct location *was)
{
	for (size_t i = 0; i < e->oops->nr_values; i++) {
		uint64_t value = e->oops->values[i].value;
		struct location callee;

		if (value - was->addr > HASH_REACH)
			continue;
		location_within(e->replay->map, was->region, value, &callee);
		if (is_entry(e, &callee, value)) {
			*was = callee;
			return true;
		}
	}
	return false;
}

/* Code that uses a variable mostly has the address of its start at hand. */
static bool is_anchored(const struct examination *e, const struct location *data)
{
	bool found = data->start == data->addr;

	for (size_t i = 0; i < e->oops->nr_values; i++)
		found |= e->oops->values[i].value == data->start;
	return data->symbol && found;
}

/* The kernel and the compiler put these in every module, and they go with it. */
static bool is_bookkeeping(const struct location *data)
{
	const char *name = data->symbol ?: "";

	return !strcmp(name, "__this_module") || text_after(name, "__unnamed_");
}

static bool fits(const struct examination *e, const struct lead *lead, struct location *was)
{
	bool is_run = lead->evidence == BY_INSTRUCTION || lead->evidence == BY_FRAME;

	/* ktext's own init text is the earlier owner of most modules' first page. */
	if (region_in_module(was->region, "ktext"))
		return false;
	if (is_data(was) && was->symbol)
		return !is_run && (is_anchored(e, was) || !is_bookkeeping(was));
	if (is_data(was))
		return !is_run &&
		       text_after(location_section(e->replay->map, was) ?: "", ".rodata");
	if (is_entry(e, was, lead->addr))
		return true;
	if (lead->evidence == BY_ADDRESS)
		return is_callee(e, was);
	return is_run && follows_call(e, was, lead->addr);
}

/*
 * Finds the earlier owners that fit, and returns 1. If there are none, it gives those that are
 * least far-fetched, and returns 0.
 */
static int find_owners(const struct examination *e, const struct lead *lead,
		       struct locations *owners)
{
	bool is_run = lead->evidence == BY_INSTRUCTION || lead->evidence == BY_FRAME;
	int err = replay_former_owners(e->replay, lead->addr - lead->is_return,
				       e->crash->moment.seq, owners);
	int best = 0, *ranks = xcalloc(owners->nr + 1, sizeof(*ranks));

	for (size_t i = 0; !err && i < owners->nr; i++) {
		struct location *was = &owners->items[i];

		was->addr = lead->addr;
		ranks[i] = fits(e, lead, was) ? 4 : 2 * !(is_run && is_data(was)) + !is_init(was);
		best = MAX(best, ranks[i]);
	}
	array_keep(owners->items, owners->nr, i, ranks[i] == best);
	free(ranks);
	/* If the last owner's variable is the one at hand, an earlier owner needs as much. */
	if (best == 4 && is_data(owners->items) && is_anchored(e, owners->items))
		array_keep(owners->items, owners->nr, i,
			   !is_data(&owners->items[i]) || is_anchored(e, &owners->items[i]));
	return err ? err : best == 4;
}

int stale_find_code(const struct examination *e, const struct spot *spot, struct location *was)
{
	struct lead lead = { spot->addr, BY_INSTRUCTION, spot->logged->is_return };
	struct locations owners = {};
	int ret = find_owners(e, &lead, &owners);

	if (ret >= 0)
		ret = owners.nr && !is_data(owners.items);
	if (ret > 0)
		*was = *owners.items;
	free(owners.items);
	return ret;
}

static void name_register(struct suspect *suspect, const char *name)
{
	size_t len = strlen(suspect->registers);

	if (name && *name && len + strlen(name) + 2 <= sizeof(suspect->registers))
		sprintf(suspect->registers + len, "%s%s", len ? " " : "", name);
}

static void accuse(const struct examination *e, const struct lead *lead, struct suspect suspect,
		   const struct location *was)
{
	suspect.evidence = lead->evidence;
	suspect.location = *was;
	suspect.op = was->region->died_op;
	suspect.op_ns = was->region->died_ns;
	suspect.why = suspect.heir.region ? WHY_REUSED_ADDRESS :
		      is_data(was)	  ? WHY_FREED_DATA :
					    WHY_FREED_CODE;
	add_doubt(&suspect.doubt, exam_doubt_of_owners(e, was->region->died_seq, lead->addr));
	if (!was->symbol && addrmap_lacks_symbols(e->replay->map, was->region))
		add_doubt(&suspect.doubt, NO_SYMBOLS);
	name_register(exam_suspect(e, suspect), lead->name);
}

static void accuse_all(const struct examination *e, const struct lead *lead, struct suspect suspect,
		       const struct locations *owners)
{
	if (owners->nr > 1)
		suspect.doubt = DOUBT_RIVALS;
	for (size_t i = 0; i < MIN(owners->nr, RIVALS_MAX); i++)
		accuse(e, lead, suspect, &owners->items[i]);
	if (suspect.fits && owners->nr > RIVALS_MAX)
		e->crash->nr_rivals = MAX(e->crash->nr_rivals, owners->nr - RIVALS_MAX);
}

static bool runs_in(const struct spot *spot, const struct location *location)
{
	return spot_is_live(spot) && !spot->doubted && location->region->object &&
	       spot->location.region->object == location->region->object;
}

static bool is_in_trace(const struct examination *e, const struct location *location)
{
	const struct spot *spot;

	for_each_spot(spot, e)
		if (runs_in(spot, location))
			return true;
	return false;
}

static int find_boundary(void *pc, uint64_t addr, struct insn insn)
{
	return addr < *(uint64_t *)pc && addr + insn.len > *(uint64_t *)pc;
}

/* Whether the program counter lies within an instruction, where only a wild jump leads. */
static bool is_askew(const struct examination *e)
{
	const struct spot *fault = &e->crash->fault;

	return fault->state == CODE_UNCHANGED && (e->oops->flags & SIGN_FAULT) &&
	       exam_each_insn(e, &fault->location, find_boundary, (void *)&fault->addr) > 0;
}

enum weight {
	NO_SUSPECT,
	MAY_FIT,
	FITS,
};

static enum weight weigh_code(const struct examination *e, const struct lead *lead,
			      const struct location *was, const struct location *heir)
{
	const struct spot *fault = &e->crash->fault;

	if (!is_entry(e, was, lead->addr) || location_is_namesake(was, heir))
		return NO_SUSPECT;
	/* A call that lands on another function looks like any call of that function. */
	if (is_entry(e, heir, lead->addr))
		return lead->evidence == BY_FRAME || lead->evidence == BY_TARGET ? MAY_FIT :
										   NO_SUSPECT;
	if (lead->evidence == BY_TARGET || lead->evidence == BY_ADDRESS)
		return FITS;
	if (lead->evidence == BY_REGISTER)
		return fault->addr - lead->addr < STUMBLE_MAX ? FITS : MAY_FIT;
	return is_data(heir) || (e->oops->flags & (SIGN_BAD_INSN | SIGN_MEANT)) == SIGN_BAD_INSN ||
			       is_askew(e) ?
		       FITS :
		       MAY_FIT;
}

static enum weight weigh_data(const struct examination *e, const struct lead *lead,
			      const struct location *was, const struct location *heir)
{
	if (runs_in(&e->crash->fault, heir) || (!was->symbol && !lead->is_firm))
		return NO_SUSPECT;
	/* A module that is loaded again may meet what it had left on a list. */
	if (location_is_namesake(was, heir))
		return is_bookkeeping(was) ? NO_SUSPECT : MAY_FIT;
	if (is_in_trace(e, heir) || (heir->symbol && heir->start == lead->addr))
		return MAY_FIT;
	return lead->is_firm || (was->symbol && was->start == lead->addr) ? FITS : MAY_FIT;
}

static void follow_to_heir(const struct examination *e, const struct lead *lead,
			   const struct location *heir, struct locations *owners)
{
	enum weight best = NO_SUSPECT, *weights = xcalloc(owners->nr + 1, sizeof(*weights));

	for (size_t i = 0; i < owners->nr; i++) {
		const struct location *was = &owners->items[i];

		if (!is_init(was))
			weights[i] = (is_data(was) ? weigh_data : weigh_code)(e, lead, was, heir);
		best = MAX(best, weights[i]);
	}
	array_keep(owners->items, owners->nr, i, weights[i]);
	accuse_all(e, lead, (struct suspect){ .fits = best == FITS, .heir = *heir }, owners);
	free(weights);
}

static uint64_t kernel_symbol(const struct examination *e, const char *name)
{
	const struct symbol *symbol = symtab_only(
		addrmap_symtab(e->replay->map, KTEXT_OBJECT_VMLINUX, KTEXT_TABLE_SYMBOLS), name);

	return symbol ? symbol->addr : 0;
}

static void follow_into_kernel(const struct examination *e, const struct lead *lead)
{
	struct suspect suspect = { WHY_FREED_CODE, lead->evidence, true,
				   { lead->addr }, .op = UNKNOWN,  UNKNOWN };
	const struct symbol *symbol =
		symtab_at(addrmap_symtab(e->replay->map, KTEXT_OBJECT_VMLINUX, KTEXT_TABLE_SYMBOLS),
			  lead->addr);

	if (location_find_init(e->replay->map, &suspect.location)) {
		exam_suspect(e, suspect);
	} else if (lead->addr >= kernel_symbol(e, "__init_begin") &&
		   lead->addr < kernel_symbol(e, "__init_end")) {
		suspect.why = WHY_FREED_DATA;
		suspect.location = (struct location){ lead->addr, .symbol = symbol->name,
						      symbol->addr };
		exam_suspect(e, suspect);
	}
}

static bool is_in_image(const struct examination *e, uint64_t addr)
{
	return addr >= kernel_symbol(e, "_stext") && addr < kernel_symbol(e, "_end");
}

/* Whether the report names a module as unloaded that the history has never had. */
static bool tells_of_unseen_module(const struct examination *e)
{
	const char *last = e->oops->modules ? strstr(e->oops->modules, "[last unloaded: ") : NULL;
	const struct region *region;

	if (!last)
		return false;
	last += strlen("[last unloaded: ");
	for_each_region(region, &e->replay->map->regions)
		if (region->kind == KTEXT_REGION_MODULE && region->name &&
		    text_after(last, region->name) && strchr("(]", last[strlen(region->name)]))
			return false;
	return true;
}

static int follow(struct examination *e, const struct lead *lead)
{
	uint64_t addr = lead->addr - lead->is_return, seq = e->crash->moment.seq;
	bool is_area = addrmap_is_module_area(e->replay->map, addr) && !is_in_image(e, addr);
	struct locations owners = {};
	struct location heir;
	int ret;

	if ((int64_t)addr >= 0 || lead->addr == UNKNOWN)
		return 0;
	location_find(e->replay->map, addr, seq, &heir);
	if (heir.region && heir.region->kind == KTEXT_REGION_VMLINUX)
		return 0;
	if (location_is_vacant(&heir) && !location_find_data(e->replay->map, addr, seq, &heir))
		heir = (struct location){};
	if (lead->addr == e->crash->fault.addr && e->crash->fault.state == CODE_FREED &&
	    heir.region && !is_data(&heir))
		heir = (struct location){};
	heir.addr = lead->addr;
	ret = find_owners(e, lead, &owners);
	if (ret > 0 && heir.region) {
		follow_to_heir(e, lead, &heir, &owners);
	} else if (ret >= 0 && !heir.region && owners.nr) {
		if (ret || lead->is_firm || !is_init(owners.items))
			accuse_all(e, lead,
				   (struct suspect){ .fits = lead->is_firm &&
							     (ret || !is_init(owners.items)) },
				   &owners);
	} else if (ret >= 0 && !heir.region && lead->is_firm && lead->evidence != BY_FRAME) {
		/* The first CPU's idle task has frames in init text for ever. */
		follow_into_kernel(e, lead);
	}
	if (is_area || owners.nr)
		add_doubt(&e->blind_spot, exam_doubt_of_owners(e, 0, addr));
	if (is_area && !heir.region && (lead->is_firm || tells_of_unseen_module(e)))
		add_doubt(&e->blind_spot, DOUBT_UNOWNED);
	free(owners.items);
	return MIN(ret, 0);
}

/* Whether the function of spot @i was called from outside its module or program. */
static bool is_way_in(const struct examination *e, size_t i)
{
	const struct spot *caller = exam_caller(e, i);

	return !caller || caller->location.region != exam_spot(e, i)->location.region;
}

static int follow_spot(struct examination *e, size_t i)
{
	const struct spot *spot = exam_spot(e, i);
	struct lead lead = { spot->addr, i ? BY_FRAME : BY_INSTRUCTION, .is_firm = !spot->doubted };
	int err = 0;

	if (spot->state == CODE_UNKNOWN || (spot->doubted && spot->state != CODE_FREED))
		return 0;
	lead.is_return = spot->logged->is_return;
	if (!spot_is_live(spot) || (!i && !lead.is_return))
		err = follow(e, &lead);
	if (!err && spot_is_live(spot) && spot->location.symbol && is_way_in(e, i))
		err = follow(e, &(struct lead){ spot->location.start, BY_FRAME });
	return err;
}

/* With KASAN, it may be the shadow of a module's memory that has gone. */
static uint64_t data_address(const struct examination *e)
{
	uint64_t addr = e->oops->data_addr;
	uint64_t shadowed = addr - e->replay->map->arch->shadow_offset;

	if (e->oops->flags & SIGN_FETCH)
		return UNKNOWN;
	return !(shadowed >> 61) && addrmap_is_module_area(e->replay->map, shadowed << 3) ?
		       shadowed << 3 :
		       addr;
}

int suspect_stale_pointers(struct examination *e)
{
	const struct spot *fault = &e->crash->fault;
	const struct oops *oops = e->oops;
	int err = follow_spot(e, 0);

	if (!err)
		err = follow(e, &(struct lead){ data_address(e), BY_ADDRESS, .is_firm = true });
	if (!err)
		err = follow(e, &(struct lead){ e->target, BY_TARGET, .is_firm = true });
	for (size_t i = 0; !err && i < oops->nr_values; i++) {
		const struct oops_value *value = &oops->values[i];

		err = follow(e,
			     &(struct lead){ value->value, *value->name ? BY_REGISTER : BY_ADDRESS,
					     false, !*value->name, value->name });
	}
	for (size_t i = 1; !err && exam_spot(e, i); i++)
		err = follow_spot(e, i);
	if (fault->state == CODE_NONE && (int64_t)fault->addr < 0)
		add_doubt(&e->blind_spot, DOUBT_UNOWNED);
	if (is_askew(e))
		add_doubt(&e->blind_spot, "something has jumped into the middle of an instruction");
	return err;
}
