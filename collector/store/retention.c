#include "collector/store/retention.h"

#include <sys/file.h>

#include "base/data/index.h"
#include "base/sys/clock.h"
#include "base/sys/draft.h"
#include "bundle/handover.h"
#include "collector/audit.h"
#include "collector/config/host_keys.h"
#include "collector/store/ages.h"
#include "collector/store/objects.h"
#include "collector/store/removal.h"
#include "collector/store/reserve.h"

/* A program's newest few bundles are never counted as mere repeats. */
enum { NEWEST_SPARED = 3 };

struct candidate {
	struct stored *bundle;
	size_t program_bundles; /* how many bundles its program has */
	size_t rank;		/* how many of its program's bundles are newer */
};

/* Returns whether the bundle may go. It is opened only the first time. */
static bool inspect(const struct store *s, struct stored *bundle)
{
	struct inspection *found = &bundle->inspection;
	SCOPED_FD int fd = 0;
	SCOPED(container) members = { 0 };

	if (found->is_done)
		return !found->must_stay;
	*found = (struct inspection){ true,
				      !store_open_exclusive(s, bundle->name, &fd, ERR_IGNORED) };
	if (found->must_stay)
		return false;
	found->is_shipped = store_is_shipped(s, bundle->name);
	if (container_open(&members, reader_of_fd(&fd), bundle->size, ERR_IGNORED)) {
		const struct member *memory = container_find(&members, "memory" PART_SUFFIX);
		found->memory_bytes = memory ? memory->size : 0;
		found->is_slim = !memory && !container_find(&members, "binaries" PART_SUFFIX);
	}
	return true;
}

void retention_inspect(const struct retention *r, struct inventory *bundles)
{
	VEC_EACH(bundle, bundles)
		inspect(r->store, bundle);
}

static bool rewrite_without_memory(const struct retention *r, struct stored *stored,
				   const char *why, struct err *e)
{
	SCOPED_FD int fd = 0;
	SCOPED(bundle) b = { 0 };
	SCOPED(signer) signer = { 0 };
	struct file_id written;
	const struct handover h = {
		.type = CUSTODY_EXPIRE,
		.who = "the store's retention",
		.reason = why,
		.actions = { [PART_BINARIES] = PART_KEPT, [PART_TRIAGE] = PART_KEPT }
	};
	if (!store_open_exclusive(r->store, stored->name, &fd, e) || !bundle_open(&b, &fd, e))
		return false;
	/* Both files exist for a moment, and that must not push free space below keep-free. */
	const struct store_space space = space_of(r->store, r->config);
	if (space.free <
	    handover_size(&b, &h) + (space.free >= space.keep_free ? space.keep_free : 0))
		return err_set(e, ENOSPC, "there is no room to write it anew");
	if (!host_signer(r->home, &signer, e) ||
	    !store_replace(r->store, stored->name, &b, &h, &signer, e) ||
	    !io_identify(r->store->dir, stored->name, &written, e))
		return false;
	stored->size = written.size;
	audit_record("expire", b.label.says.id,
		     path_format("%s/%s", r->store->path.text, stored->name).text, "%s", why);
	return true;
}

/* Updates the bundle's `size` to what is left of it. */
static bool remove_some(const struct retention *r, struct stored *b, enum removal_kind kind,
			const char *why, struct err *e)
{
	const uint64_t before = b->size;
	if (!r->is_dry_run && !(kind == REMOVE_MEMORY ? rewrite_without_memory(r, b, why, e)
						      : store_remove(r->store, b->name, why, e)))
		return err_about(e, "%s", b->name);
	b->size =
		kind == REMOVE_BUNDLE
			? 0
			: b->size - (r->is_dry_run ? MIN(b->inspection.memory_bytes, b->size) : 0);
	b->inspection.memory_bytes = 0;
	b->inspection.is_done = r->is_dry_run;
	if (r->report)
		r->report(r->context, b, kind, subtract_capped(before, b->size), why);
	return true;
}

static void forget_removed(struct inventory *bundles)
{
	size_t kept = 0;
	VEC_EACH(bundle, bundles) {
		if (bundle->size > 0)
			bundles->items[kept++] = *bundle;
		else
			free(bundle->name);
	}
	bundles->len = kept;
}

struct candidates {
	struct candidate *items;
	size_t len, capacity;
};

static void candidates_release(struct candidates *list)
{
	VEC_RELEASE(list);
}

/* How many bundles each program has. */
struct program_counts {
	struct index places;
	VEC(size_t) counts;
};

static void program_counts_release(struct program_counts *p)
{
	index_release(&p->places);
	VEC_RELEASE(&p->counts);
}

static size_t count_of(const struct program_counts *p, const char *program)
{
	size_t at = 0;

	return index_find(&p->places, span_of(program), &at) && at < p->counts.len
		       ? p->counts.items[at]
		       : 0;
}

/* If memory runs out the count stays low, which only spares the program's bundles. */
static void count_bundle(struct program_counts *p, const char *program)
{
	size_t at = 0;

	if (!index_add(&p->places, span_of(program), &at))
		return;
	while (p->counts.len <= at)
		if (!VEC_PUSH(&p->counts, ERR_IGNORED, 0))
			return;
	p->counts.items[at]++;
}

static void gather(const struct retention *r, struct inventory *bundles, const char *new_program,
		   struct candidates *out)
{
	SCOPED(program_counts) counts = { 0 };

	if (new_program)
		count_bundle(&counts, new_program);
	for (size_t i = bundles->len; i-- > 0;) {
		struct candidate c = { .bundle = &bundles->items[i] };
		c.rank = count_of(&counts, c.bundle->program);
		count_bundle(&counts, c.bundle->program);
		if (inspect(r->store, c.bundle))
			ignore_result(VEC_PUSH(out, ERR_IGNORED, c));
	}
	VEC_EACH(c, out)
		c->program_bundles = count_of(&counts, c->bundle->program);
}

/* First the program with the most bundles; then bundles with large parts; then the oldest. */
static int by_eviction_order(const void *a, const void *b)
{
	const struct candidate *x = a, *y = b;
	if (x->program_bundles != y->program_bundles)
		return compare_u64(y->program_bundles, x->program_bundles);
	return x->bundle->inspection.is_slim != y->bundle->inspection.is_slim
		       ? x->bundle->inspection.is_slim - y->bundle->inspection.is_slim
		       : compare_u64(x->bundle->time_ns, y->bundle->time_ns);
}

/* Puts first the oldest bundle of whichever program has the most left. */
static int by_rank(const void *a, const void *b)
{
	const struct candidate *x = a, *y = b;
	return x->rank != y->rank ? compare_u64(y->rank, x->rank)
				  : compare_u64(x->bundle->time_ns, y->bundle->time_ns);
}

static bool may_go_whole(const struct candidate *c, struct eviction need)
{
	return c->bundle->inspection.is_shipped || need.strength == SPARE_NOTHING ||
	       (need.strength == SPARE_EACH_PROGRAM && c->rank > 0);
}

/* Returns how much that frees, if the bundle has been deleted. */
static uint64_t free_objects(const struct retention *r, const struct stored *b)
{
	if (b->size > 0 || b->object_bytes == 0)
		return 0;
	return r->is_dry_run ? b->object_bytes : objects_sweep(r->store);
}

uint64_t retention_evict(const struct retention *r, struct inventory *bundles, struct eviction need)
{
	/* Nothing is lost by deleting what a remote has, so all of that goes first. */
	static const struct {
		bool takes_shipped, takes_whole;
	} rounds[] = { { true, false }, { true, true }, { false, false }, { false, true } };
	SCOPED(candidates) list = { 0 };
	uint64_t attainable = 0, freed = 0;
	objects_attribute(r->store, bundles);
	gather(r, bundles, need.program, &list);
	VEC_EACH(c, &list)
		attainable += may_go_whole(c, need) ? c->bundle->size + c->bundle->object_bytes
						    : c->bundle->inspection.memory_bytes;
	if (attainable < need.futile_below)
		return 0;
	ARRAY_EACH(round, rounds) {
		if (freed >= need.wanted_bytes)
			break;
		VEC_SORT(&list, round->takes_whole ? by_rank : by_eviction_order);
		VEC_EACH(c, &list) {
			const uint64_t before = c->bundle->size;
			const bool is_repeat =
				c->bundle->inspection.is_slim && c->rank >= NEWEST_SPARED;
			if (freed >= need.wanted_bytes || before == 0 ||
			    c->bundle->inspection.is_shipped != round->takes_shipped)
				continue;
			if (round->takes_whole ? may_go_whole(c, need) : is_repeat)
				ignore_result(remove_some(r, c->bundle, REMOVE_BUNDLE, need.why,
							  ERR_IGNORED));
			else if (c->bundle->inspection.memory_bytes > 0 &&
				 need.strength != SPARE_ALL_BUT_REPEATS)
				ignore_result(remove_some(r, c->bundle, REMOVE_MEMORY, need.why,
							  ERR_IGNORED));
			freed += subtract_capped(before, c->bundle->size) +
				 free_objects(r, c->bundle);
		}
	}
	forget_removed(bundles);
	return freed + (freed < need.wanted_bytes && !r->is_dry_run ? objects_sweep(r->store) : 0);
}

/* Where a file system has no unnamed files, a killed capture leaves its draft. */
static void clear_leftovers(const struct store *s)
{
	SCOPED(strings) names = { 0 };
	ignore_result(io_list(s->dir, ".", STORE_ENTRIES_MAX, &names, ERR_IGNORED));
	VEC_EACH(name, &names) {
		SCOPED_FD int fd = 0;
		if (strncmp(*name, DRAFT_PREFIX, strlen(DRAFT_PREFIX)) == 0 &&
		    store_open_exclusive(s, *name, &fd, ERR_IGNORED))
			unlinkat(s->dir, *name, 0);
	}
	SCOPED(ledger) active = { 0 };
	ledger_read(s, NULL, &active); /* this deletes the claims of killed captures */
}

static void expire_records(const struct retention *r, const struct inventory *bundles)
{
	const uint64_t keep = config_get(r->config, SET_KEEP)->amount.value;
	const uint64_t now = clock_ns(CLOCK_REALTIME);
	SCOPED(strings) shipped = { 0 };
	uint64_t jump = 0;

	/* A record's age is off by as much as a bundle's is. */
	VEC_EACH(b, bundles)
		jump = MAX(jump, subtract_capped(now, add_capped(b->time_ns, b->age_ns)));
	state_expire(r->store, STATE_SITES, add_capped(DAY, jump));
	state_expire(r->store, STATE_CRASHES, add_capped(keep, jump));
	state_list(r->store, STATE_SHIPPED, &shipped);
	VEC_EACH(name, &shipped)
		if (faccessat(r->store->dir, *name, F_OK, 0) != 0 && errno == ENOENT)
			unlinkat(r->store->state, path_format(STATE_SHIPPED "/%s", *name).text, 0);
}

bool retention_expire(const struct retention *r, struct inventory *bundles, struct err *e)
{
	const uint64_t keep = config_get(r->config, SET_KEEP)->amount.value;
	const uint64_t keep_memory = config_get(r->config, SET_KEEP_MEMORY)->amount.value;
	bool fine = true;
	if (!r->is_dry_run) {
		clear_leftovers(r->store);
		expire_records(r, bundles);
	}
	VEC_EACH(bundle, bundles) {
		const uint64_t age = bundle->age_ns;
		if (age <= MIN(keep, keep_memory) || !inspect(r->store, bundle))
			continue;
		if (age > keep)
			fine = remove_some(r, bundle, REMOVE_BUNDLE, "keep",
					   fine ? e : ERR_IGNORED) &&
			       fine;
		else if (bundle->inspection.memory_bytes > 0)
			fine = remove_some(r, bundle, REMOVE_MEMORY, "keep-memory",
					   fine ? e : ERR_IGNORED) &&
			       fine;
	}
	const size_t before = bundles->len;
	forget_removed(bundles);
	if (bundles->len < before && !r->is_dry_run)
		objects_sweep(r->store);
	return fine;
}

bool retention_prune(const struct retention *r, struct err *e)
{
	SCOPED(inventory) bundles = { 0 };

	if (!store_list(r->store, &bundles, e))
		return false;
	if (!r->is_dry_run)
		objects_sweep(r->store);
	ages_measure(r->store, &bundles, NULL, r->is_dry_run);
	const uint64_t before = store_used_bytes(r->store, &bundles);
	const struct store_space space = space_of(r->store, r->config);
	const bool fine = retention_expire(r, &bundles, e);
	if (!r->is_dry_run)
		reserve_refill(r->store, r->config, &bundles);

	struct eviction need = { subtract_capped(store_used_bytes(r->store, &bundles) +
							 reserve_size(r->store),
						 space.max_use),
				 .strength = SPARE_NOTHING, .why = "max-use" };
	if (need.wanted_bytes > 0)
		retention_evict(r, &bundles, need);
	const uint64_t freed = subtract_capped(before, store_used_bytes(r->store, &bundles));
	need.wanted_bytes = need.futile_below =
		subtract_capped(space.keep_free, add_capped(space.free, freed));
	need.why = "keep-free";
	if (need.wanted_bytes > 0 && space_can_be_freed(&space))
		retention_evict(r, &bundles, need);
	return fine;
}
