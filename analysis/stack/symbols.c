#include "analysis/stack/symbols.h"

#include <sys/mman.h>

#include "analysis/stack/debug_search.h"
#include "analysis/stack/lines.h"
#include "base/data/units.h"
#include "bundle/evidence.h"
#include "bundle/part/extract.h"

enum { MODULES_READ_MAX = 256 };

static void line_files_release(struct line_files *f)
{
	fd_release(&f->binary.fd);
	fd_release(&f->debug.fd);
	fd_release(&f->shared_debug.fd);
}

static bool fetch(const struct symbol_sources *sources, const json_t *module, const char *key,
		  struct elf_source *out, struct err *e)
{
	struct part *part = sources->binaries;
	SCOPED(buf) name = { 0 };
	SCOPED(part_file) file = { 0 };
	json_get_bytes(module, key, &name);
	if (!part || !part_find(part, buf_text(&name)) ||
	    part_find(part, buf_text(&name))->size > sources->file_max_bytes)
		return true;
	SCOPED_FD int fd = memfd_create("binary", MFD_CLOEXEC);
	if (fd < 0)
		return err_errno(e, "cannot make a file in memory");
	if (!part_file_open(part, buf_text(&name), &file, e) || !part_file_extract(&file, fd, e))
		return false;
	*out = (struct elf_source){ .fd = TAKE(fd), .size = file.entry.size };
	return true;
}

static bool gather_files(const json_t *module, const struct symbol_sources *sources,
			 struct line_files *f, struct err *e)
{
	struct debug_links links = { 0 };
	if (!fetch(sources, module, "file", &f->binary, e) ||
	    !fetch(sources, module, "debug_file", &f->debug, e) ||
	    !fetch(sources, module, "shared_debug_file", &f->shared_debug, e))
		return false;
	if (f->binary.fd > 0)
		ignore_result(object_debug_links(reader_of_fd(&f->binary.fd), &links, ERR_IGNORED));
	if (!links.has_dwarf && f->debug.fd <= 0)
		debug_search(json_text_or(module, "build_id", ""), links.name, sources->debug_dirs,
			     &f->debug);
	if (f->debug.fd > 0)
		ignore_result(object_debug_links(reader_of_fd(&f->debug.fd), &links, ERR_IGNORED));
	if (f->shared_debug.fd <= 0)
		debug_search(links.shared_id.hex, path_name(links.shared_path), sources->debug_dirs,
			     &f->shared_debug);
	return true;
}

/* A return address is one past its call, which may be the last instruction of a line. */
static bool look_up_key(const json_t *frame, uint64_t *start, uint64_t *offset)
{
	uint64_t pc = 0;
	if (!json_get_address(frame, "pc", &pc) || !json_get_address(frame, "offset", offset) ||
	    *offset > INT64_MAX)
		return false;
	*start = pc - *offset;
	*offset = subtract_capped(*offset, !json_is_true(json_at(frame, "exact")));
	return true;
}

/* The object for a module's offsets in `table`, and in it the key of one offset. */
static json_t *slot_of(json_t *table, const json_t *frame, struct phrase *key)
{
	uint64_t start = 0, offset = 0;
	if (!look_up_key(frame, &start, &offset))
		return NULL;
	json_auto_t *address = json_address(start);
	snprintf(key->text, sizeof key->text, "%lu", offset);
	return json_child(table, json_string_value(address));
}

/* Replaces each value in `wanted`, whose keys are offsets, with the places there. */
static bool resolve(json_t *module, json_t *wanted, const struct symbol_sources *sources,
		    struct err *e)
{
	SCOPED(line_files) files = { 0 };
	json_auto_t *offsets = json_array();
	json_auto_t *answers = NULL;
	const char *key = NULL;
	json_t *value = NULL;
	if (!gather_files(module, sources, &files, e))
		return e->code != ERR_DAMAGED;
	json_object_foreach(wanted, key, value)
		json_array_append_new(offsets, json_integer(strtoll(key, NULL, 10)));
	/* A file that defeats libdw costs only its own lines. */
	if (files.binary.fd > 0 || files.debug.fd > 0)
		ignore_result(lines_look_up(&files, offsets, &answers, ERR_IGNORED));
	size_t at = 0;
	bool has_any = false;
	json_object_foreach(wanted, key, value) {
		json_t *places = json_array_get(answers, at++);
		json_array_extend(value, places);
		has_any = has_any || json_array_size(places) > 0;
	}
	json_put_bool(module, "has_debug_info", has_any);
	return true;
}

/* What marks the start of a frame goes to the first of those that it turns into. */
static void expand(json_t *out, json_t *frame, const json_t *places)
{
	static const char *const leading[] = { "interrupted", "after_gap", "recursion" };
	const size_t count = MAX(json_array_size(places), 1);
	for (size_t i = 0; i < count; i++) {
		json_t *place = json_array_get(places, i);
		json_auto_t *copy = json_copy(frame);
		if (i + 1 < count) {
			json_object_del(copy, "function");
			json_put_bool(copy, "inlined", true);
		}
		ARRAY_EACH(key, leading)
			if (i > 0)
				json_object_del(copy, *key);
		/* A symbol has its namespaces where DWARF may have only the bare name. */
		if (span_has(span_of(json_text(copy, "function")), "::"))
			json_object_update_missing(copy, place);
		else
			json_object_update(copy, place);
		json_array_append(out, copy);
	}
}

bool symbols_add(json_t *evidence, const struct symbol_sources *sources, struct err *e)
{
	json_auto_t *table = json_object();
	json_auto_t *stacks = evidence_stacks(evidence);
	struct phrase key;
	size_t modules_read = 0;
	JSON_EACH(thread, stacks)
		JSON_EACH(frame, json_at(thread, "frames"))
			json_list(slot_of(table, frame, &key), key.text);
	JSON_EACH(module, json_at(evidence, "modules")) {
		json_t *wanted = json_object_get(table, json_text_or(module, "start", ""));
		if (wanted && modules_read++ < MODULES_READ_MAX &&
		    !resolve(module, wanted, sources, e))
			return false;
	}
	JSON_EACH(thread, stacks) {
		json_auto_t *frames = json_array();
		JSON_EACH(frame, json_at(thread, "frames"))
			expand(frames, frame,
			       json_object_get(slot_of(table, frame, &key), key.text));
		if (json_array_size(frames) > 0)
			json_object_set(thread, "frames", frames);
	}
	return true;
}
