#include "capture/events/uprobe.h"

#include "base/sys/clock.h"

/* Each breakpoint is an event for each thread, and the kernel is slow to take each event out. */
enum { EXIT_EVENTS_MAX = 2 * UPROBE_THREADS_MAX };

void uprobe_release(struct uprobe *u)
{
	perf_group_release(&u->arrivals);
	perf_group_release(&u->returns);
	perf_group_release(&u->entries);
	ids_release(&u->tids);
}

/* The executable comes first, as it does for the loader. */
static struct module *find_module(struct uprobe_place place, const char *name, uint64_t *offset)
{
	struct span before = span_of(name);
	const char *symbol = (const char *)span_cut_last(&before, ':').data;
	const struct path library = path_format("%.*s", SPAN_ARG(before));

	for (int is_exe = 1; symbol && is_exe >= 0; is_exe--)
		VEC_EACH(m, place.modules)
			if ((m == place.modules->exe) == is_exe &&
			    (span_starts(span_of(path_name(m->path)), library.text) ||
			     strcmp(m->path, library.text) == 0) &&
			    place.finder.find_symbol(place.finder.context, m, symbol, offset))
				return m;
	return NULL;
}

static bool is_safe(const struct uprobe *u, enum breakpoint_safety safety)
{
	const struct span features =
		span_field(buf_span(&u->place.process->status), "x86_Thread_features:");

	return safety == BREAKPOINT_SAFE ||
	       (safety == BREAKPOINT_ON_CALL && !span_has(features, "shstk"));
}

static bool has_room_for(const struct uprobe *u, size_t breakpoints)
{
	return u->returns.fds.len + u->arrivals.fds.len + breakpoints * u->tids.len <=
	       EXIT_EVENTS_MAX;
}

/*
 * Under a breakpoint the kernel runs the file's instruction, and afterwards it puts the file's byte
 * back. Code that was changed in memory lies in a mapping that has pages of its own.
 */
static bool is_patched(const struct uprobe *u, struct module *m, uint64_t address)
{
	enum { COMPARED = 16, OTHER_BREAKPOINT = 0xcc };
	const struct mapping *code = mappings_find(u->place.mappings, address);
	uint8_t running[COMPARED], stored[COMPARED];

	if (!code || !(code->flags & MAPPING_WRITTEN))
		return false;
	const size_t len = MIN(COMPARED, code->end - address);
	if (!reader_read(u->place.memory, address, running, len, ERR_IGNORED) ||
	    !reader_read(helper_file_reader(&m->file),
			 code->offset - m->file.start + (address - code->start), stored, len,
			 ERR_IGNORED))
		return true;
	for (size_t i = 0; i < len; i++)
		if (running[i] != stored[i] && running[i] != OTHER_BREAKPOINT)
			return true;
	return false;
}

static bool set(struct uprobe *u, struct perf_group *g, struct breakpoint b, struct err *e)
{
	if (is_patched(u, b.module, b.address))
		return err_set(e, ENOTSUP,
			       "its code was changed in memory, and a breakpoint would undo that");
	return breakpoint_set(g, b, u->place.mappings, &u->tids, e);
}

static struct return_site *find_site(struct uprobe *u, uint64_t address)
{
	for (size_t i = 0; i < u->site_count; i++)
		if (u->sites[i].address == address)
			return &u->sites[i];
	return NULL;
}

static struct return_site *add_site(struct uprobe *u, uint64_t address)
{
	const struct code_finder *finder = &u->place.finder;
	struct module *m = modules_at(u->place.modules, address);

	if (!m || u->site_count == RETURN_SITES_MAX || !has_room_for(u, 1))
		return NULL;
	struct return_site *site = &u->sites[u->site_count++];
	*site = (struct return_site){ address };
	if (is_safe(u, finder->check_return_site(finder->context, m, address - m->start)) &&
	    set(u, &u->arrivals, (struct breakpoint){ m, address }, ERR_IGNORED)) {
		perf_enable(&u->arrivals, u->is_enabled);
		site->set_ns = clock_now();
	}
	return site;
}

/* Why the function's calls cannot be timed, or NULL. */
static const char *find_obstacle(const struct uprobe *u, struct module *m,
				 const struct function_code *code)
{
	uint64_t offset = 0;

	if (u->place.finder.find_symbol(u->place.finder.context, m, "runtime.main", &offset))
		return "Go moves its stacks, so a return cannot be matched with its call";
	if (code->returns.len == 0 && !code->has_other_exits)
		return "the function never returns";
	if (code->returns.len > 0 && m->start + code->returns.items[0] == u->address)
		return "the function is only a return instruction";
	return NULL;
}

static bool watch_exits(struct uprobe *u, struct module *m, const struct function_code *code,
			struct err *e)
{
	/* Return sites see every end of a call, so the room is kept for those. */
	const bool skips_returns = !has_room_for(u, code->returns.len + code->has_other_exits);

	u->needs_sites = code->has_other_exits || skips_returns;
	for (size_t i = 0; i < code->returns.len && !skips_returns; i++)
		if (!set(u, &u->returns,
			 (struct breakpoint){ m, m->start + code->returns.items[i] }, e))
			return false;
	/* Half of the room stays free for the sites that turn out to be in use. */
	for (size_t i = 0; i < code->return_sites.len && has_room_for(u, i + 2); i++)
		if (!find_site(u, m->start + code->return_sites.items[i]))
			add_site(u, m->start + code->return_sites.items[i]);
	return true;
}

bool uprobe_open(struct uprobe *u, const char *name, struct uprobe_place place,
		 const struct ids *tids, struct err *e)
{
	struct function_code code;
	uint64_t offset = 0;
	struct module *m = find_module(place, name, &offset);

	if (arch_native()->link_slot)
		return err_set(e, ENOTSUP, "functions are probed only on x86");
	if (!m)
		return err_set(e, ENOENT,
			       "no mapped file has that symbol; it may be inlined or stripped, and "
			       "a C++ name must be mangled");
	u->place = place;
	u->address = m->start + offset;
	if (!place.finder.read_function(place.finder.context, m, offset, &code, e))
		return false;
	if (!is_safe(u, code.entry))
		return err_set(e, ENOTSUP,
			       "the kernel might not run its first instruction properly under a "
			       "breakpoint");
	for (size_t i = 0; i < MIN(tids->len, UPROBE_THREADS_MAX); i++)
		if (!VEC_PUSH(&u->tids, e, tids->items[i]))
			return false;
	u->why_untimed = find_obstacle(u, m, &code);
	return (u->why_untimed || watch_exits(u, m, &code, e)) &&
	       set(u, &u->entries, (struct breakpoint){ m, u->address, u->needs_sites }, e) &&
	       (tids->len <= UPROBE_THREADS_MAX ||
		err_set(e, E2BIG, "only its first %d threads are probed", UPROBE_THREADS_MAX));
}

void uprobe_enable(struct uprobe *u, bool is_enabled)
{
	u->is_enabled = is_enabled;
	perf_enable(&u->arrivals, is_enabled);
	perf_enable(&u->returns, is_enabled);
	perf_enable(&u->entries, is_enabled);
}

static size_t word_of(const struct uprobe *u)
{
	return MAX(u->place.process->word, 4);
}

static void add_event(const struct uprobe *u, enum event_kind kind, struct breakpoint_hit hit,
		      const struct return_site *site)
{
	events_add(u->events, (struct event){ hit.ns, u->number, hit.tid, kind,
					      site ? (uint16_t)(site - u->sites + 1) : 0, hit.sp });
}

/* A call that began before its site got a breakpoint may have returned unseen. */
static bool will_be_seen(const struct uprobe *u, const struct return_site *site,
			 struct breakpoint_hit entry)
{
	uint64_t on_stack = 0;

	return site && site->set_ns > 0 &&
	       (entry.ns > site->set_ns ||
		(reader_le(u->place.memory, entry.sp, word_of(u), &on_stack) &&
		 on_stack == site->address));
}

static void add_entry(void *context, struct perf_record r)
{
	struct uprobe *u = context;
	struct breakpoint_hit hit;

	if (!breakpoint_hit_parse(r, word_of(u), &hit))
		return;
	const struct return_site *site = find_site(u, hit.return_address);
	if (!site && u->needs_sites && u->is_enabled)
		site = add_site(u, hit.return_address);
	u->unwatched += u->needs_sites && !(site && site->set_ns > 0 && hit.ns > site->set_ns);
	add_event(u, EVENT_ENTRY, hit, will_be_seen(u, site, hit) ? site : NULL);
}

static void add_return(void *context, struct perf_record r)
{
	const struct uprobe *u = context;
	struct breakpoint_hit hit;

	if (breakpoint_hit_parse(r, word_of(u), &hit))
		add_event(u, EVENT_RETURN, hit, NULL);
}

static void add_arrival(void *context, struct perf_record r)
{
	struct uprobe *u = context;
	struct breakpoint_hit hit;

	if (!breakpoint_hit_parse(r, word_of(u), &hit))
		return;
	const struct return_site *site = find_site(u, hit.pc);
	hit.sp -= word_of(u); /* the return has taken its address off the stack */
	if (site)
		add_event(u, EVENT_RETURN, hit, site);
}

void uprobe_drain(struct uprobe *u)
{
	perf_drain(&u->entries, add_entry, u);
	perf_drain(&u->returns, add_return, u);
	perf_drain(&u->arrivals, add_arrival, u);
}

void uprobe_finish(struct uprobe *u)
{
	u->threads += u->entries.fds.len;
	/* The kernel counts a call even if its record does not fit. */
	u->calls += perf_count(&u->entries);
	u->lost += perf_lost(&u->entries) + perf_lost(&u->returns) + perf_lost(&u->arrivals);
	uprobe_release(u);
}
