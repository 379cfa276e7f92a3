#include "analyst/extract.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyst/copy.h"
#include "bundle/evidence/schema.h"
#include "bundle/part/extract.h"
#include "collector/audit.h"
#include "collector/store/output.h"

#define DAMAGE_NAME "DAMAGE.json"

/* As after ">FILE". Only such a stream can have holes. */
static bool is_new_file(int fd)
{
	struct stat st;

	return fstat(fd, &st) == 0 && S_ISREG(st.st_mode) && st.st_size == 0 &&
	       !(fcntl(fd, F_GETFL) & O_APPEND) && lseek(fd, 0, SEEK_CUR) == 0;
}

static bool write_core(struct part_file *core, struct output *out, const char *path, struct err *e)
{
	if (out->is_stream && !is_new_file(out->stream))
		return part_file_stream(core, out->stream, e);
	return part_file_extract(core, output_fd(out), e) &&
	       (lseek(output_fd(out), 0, SEEK_END) >= 0 || err_errno(e, "cannot write %s", path)) &&
	       output_publish_unflushed(out, e);
}

bool extract_core(struct reading *r, const char *path, struct err *e)
{
	SCOPED(output) out = { 0 };
	SCOPED(part_file) core = { 0 };
	struct part *memory = NULL;

	if (!reading_core(r, &memory, e) || !part_file_open_partial(memory, "core", &core, e) ||
	    !output_open_direct(&out, path, e))
		return false;
	if (out.is_stream && isatty(out.stream))
		return err_set(e, ERR_USAGE,
			       "a core is not for a terminal; redirect it, or name a file");
	audit_record("open", reading_id(r), r->path.text, "core to %s", path);
	progress_begin(r->progress, "opening", reading_part_bytes(r, PART_MEMORY));
	const bool is_written = write_core(&core, &out, path, e);
	progress_end(r->progress);
	return is_written;
}

/* Opens and checks each part that the keys open. Fails if there is no such part. */
static bool open_parts(struct reading *r, struct strings *skipped, struct err *e)
{
	uint64_t bytes = 0;
	bool has_any = false;

	for (enum part_id id = 0; id < PART_COUNT; id++) {
		struct part *part = NULL;
		if (reading_part(r, id, &part, e)) {
			if (!part_survey(part, &bytes, e))
				return err_about(e, "%s: the %s part", r->path.text, part_name(id));
			has_any = true;
		} else if (r->failures[id].code == ERR_DAMAGED) {
			continue; /* the list of damage has it */
		} else if ((e->code != ERR_NO_KEY && e->code != ENOENT) ||
			   !strings_add(skipped, span_of(e->text), e)) {
			return false;
		}
	}
	return has_any;
}

static bool make_empty_folder(const char *path, int *dir, bool *was_made, struct err *e)
{
	SCOPED(strings) names = { 0 };
	struct stat st;

	*was_made = access(path, F_OK) != 0;
	if (!io_make_folders(path, 0700, e) ||
	    !io_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, dir, e))
		return false;
	if (fstat(*dir, &st) != 0 || st.st_uid != geteuid() ||
	    (st.st_mode & S_IWOTH && !(st.st_mode & S_ISVTX)))
		return err_set(e, EPERM, "others can change %s; name a new folder", path);
	return (io_list(*dir, ".", 1, &names, ERR_IGNORED) && names.len == 0) ||
	       err_set(e, EEXIST, "%s is not empty; name a new folder", path);
}

/* After a failure, a partly written core could be mistaken for a whole one. */
static void remove_extracted(int dir, const char *path, bool was_made)
{
	SCOPED(strings) names = { 0 };

	ignore_result(io_list(dir, ".", SIZE_MAX, &names, ERR_IGNORED));
	VEC_EACH(name, &names)
		io_remove_tree(path_format("/proc/self/fd/%d/%s", dir, *name).text);
	if (was_made)
		rmdir(path);
}

static void audit_extraction(const struct reading *r, const char *folder)
{
	SCOPED(buf) names = { 0 };

	for (enum part_id id = 0; id < PART_COUNT; id++)
		if (r->is_open[id])
			buf_printf(&names, "%s ", part_name(id));
	audit_record("open", reading_id(r), r->path.text, "%sto %s", buf_text(&names), folder);
}

/* The files outlast our messages, and zeros in them must not be taken for what was captured. */
static bool save_damage(const struct reading *r, int dir, struct err *e)
{
	SCOPED(arena) arena = { 0 };
	SCOPED(buf) text = { 0 };
	json_auto_t *document = NULL;
	const struct bundle_copy copy = copy_describe(r, &arena);

	if (arena.failed || !shape_write(&bundle_copy_shape, &copy, &document))
		return err_memory(e);
	json_format(&text, document, JSON_INDENT(2) | JSON_ENSURE_ASCII);
	return buf_check(&text, e) &&
	       draft_save_at(dir, DAMAGE_NAME, buf_span(&text), 0600, DRAFT_NEW, e);
}

static bool extract_open_parts(struct reading *r, int dir, struct err *e)
{
	bool is_extracted = true;

	progress_begin(r->progress, "opening", reading_open_bytes(r));
	for (enum part_id id = 0; id < PART_COUNT && is_extracted; id++)
		is_extracted = !r->is_open[id] || part_extract(&r->parts[id], dir, e) ||
			       err_about(e, "%s: the %s part", r->path.text, part_name(id));
	progress_end(r->progress);
	return is_extracted;
}

bool extract_parts(struct reading *r, const char *folder, struct strings *skipped, struct err *e)
{
	SCOPED_FD int dir = 0;
	bool was_made = false;

	if (!open_parts(r, skipped, e) || !make_empty_folder(folder, &dir, &was_made, e))
		return false;
	if (reading_is_damaged(r) && !save_damage(r, dir, e)) {
		remove_extracted(dir, folder, was_made);
		return false;
	}
	audit_extraction(r, folder);
	if (extract_open_parts(r, dir, e))
		return true;
	remove_extracted(dir, folder, was_made);
	return false;
}
