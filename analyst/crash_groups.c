#include "analyst/crash_groups.h"

#include "collector/store/repeats.h"

// clang-format off
STRUCT_SHAPE(build, FIELD(build, version), FIELD_AS(build, id, "build_id"));
ENUM_SHAPE(trend,
	[TREND_NEW] = "new", [TREND_RISING] = "rising", [TREND_STEADY] = "steady",
	[TREND_FALLING] = "falling", [TREND_QUIET] = "quiet");
STRUCT_SHAPE(crash_group,
	FIELD(crash_group, fingerprint), FIELD_AS(crash_group, seen.program, "program"),
	FIELD_AS(crash_group, seen.signal, "signal"), FIELD(crash_group, bundles),
	FIELD_AS(crash_group, seen.count, "count"), FIELD_AS(crash_group, seen.first, "first"),
	FIELD_AS(crash_group, seen.last, "last"), FIELD(crash_group, hosts), FIELD(crash_group, id),
	FIELD(crash_group, last_day), FIELD(crash_group, day_before),
	ENUM_FIELD(crash_group, trend, trend), FIELD(crash_group, title),
	STRUCT_FIELD(crash_group, first_build, build), STRUCT_FIELD(crash_group, last_build, build));
// clang-format on

void crash_groups_release(struct crash_groups *g)
{
	index_release(&g->fingerprints);
	index_release(&g->ids);
	index_release(&g->hosts);
	index_release(&g->signers);
	VEC_RELEASE(&g->host_counts);
	arena_release(&g->arena);
	*g = (struct crash_groups){ 0 };
}

/* Adds `key` to one of the sets, and returns whether it was new there. */
static bool add_new(struct crash_groups *g, struct index *set, struct span key)
{
	size_t at = 0;

	if (index_find(set, key, &at))
		return false;
	g->arena.failed = g->arena.failed || !index_add(set, key, &at);
	return !g->arena.failed;
}

/* Merges `seen`, but for its count, into the fingerprint's group. NULL if memory runs out. */
static struct crash_group *merge(struct crash_groups *g, const char *fingerprint,
				 struct crash_count seen)
{
	size_t at = 0;

	if (add_new(g, &g->fingerprints, span_of(fingerprint))) {
		const struct crash_group empty = { .fingerprint = arena_string(
							   &g->arena, span_of(fingerprint)),
						   .sequence = g->list.len };
		LIST_PUSH(&g->arena, &g->list, empty);
	}
	if (!index_find(&g->fingerprints, span_of(fingerprint), &at) || at >= g->list.len)
		return NULL;
	struct crash_group *group = &g->list.items[at];
	group->seen.program = text_or(seen.program, group->seen.program);
	group->seen.signal = text_or(seen.signal, group->seen.signal);
	crash_count_widen(&group->seen, seen.first, seen.last);
	return group;
}

void crash_groups_add_counts(struct crash_groups *g, const struct store *s)
{
	SCOPED(strings) fingerprints = { 0 };

	state_list(s, STATE_CRASHES, &fingerprints);
	VEC_EACH(fingerprint, &fingerprints) {
		struct crash_count seen = { 0 };
		if (!repeats_read(s, *fingerprint, &g->arena, &seen))
			continue;
		struct crash_group *group = merge(g, *fingerprint, seen);
		if (group)
			group->seen.count =
				number_of(group->seen.count.value + number_or(seen.count, 0));
	}
}

static uint64_t moment_of(const char *text)
{
	uint64_t ns = 0;

	ignore_result(moment_parse(span_of(text), 0, &ns, ERR_IGNORED));
	return ns;
}

/* A label says how often its host has seen the crash, so those between two bundles count too. */
static void count_crashes(struct crash_groups *g, struct crash_group *group,
			  const struct label *label)
{
	/* The count is a store's, which keeps its signing key when its host's name changes. */
	const struct path store =
		path_format("%zu %.300s", group->sequence, text_or(label->signer, ""));
	const struct path name =
		path_format("%zu %.300s", group->sequence, text_or(label->hostname, ""));
	struct host_count *host = INDEX_ENTRY(&g->signers, &g->host_counts, span_of(store.text));
	const uint64_t time_ns = moment_of(label->time);

	g->arena.failed = g->arena.failed || !host;
	if (!host)
		return;
	const bool is_first = host->occurrence == 0;
	/* The host has forgotten its count meanwhile. */
	if (label->first_seen && !is_first && moment_of(label->first_seen) > host->time_ns + MINUTE)
		host->occurrence = 0;
	const uint64_t crashes = MAX(subtract_capped(label->occurrence.value, host->occurrence), 1);
	const uint64_t dated = is_first ? 1 : crashes;
	*host = (struct host_count){ add_capped(host->occurrence, crashes), time_ns };
	group->hosts = number_of(group->hosts.value + add_new(g, &g->hosts, span_of(name.text)));
	group->told = add_capped(group->told, g->counts_earlier ? crashes : dated);
	if (g->counts_earlier)
		crash_count_widen(&group->seen, label->first_seen, NULL);
	if (time_ns + DAY > g->now_ns)
		group->last_day = add_capped(group->last_day, dated);
	else if (time_ns + 2 * DAY > g->now_ns)
		group->day_before = add_capped(group->day_before, dated);
}

/* The core counts first, unless retention has removed it, and then the binaries. */
static unsigned completeness_of(const struct catalog_entry *entry)
{
	const bool has_memory = catalog_entry_has_part(entry, PART_MEMORY);
	const enum core_state core =
		has_memory ? MAX(entry->label.core, CORE_IS_ABSENT) : CORE_IS_ABSENT;

	return core << 3 | (unsigned)catalog_entry_has_part(entry, PART_BINARIES) << 2 |
	       (unsigned)has_memory << 1 | catalog_entry_has_part(entry, PART_TRIAGE);
}

void crash_groups_add(struct crash_groups *g, const struct catalog_entry *entry)
{
	const struct label *label = &entry->label;
	const struct crash_count seen = { .first = label->time,
					  .last = label->time,
					  .program = label->program,
					  .signal = label->signal };

	if (!label->fingerprint)
		return;
	struct crash_group *group = merge(g, label->fingerprint, seen);
	if (!group)
		return;
	if (completeness_of(entry) >= group->completeness) {
		group->completeness = completeness_of(entry);
		group->id = label->id;
	}
	/* A remote may hold several copies of one bundle. */
	if (!add_new(g, &g->ids, span_of(label->id)))
		return;
	group->bundles++;
	count_crashes(g, group, label);
	group->seen.count = number_of(MAX(group->seen.count.value, group->told));
	if (catalog_entry_has_part(entry, PART_TRIAGE)) {
		group->oldest = group->oldest ? group->oldest : entry;
		group->newest = entry;
	}
}

static int by_last_crash(const void *a, const void *b)
{
	const struct crash_group *x = a, *y = b;
	const int order = strcmp(text_or(x->seen.last, ""), text_or(y->seen.last, ""));

	return order != 0 ? order : compare_u64(x->sequence, y->sequence);
}

/* A change by less than a half is none. */
static enum trend trend_of(const struct crash_group *group, uint64_t now_ns)
{
	if (moment_of(group->seen.first) + DAY > now_ns)
		return TREND_NEW;
	if (moment_of(group->seen.last) + DAY <= now_ns)
		return TREND_QUIET;
	if (group->last_day == 0)
		return TREND_UNKNOWN;
	if (group->last_day > add_capped(group->day_before, group->day_before / 2))
		return TREND_RISING;
	return group->day_before > add_capped(group->last_day, group->last_day / 2) ? TREND_FALLING
										    : TREND_STEADY;
}

bool crash_groups_finish(struct crash_groups *g, struct err *e)
{
	VEC_EACH(group, &g->list)
		group->trend = trend_of(group, g->now_ns);
	VEC_SORT(&g->list, by_last_crash);
	return arena_check(&g->arena, e);
}
