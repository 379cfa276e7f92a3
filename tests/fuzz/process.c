/* What comes from a process: its core, its memory, its files and its text in /proc. */
#include "analysis/printed/death.h"
#include "bundle/elf/layout.h"
#include "bundle/elf/link_map.h"
#include "capture/cgroup.h"
#include "capture/logs/oom_log.h"
#include "capture/logs/service_log.h"
#include "capture/memory/stacks.h"
#include "capture/modules/choose.h"
#include "capture/modules/find.h"
#include "capture/modules/jit.h"
#include "capture/survey/control.h"
#include "capture/survey/locks.h"
#include "capture/survey/signal.h"
#include "capture/survey/sockets.h"
#include "capture/survey/survey.h"
#include "capture/trace/filter.h"
#include "capture/workload/json_pick.h"
#include "capture/workload/workload.h"
#include "tests/fuzz/fuzz.h"

static void fuzz_core(struct span input)
{
	const struct reader file = reader_of_span(&input);
	SCOPED(core_layout) layout = { 0 };
	SCOPED(core_layout) smaller = { 0 };
	SCOPED(core_notes) notes = { 0 };
	SCOPED(mappings) mappings = { 0 };
	SCOPED(modules) modules = { .mappings = &mappings };
	SCOPED(evidence) ev = { 0 };
	SCOPED(buf) head = { 0 };
	struct core_memory memory = { &layout, file };
	SCOPED(saved_pages) saved = { .source = core_memory_reader(&memory) };

	if (!core_read_layout(file, &layout, ERR_IGNORED) || layout.notes.stored > input.len ||
	    !reader_add(file, layout.notes.offset, layout.notes.stored, &notes.bytes,
			ERR_IGNORED) ||
	    !core_notes_parse(&notes, layout.arch, ERR_IGNORED) ||
	    !mappings_of_core(&mappings, &layout, &notes, saved.source, ERR_IGNORED))
		return;
	stacks_copy(&saved, &mappings, layout.arch, &notes, SIZE_MAX);
	stacks_copy_data(&saved, &mappings);
	stacks_copy_headers(&saved, &mappings);
	modules.word = layout.arch->word;
	ignore_result(modules_find(&modules, notes.auxv, &saved, ERR_IGNORED));
	modules_choose(&modules, layout.arch, &notes, &saved, &ev);
	modules_note_other_code(&modules, &ev);
	modules_describe(&modules, &ev);
	signal_describe(&ev.signal, &notes.signal, (struct fault_place){ .mappings = &mappings },
			&ev.arena);
	lock_wait_of(layout.arch, &notes, notes.threads.items, saved_pages_reader(&saved));
	smaller.arch = layout.arch;
	ignore_result(stacks_make_core(&saved, &mappings, buf_span(&notes.bytes), &smaller, &head,
				       ERR_IGNORED));
}

static bool visit_link(void *context, struct link_entry entry)
{
	(void)context;
	return strlen(entry.name) < PATH_MAX;
}

/* The input is the whole of memory, from address 0, and begins with a dynamic segment. */
static void fuzz_link_map(struct span input)
{
	link_map_walk(reader_of_span(&input), 8, 0, (struct link_visitor){ visit_link, NULL });
}

/* Sections and symbols are read by libelf, in the examiner. This is all that root parses. */
static void fuzz_object(struct span input)
{
	SCOPED(elf_layout) layout = { 0 };
	struct build_id id;

	ignore_result(build_id_read(reader_of_span(&input), &id, ERR_IGNORED));
	if (elf_layout_read(reader_of_span(&input), &layout, ERR_IGNORED))
		elf_layout_file_size(&layout);
}

static void fuzz_proc_text(struct span input)
{
	static const char *const files[] = { "proc/status", "proc/limits", "proc/cmdline",
					     "proc/environ", "proc/cgroup" };
	SCOPED(evidence) ev = { 0 };
	SCOPED(mappings) mappings = { 0 };
	SCOPED(cgroup) cgroup = { 0 };
	SCOPED(oom_victim) victim = { 0 };
	struct open_sockets sockets = { &(struct open_socket){ 1, &(struct descriptor){ 0 } }, 1,
					1 };
	struct jit_frame frame = { 0x1000, &(struct frame){ .jit = false } };

	ARRAY_EACH(name, files)
		evidence_attach(&ev, PART_TRIAGE, *name, input);
	survey_describe(&ev);
	workload_describe(&ev.process, cgroup_main_path(input), &ev.arena);
	if (mappings_parse(&mappings, input, ERR_IGNORED))
		mappings_describe(&mappings, &ev);
	mappings_estimate(&mappings);
	cgroup_locate(&cgroup, input, input);
	ignore_result(oom_victim_parse(input, &victim));
	json_decref(control_parse("cpu.max", input));
	sockets_describe(&sockets, TABLE_TCP, input, &ev.arena);
	sockets_describe(&sockets, TABLE_UNIX, input, &ev.arena);
	stat_number(input, STAT_PROCESSOR);
	jit_apply_map(&(struct jit_frames){ &frame, 1, 1 }, input, &ev.arena);
	filter_allows(input, &(struct seccomp_data){ 0 });
}

static void fuzz_container_state(struct span input)
{
	SCOPED(arena) arena = { 0 };
	struct json_pick picks[] = { { .path = "id" }, { .path = "process/container/id" } };
	FILE *file = fmemopen((void *)input.data, input.len, "r");

	if (!file)
		return;
	ignore_result(json_pick(file, picks, ARRAY_LEN(picks), &arena, ERR_IGNORED));
	fclose(file);
}

static void fuzz_output(struct span input)
{
	SCOPED(arena) arena = { 0 };
	SCOPED(buf) text = { 0 };
	struct exception found;

	for (enum language language = 0; language < LANGUAGE_COUNT; language++)
		ignore_result(printed_death_parse(input, language, &arena, &found));
	service_log_decode(&text, input);
}

const struct fuzzer process_fuzzers[] = {
	{ "core", fuzz_core },
	{ "link-map", fuzz_link_map },
	{ "object", fuzz_object },
	{ "proc-text", fuzz_proc_text },
	{ "container-state", fuzz_container_state },
	{ "output", fuzz_output },
	{ NULL, NULL },
};
