#include "capture/modules/store.h"

#include "bundle/part/file_writer.h"

#define SYSROOT "sysroot"

struct copying {
	struct helper_file *file;
	struct err failure;
};

static bool read_file(void *context, uint64_t offset, uint8_t *into, size_t len, struct err *e)
{
	struct copying *c = context;

	return reader_read(helper_file_reader(c->file), offset, into, len, &c->failure) ||
	       err_set(e, ERR_RETRY, "a file could not be read");
}

static bool store_file(struct part_writer *part, const char *name, struct helper_file *file,
		       struct hash *hash, struct evidence *ev, struct err *e)
{
	struct copying c = { .file = file };

	if (part_add_file(part, name, (struct reader){ read_file, &c }, file->id.size, hash, e))
		return true;
	if (e->code == ERR_RETRY && c.failure.code != 0) {
		evidence_gap(ev, GAP_BINARY, "%s: %s", name + strlen(SYSROOT), c.failure.text);
		helper_file_release(file);
	}
	return false;
}

/* A name that is taken, or cannot be stored, is left out. */
static bool add_empty(struct part_writer *part, enum tar_type type, const char *name,
		      const char *link, struct err *e)
{
	struct span nothing = { 0 };
	return !part_check_name(part, name, ERR_IGNORED) ||
	       part_add(part, (struct tar_header){ .name = name, .type = type, .link = link },
			source_of_span(&nothing), e);
}

/* A debugger opens the name as it is, so "bin/../lib" needs its "bin" too. */
static bool store_alias(struct part_writer *part, const struct module *m, const char *alias,
			struct err *e)
{
	if (alias[0] != '/')
		return add_empty(part, TAR_HARD_LINK,
				 path_format(SYSROOT "/.solib/%s", path_name(alias)).text,
				 m->stored_as, e);
	SCOPED(buf) name = { 0 };
	buf_add_text(&name, SYSROOT);
	for (struct span rest = span_of(alias); rest.len > 0 && !name.failed;) {
		const struct span step = span_cut(&rest, '/');
		struct span parent = buf_span(&name);
		span_cut_last(&parent, '/');
		if (span_is(step, "..") && parent.len > 0) {
			if (!add_empty(part, TAR_FOLDER, buf_text(&name), NULL, e))
				return false;
			buf_truncate(&name, parent.len);
		} else if (step.len > 0 && !span_is(step, ".") && !span_is(step, "..")) {
			buf_printf(&name, "/%.*s", SPAN_ARG(step));
		}
	}
	return buf_check(&name, e) &&
	       add_empty(part, TAR_HARD_LINK, buf_text(&name), m->stored_as, e);
}

static bool store_module(struct part_writer *part, struct module *m, size_t number,
			 struct evidence *ev, struct err *e)
{
	struct path name = path_format(SYSROOT "%s", m->path);
	/* Two versions of one library can be loaded, and memfds need not have distinct names. */
	if (m->path[0] != '/' || m->file.start > 0 ||
	    !part_check_name(part, name.text, ERR_IGNORED))
		name = path_format(SYSROOT "/.modules/%zu", number);
	if (!part_check_name(part, name.text, e)) {
		evidence_gap(ev, GAP_BINARY, "%s: %s", m->path, e->text);
		return true;
	}
	if (!store_file(part, name.text, &m->file, &m->hash, ev, e))
		return false;
	m->stored_as = strdup(name.text);
	return m->stored_as || err_memory(e);
}

static bool store_companions(struct part_writer *part, struct module *m, struct evidence *ev,
			     struct err *e)
{

	const char *id = m->build_id.hex;
	VEC_EACH(alias, &m->aliases)
		if ((m->in_memory || module_alias_is_plausible(m, *alias)) &&
		    !store_alias(part, m, *alias, e))
			return false;
	/* This is where eu-stack looks. */
	if (*id && !m->in_memory &&
	    !add_empty(part, TAR_HARD_LINK,
		       path_format(SYSROOT "/usr/lib/debug/.build-id/%.2s/%s", id, id + 2).text,
		       m->stored_as, e))
		return false;
	VEC_EACH(debug, &m->debug_files) {
		struct hash unused;
		if (debug->file.fd > 0 && part_check_name(part, debug->name, ERR_IGNORED) &&
		    !store_file(part, debug->name, &debug->file, &unused, ev, e))
			return false;
	}
	return true;
}

static bool belongs(const struct module *m, enum part_id id)
{
	return id == (m->in_memory ? PART_MEMORY : PART_BINARIES);
}

void modules_unstore(struct modules *all, enum part_id id)
{
	VEC_EACH(m, all)
		if (belongs(m, id))
			free(TAKE(m->stored_as));
}

bool modules_store(struct modules *all, struct part_writer *part, struct evidence *ev,
		   struct err *e)
{
	modules_unstore(all, part->id);
	VEC_EACH(m, all)
		if (belongs(m, part->id) && m->file.fd > 0 &&
		    !store_module(part, m, (size_t)(m - all->items), ev, e))
			return false;
	/* Only now, so that no alias takes the name of a real file. */
	VEC_EACH(m, all)
		if (belongs(m, part->id) && m->stored_as && !store_companions(part, m, ev, e))
			return false;
	return true;
}
