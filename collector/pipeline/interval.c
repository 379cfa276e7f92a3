#include "collector/pipeline/interval.h"

#include <unistd.h>

#include "analysis/examiner/functions.h"
#include "analysis/examiner/objects.h"
#include "base/sys/clock.h"
#include "capture/survey/survey.h"
#include "collector/pipeline/debug_files.h"
#include "collector/pipeline/image.h"

#define WAKE_EVERY (50 * MILLISECOND)
#define DRAIN_EVERY (4 * MILLISECOND)
enum { SLOW_PROFILE_HZ = 100 };

void observation_release(struct observation *o)
{
	recording_release(&o->recording);
	evidence_release(&o->before);
}

/* The modules of a running process, in which to look for the functions to probe. */
struct symbol_search {
	struct live_memory memory;
	struct image image;
	struct examiner examiner;
	struct evidence scratch; /* its gaps are found again by the capture itself */
};

static void symbol_search_release(struct symbol_search *s)
{
	examiner_release(&s->examiner);
	image_release(&s->image);
	live_memory_release(&s->memory);
	evidence_release(&s->scratch);
}

static void list_modules(struct symbol_search *s, const struct process *p)
{
	struct image *i = &s->image;
	SCOPED(buf) auxv = { 0 };

	if (!live_memory_open(&s->memory, p, &i->mappings, ERR_IGNORED) ||
	    !mappings_read(&i->mappings, p->dir, ERR_IGNORED))
		return;
	ignore_result(io_read_file(p->dir, "auxv", 64 * KIB, &auxv, ERR_IGNORED));
	i->saved.source = live_memory_reader(&s->memory);
	image_find_modules(i, buf_span(&auxv), MAX(p->word, 4), &s->scratch);
	image_pin_modules(i, p, p->dir, &s->scratch);
}

static bool open_module(struct symbol_search *s, struct module *m)
{
	return module_open(&s->image.modules, m, &s->image.saved, &s->scratch);
}

static bool find_symbol(void *context, struct module *m, const char *symbol, uint64_t *offset)
{
	struct symbol_search *s = context;

	return open_module(s, m) && examiner_find_symbol(&s->examiner, examined_file_of(&m->file),
							 symbol, offset, ERR_IGNORED);
}

static bool read_function(void *context, struct module *m, uint64_t offset,
			  struct function_code *out, struct err *e)
{
	struct symbol_search *s = context;

	return (open_module(s, m) || err_set(e, ENOENT, "cannot open %s", m->path)) &&
	       examiner_read_function(&s->examiner, examined_file_of(&m->file), offset, out, e);
}

static enum breakpoint_safety check_return_site(void *context, struct module *m, uint64_t offset)
{
	struct symbol_search *s = context;

	if (!open_module(s, m))
		return BREAKPOINT_UNSAFE;
	return examiner_check_return_site(&s->examiner, examined_file_of(&m->file), offset);
}

static void start_recording(struct recording *r, const struct process *p,
			    struct recording_options options, struct symbol_search *s)
{
	const struct code_finder finder = { find_symbol, read_function, check_return_site, s };

	if (options.probes->len > 0)
		list_modules(s, p);
	recording_start(r, options,
			(struct uprobe_place){ p, &s->image.modules, &s->image.mappings,
					       s->image.saved.source, finder });
}

void observation_run(struct observation *o, const struct process *p, uint64_t ns,
		     struct recording_options options)
{
	const bool is_recording = recording_is_wanted(options);
	const bool fills_fast = options.trace_kinds != 0 || options.probes->len > 0 ||
				options.profile_hz > SLOW_PROFILE_HZ;
	SCOPED(cgroup) cgroup = { 0 };
	SCOPED(symbol_search) search = { 0 };

	ignore_result(cgroup_open(&cgroup, p->dir, ERR_IGNORED));
	if (is_recording)
		start_recording(&o->recording, p, options, &search);
	const uint64_t end = deadline_in(ns);
	survey_time(&o->before);
	survey_counters(&o->before, p, &cgroup);
	survey_threads(&o->before, p, THREADS_COUNTERS, 0);
	while (!deadline_passed(end) && !interrupt_pending() &&
	       faccessat(p->dir, "stat", F_OK, 0) == 0) {
		clock_sleep(MIN(subtract_capped(end, clock_now()),
				fills_fast ? DRAIN_EVERY : WAKE_EVERY));
		recording_drain(&o->recording);
	}
	if (is_recording)
		recording_stop(&o->recording);
}

void observation_describe(struct observation *o, struct evidence *ev)
{
	if (!o->before.time.monotonic_ns.is_known)
		return;
	survey_interval(ev, &o->before);
	recording_describe(&o->recording, ev);
}
