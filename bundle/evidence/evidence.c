#include "bundle/evidence/evidence.h"

#include <stdarg.h>
#include <stdio.h>

enum { GAPS_MAX = 256, FILES_MAX = 24000 };
#define FILE_BYTES_MAX (48 * MIB)

void evidence_release(struct evidence *ev)
{
	VEC_EACH(file, &ev->files)
		buf_release(&file->bytes);
	VEC_RELEASE(&ev->files);
	arena_release(&ev->arena);
	*ev = (struct evidence){ 0 };
}

struct frames *evidence_stack(const struct evidence *ev, size_t n)
{
	if (n < ev->threads.len)
		return &ev->threads.items[n].frames;
	n -= ev->threads.len;
	return n < ev->profile.stacks.len ? &ev->profile.stacks.items[n].frames : NULL;
}

const struct module_info *evidence_main_module(const struct evidence *ev)
{
	VEC_EACH(module, &ev->modules)
		if (module->main)
			return module;
	return NULL;
}

void evidence_add_gap(struct evidence *ev, struct gap gap)
{
	/* What became of the core is said last, and must not be crowded out. */
	if (ev->gaps.len >= GAPS_MAX && gap.subject != GAP_CORE)
		gap = (struct gap){ GAP_GAPS, .why = "there are more than can be listed" };
	VEC_EACH(earlier, &ev->gaps)
		if (earlier->subject == gap.subject && text_equal(earlier->name, gap.name) &&
		    text_equal(earlier->why, gap.why))
			return;
	gap.name = evidence_text(ev, gap.name);
	gap.why = evidence_text(ev, gap.why);
	LIST_PUSH(&ev->arena, &ev->gaps, gap);
}

void evidence_gap(struct evidence *ev, enum gap_subject subject, const char *why, ...)
{
	char text[1024];
	va_list args;

	va_start(args, why);
	vsnprintf(text, sizeof text, why, args);
	va_end(args);
	evidence_add_gap(ev, (struct gap){ subject, .why = text });
}

void evidence_attach(struct evidence *ev, enum part_id part, const char *name, struct span bytes)
{
	if (ev->files.len >= FILES_MAX || ev->file_bytes + bytes.len > FILE_BYTES_MAX) {
		evidence_gap(ev, GAP_RAW_FILES, "some are left out: there are too many");
		return;
	}
	struct attachment file = { part, evidence_text(ev, name), { 0 } };
	buf_add(&file.bytes, bytes);
	if (file.name && !file.bytes.failed && VEC_PUSH(&ev->files, ERR_IGNORED, file)) {
		ev->file_bytes += bytes.len;
		return;
	}
	buf_release(&file.bytes);
	evidence_add_gap(ev, (struct gap){ GAP_FILE, name, "out of memory" });
}

struct span evidence_file(const struct evidence *ev, const char *name)
{
	VEC_EACH(file, &ev->files)
		if (strcmp(file->name, name) == 0)
			return buf_span(&file->bytes);
	return (struct span){ 0 };
}

struct label evidence_label(const struct evidence *ev)
{
	const struct container_info *container = &ev->process.container;

	return (struct label){
		.id = ev->id,
		.kind = ev->kind,
		.time = ev->time.wall,
		.hostname = ev->host.hostname,
		.program = ev->process.comm,
		.exe = ev->process.exe,
		.pid = ev->process.pid,
		.uid = ev->process.uid,
		.unit = ev->process.unit,
		/* Hooks act on this as root, so it must not be an imitation. */
		.container = container->delegated.value ? NULL : container->id,
		.signal = ev->signal.fatal.name,
		.fingerprint = ev->fingerprint,
		.incident = ev->capture.incident,
		.core = ev->capture.core,
		.degraded = ev->capture.degraded,
		.trigger = ev->capture.trigger.condition,
	};
}

void evidence_from_label(struct evidence *ev, const struct label *label)
{
	ev->format = label->format;
	ev->id = evidence_text(ev, label->id);
	ev->kind = label->kind;
	ev->time.wall = evidence_text(ev, label->time);
	ev->host.hostname = evidence_text(ev, label->hostname);
	ev->process.comm =
		label->program ? arena_string(&ev->arena, span_of(label->program)) : NULL;
	ev->process.exe = evidence_text(ev, label->exe);
	ev->process.pid = label->pid;
	ev->process.uid = label->uid;
	ev->process.unit = evidence_text(ev, label->unit);
	ev->signal.fatal.name = evidence_text(ev, label->signal);
	ev->fingerprint = evidence_text(ev, label->fingerprint);
	ev->capture.incident = evidence_text(ev, label->incident);
	ev->capture.core = label->core;
	ev->capture.degraded = label->degraded;
}
