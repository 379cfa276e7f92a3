#include "capture/logs/logs.h"

#include <fcntl.h>
#include <sys/stat.h>

#define REPORT_MAX (4 * MIB)

void logs_release(struct logs *l)
{
	file_helper_release(&l->helper);
	ARRAY_EACH(stream, l->streams)
		fd_release(stream);
	fd_release(&l->folder);
	fd_release(&l->root);
}

void logs_pin(struct logs *l, const struct process *p)
{
	logs_release(l);
	l->helper.ids = process_credentials(p);
	ignore_result(io_open(p->dir, "fd/1", O_PATH, &l->streams[0], ERR_IGNORED));
	ignore_result(io_open(p->dir, "fd/2", O_PATH, &l->streams[1], ERR_IGNORED));
	ignore_result(io_open(p->dir, "cwd", O_PATH, &l->folder, ERR_IGNORED));
	ignore_result(io_open(p->dir, "root", O_PATH, &l->root, ERR_IGNORED));
}

void logs_add(struct evidence *ev, const char *name, const char *source, struct span bytes)
{
	const struct path file = path_format("logs/%s", name);

	if (bytes.len == 0)
		return;
	evidence_attach(ev, PART_MEMORY, file.text, bytes);
	LIST_PUSH(&ev->arena, &ev->attachments,
		  (struct log_file){ evidence_text(ev, file.text), evidence_text(ev, source),
				     bytes.len });
}

bool logs_read_end(struct helper_file *f, uint64_t limit, struct buf *out, struct err *e)
{
	return reader_add(helper_file_reader(f), subtract_capped(f->id.size, limit),
			  MIN(f->id.size, limit), out, e);
}

static bool is_file_with_content(int handle)
{
	struct file_id id;

	return handle > 0 && io_identify(handle, "", &id, ERR_IGNORED) && S_ISREG(id.mode) &&
	       id.size > 0;
}

uint64_t logs_read_stderr(struct logs *l, uint64_t limit, struct buf *out)
{
	SCOPED(helper_file) f = { 0 };

	return is_file_with_content(l->streams[1]) &&
			       file_helper_reopen(&l->helper, l->streams[1], &f, ERR_IGNORED) &&
			       logs_read_end(&f, limit, out, ERR_IGNORED)
		       ? f.id.size
		       : 0;
}

static void attach_stream(struct logs *l, struct evidence *ev, int handle, const char *name)
{
	SCOPED(helper_file) f = { 0 };
	SCOPED(buf) bytes = { 0 };
	struct err e;

	if (!is_file_with_content(handle))
		return;
	if (file_helper_reopen(&l->helper, handle, &f, &e) &&
	    logs_read_end(&f, LOG_TAIL_MAX, &bytes, &e))
		logs_add(ev, name, phrase_format("the end of its %s", name).text, buf_span(&bytes));
	else
		evidence_add_gap(
			ev, (struct gap){ GAP_FILE, name,
					  arena_printf(&ev->arena, "with the process's own ids, %s",
						       e.text) });
}

static void attach_jvm_report(struct logs *l, struct evidence *ev)
{
	const struct path name = path_format("hs_err_pid%lu.log", process_inner_pid(&ev->process));
	SCOPED(helper_file) f = { 0 };
	SCOPED(buf) bytes = { 0 };
	struct err e;

	const bool is_open =
		file_helper_open(&l->helper, l->folder, name.text, LINK_REFUSE, &f, &e) ||
		(e.code == ENOENT &&
		 file_helper_open(&l->helper, l->root, path_format("/tmp/%s", name.text).text,
				  LINK_REFUSE, &f, &e));
	if (is_open &&
	    reader_add(helper_file_reader(&f), 0, MIN(f.id.size, REPORT_MAX), &bytes, &e))
		logs_add(ev, "hs_err.log", name.text, buf_span(&bytes));
	else if (is_open || e.code != ENOENT)
		evidence_add_gap(ev, (struct gap){ GAP_FILE, name.text, e.text });
}

void logs_attach(struct logs *l, struct evidence *ev)
{
	struct file_id out, err;
	const bool are_one = l->streams[0] > 0 && l->streams[1] > 0 &&
			     io_identify(l->streams[0], "", &out, ERR_IGNORED) &&
			     io_identify(l->streams[1], "", &err, ERR_IGNORED) &&
			     file_id_equal(out, err);
	bool is_jvm = false;

	attach_stream(l, ev, are_one ? 0 : l->streams[0], "stdout");
	attach_stream(l, ev, l->streams[1], "stderr");
	VEC_EACH(module, &ev->modules)
		is_jvm = is_jvm || span_ends(span_of(module->path), "/libjvm.so");
	if (is_jvm && l->folder > 0 && l->root > 0)
		attach_jvm_report(l, ev);
	logs_release(l);
}
