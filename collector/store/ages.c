#include "collector/store/ages.h"

#include <sys/timex.h>

#include "base/data/index.h"
#include "base/data/shape.h"
#include "base/sys/clock.h"
#include "base/sys/draft.h"

#define RECORD_NAME "ages"
#define RECORD_MAX (128 * MIB)
/* Clocks that differ by less than this agree. */
#define TOLERANCE MINUTE
/* How much unwitnessed time is believed on the wall clock's word alone. */
#define BELIEVED_GAP DAY
/* While the clocks agree, the record is rewritten no more often than this. */
#define REFRESH_AFTER HOUR

/* The age, at the record's reading, of a bundle whose time and the wall clock disagree. */
struct known_age {
	const char *name;
	uint64_t age_ns;
	json_t *unknown;
};

struct age_record {
	struct clock_reading clock;
	LIST(struct known_age) bundles;
	json_t *unknown;
};

static STRUCT_SHAPE(clock_reading, FIELD(clock_reading, boot_id), FIELD(clock_reading, uptime_ns),
		    FIELD(clock_reading, wall_ns), FIELD(clock_reading, is_synchronized));
static STRUCT_SHAPE(known_age, FIELD(known_age, name), FIELD(known_age, age_ns));
static STRUCT_SHAPE(age_record, STRUCT_FIELD(age_record, clock, clock_reading),
		    LIST_FIELD(age_record, bundles, known_age));

static struct clock_reading read_clocks(struct arena *arena)
{
	SCOPED(buf) boot_id = { 0 };
	const int state = adjtimex(&(struct timex){ 0 });

	ignore_result(io_read_file(AT_FDCWD, "/proc/sys/kernel/random/boot_id", KIB, &boot_id,
				   ERR_IGNORED));
	return (struct clock_reading){ arena_text(arena, span_trim(buf_span(&boot_id))),
				       number_of(clock_ns(CLOCK_BOOTTIME)),
				       number_of(clock_ns(CLOCK_REALTIME)),
				       state >= 0 && state != TIME_ERROR };
}

static bool is_same_boot(const struct clock_reading *then, const struct clock_reading *now)
{
	return then->boot_id && text_equal(then->boot_id, now->boot_id);
}

uint64_t ages_elapsed(const struct clock_reading *then, const struct clock_reading *now)
{
	const uint64_t gap = subtract_capped(now->wall_ns.value, then->wall_ns.value);

	if (is_same_boot(then, now))
		return subtract_capped(now->uptime_ns.value, then->uptime_ns.value);
	if (then->is_synchronized && now->is_synchronized)
		return gap;
	return MIN(gap, BELIEVED_GAP + (then->boot_id ? now->uptime_ns.value : 0));
}

/* A store without a record still has one earlier reading: when its files last changed. */
static struct clock_reading reading_of_files(const struct store *s, const struct inventory *bundles,
					     const char *arrived)
{
	uint64_t latest_ns = 0;

	VEC_EACH(b, bundles) {
		struct stat st;
		if (!text_equal(b->name, arrived) &&
		    fstatat(s->dir, b->name, &st, AT_SYMLINK_NOFOLLOW) == 0)
			latest_ns = MAX(latest_ns, (uint64_t)st.st_ctime * SECOND);
	}
	return (struct clock_reading){ .wall_ns = number_of(latest_ns), .is_synchronized = true };
}

static bool load(const struct store *s, struct arena *arena, struct age_record *out)
{
	SCOPED_FD int fd = 0;
	SCOPED(buf) text = { 0 };
	json_auto_t *json = NULL;

	return s->state > 0 &&
	       io_open(s->state, RECORD_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, &fd,
		       ERR_IGNORED) &&
	       io_read_rest(fd, RECORD_MAX, UNLIMITED, &text, ERR_IGNORED) &&
	       json_parse(buf_span(&text), &json, ERR_IGNORED) &&
	       shape_read(&age_record_shape, json, arena, out) && out->clock.wall_ns.is_known;
}

/* If this fails, the earlier record still gives the right age of each bundle that it knew. */
static void save(const struct store *s, const struct age_record *record)
{
	SCOPED(buf) text = { 0 };
	json_auto_t *json = NULL;

	if (s->state <= 0 || !shape_write(&age_record_shape, record, &json))
		return;
	json_format(&text, json, JSON_COMPACT);
	if (!text.failed)
		ignore_result(draft_save_at(s->state, RECORD_NAME, buf_span(&text), 0600,
					    DRAFT_REPLACE, ERR_IGNORED));
}

static bool index_names(const struct age_record *record, struct index *out)
{
	size_t place = 0;

	VEC_EACH(known, &record->bundles)
		if (!index_add(out, span_of(known->name), &place))
			return false;
	return true;
}

static bool is_stale(const struct age_record *old, const struct age_record *new,
		     uint64_t elapsed_ns)
{
	const uint64_t expected = add_capped(old->clock.wall_ns.value, elapsed_ns);
	const uint64_t wall = new->clock.wall_ns.value;

	return !is_same_boot(&old->clock, &new->clock) || elapsed_ns > REFRESH_AFTER ||
	       MAX(wall, expected) - MIN(wall, expected) > TOLERANCE ||
	       old->bundles.len + new->bundles.len > 0;
}

void ages_measure(const struct store *s, struct inventory *bundles, const char *arrived,
		  bool is_dry_run)
{
	SCOPED(arena) arena = { 0 };
	SCOPED(index) places = { 0 };
	struct age_record old = { 0 };

	if (!load(s, &arena, &old))
		old = (struct age_record){ reading_of_files(s, bundles, arrived) };
	struct age_record new = { read_clocks(&arena) };
	if (arena.failed || !index_names(&old, &places))
		return;
	const uint64_t elapsed = ages_elapsed(&old.clock, &new.clock);
	VEC_EACH(b, bundles) {
		const uint64_t by_wall = subtract_capped(new.clock.wall_ns.value, b->time_ns);
		uint64_t witnessed =
			subtract_capped(add_capped(old.clock.wall_ns.value, elapsed), b->time_ns);
		size_t place = 0;
		if (text_equal(b->name, arrived))
			witnessed = 0;
		else if (index_find(&places, span_of(b->name), &place) && place < old.bundles.len)
			witnessed = add_capped(old.bundles.items[place].age_ns, elapsed);
		const bool is_wall_wrong =
			subtract_capped(by_wall, witnessed) > TOLERANCE ||
			subtract_capped(b->time_ns, new.clock.wall_ns.value) > TOLERANCE;
		b->age_ns = is_wall_wrong ? witnessed : by_wall;
		if (is_wall_wrong)
			LIST_PUSH(&arena, &new.bundles, (struct known_age){ b->name, b->age_ns });
	}
	if (!is_dry_run && !arena.failed && is_stale(&old, &new, elapsed))
		save(s, &new);
}
