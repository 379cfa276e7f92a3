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

static bool add_range(struct evidence *ev, const char *name, const char *source,
		      struct helper_file *f, uint64_t start, uint64_t len, struct err *e)
{
	SCOPED(buf) bytes = { 0 };

	if (!reader_add(helper_file_reader(f), start, len, &bytes, e))
		return false;
	logs_add(ev, name, source, buf_span(&bytes));
	return true;
}

static void attach_stream(struct logs *l, struct evidence *ev, int handle, const char *name)
{
	SCOPED(helper_file) f = { 0 };
	struct file_id id;
	struct err e;

	if (handle <= 0 || !io_identify(handle, "", &id, ERR_IGNORED) || !S_ISREG(id.mode) ||
	    id.size == 0)
		return;
	if (!file_helper_reopen(&l->helper, handle, &f, &e) ||
	    !add_range(ev, name, phrase_format("the end of its %s", name).text, &f,
		       subtract_capped(f.id.size, LOG_TAIL_MAX), MIN(f.id.size, LOG_TAIL_MAX),
		       &e)) {
		const char *why =
			arena_printf(&ev->arena, "with the process's own ids, %s", e.text);
		evidence_add_gap(ev, (struct gap){ GAP_FILE, name, why });
	}
}

static void attach_jvm_report(struct logs *l, struct evidence *ev)
{
	const struct path name = path_format("hs_err_pid%lu.log", process_inner_pid(&ev->process));
	SCOPED(helper_file) f = { 0 };
	struct err e;

	const bool is_open =
		file_helper_open(&l->helper, l->folder, name.text, LINK_REFUSE, &f, &e) ||
		(e.code == ENOENT &&
		 file_helper_open(&l->helper, l->root, path_format("/tmp/%s", name.text).text,
				  LINK_REFUSE, &f, &e));
	if (is_open ? !add_range(ev, "hs_err.log", name.text, &f, 0, MIN(f.id.size, REPORT_MAX), &e)
		    : e.code != ENOENT)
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
