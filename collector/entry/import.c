#include "collector/entry/import.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/pipeline/decompress.h"
#include "collector/pipeline/finish.h"
#include "collector/pipeline/identity.h"
#include "collector/pipeline/take_core.h"

/* A file with more holes than a tar entry can list has the rest of them stored as zeros. */
static bool find_extents(int fd, uint64_t size, struct extents *out, struct err *e)
{
	for (uint64_t at = 0; at < size;) {
		const off_t data = lseek(fd, (off_t)at, SEEK_DATA);
		if (data < 0 && errno == ENXIO)
			break;
		const off_t hole = data < 0 || out->len + 2 >= TAR_EXTENTS_MAX / 4
					   ? -1
					   : lseek(fd, data, SEEK_HOLE);
		const uint64_t start = data < 0 ? at : MIN((uint64_t)data, size);
		at = hole <= data ? size : MIN((uint64_t)hole, size);
		if (at > start && !extents_add(out, start, at - start, e))
			return false;
	}
	return true;
}

struct sparse_file {
	int fd;
	struct extents extents;
};

static void sparse_file_release(struct sparse_file *f)
{
	extents_release(&f->extents);
}

// NOLINTNEXTLINE(readability-non-const-parameter): a source may lower `len`
static bool read_extents(void *context, uint64_t at, uint8_t *into, size_t *len, struct err *e)
{
	struct sparse_file *f = context;

	for (size_t done = 0; done < *len;) {
		const struct extent *x = VEC_FLOOR(&f->extents, stored_at, at + done);
		const uint64_t within = at + done - x->stored_at;
		const size_t step = MIN(*len - done, x->len - within);
		if (!reader_read(reader_of_fd(&f->fd), x->offset + within, into + done, step, e))
			return err_about(e, "the core");
		done += step;
	}
	return true;
}

static bool import_file(struct pipeline *p, int fd, uint64_t size, const struct core_origin *origin,
			struct err *e)
{
	SCOPED(sparse_file) file = { .fd = fd };
	const struct core_content content = {
		{ read_extents, &file }, size, &file.extents, .may_give_up = true
	};
	struct core_layout *layout = &p->core.layout;
	struct err failure;

	if (!core_read_layout(reader_of_fd(&fd), layout, e))
		return false;
	if (core_has_notes_first(layout) && size < layout->notes.offset + layout->notes.stored)
		return err_set(e, ENODATA, "it ends within its notes");
	if (size < layout->size)
		core_note_truncation(&p->core, size, "its input ends early", &p->evidence);
	/* The rule can be chosen only once the core has been read, with all that it tells. */
	p->verdict.keeps_memory = true;
	if (!take_core_file(p, reader_of_fd(&fd), size, origin, e)) {
		if (!p->core.is_truncated)
			return false;
		/* gcore writes its notes last, and the memory before them is still evidence. */
		evidence_gap(&p->evidence, GAP_STACKS, "%s", e->text);
	}
	if (!find_extents(fd, size, &file.extents, e) || !pipeline_decide(p, false, e))
		return false;
	if (verdict_wants_core(&p->verdict) && !pipeline_seal_memory(p, &content, &failure))
		verdict_lower_for(&p->verdict, KEEP_STACKS, &failure, &p->evidence);
	return true;
}

// NOLINTNEXTLINE(readability-non-const-parameter): a source may lower `len`
static bool read_sealed(void *context, uint64_t at, uint8_t *into, size_t *len, struct err *e)
{
	return reader_read(*(const struct reader *)context, at, into, *len, e);
}

/* Moves the ciphertext of the core that has just been sealed to a temporary file. */
static bool set_aside(struct pipeline *p, struct reader core, struct err *e)
{
	struct part *part = &p->sealed_core.part;
	uint8_t first = 0;

	if (!reader_read(core, 0, &first, 1, e) || !draft_unnamed(&part->temporary, e) ||
	    !output_check_room(part->temporary, part->payload.size, e) ||
	    !io_copy(p->destination.writer.container.sink.fd, part->payload.offset,
		     part->payload.size, part->temporary, e))
		return false;
	part->payload.file = reader_of_fd(&part->temporary);
	part->payload.offset = 0;
	return true;
}

/*
 * A stream is sealed at the size that its headers claim, before we know where it ends. A debugger
 * would take the zeros after that for memory, so the core is sealed again without them.
 */
static void drop_padding(struct pipeline *p, uint64_t size)
{
	struct reader core = sealed_core_reader(&p->sealed_core, &p->destination.writer);
	const struct core_content content = { { read_sealed, &core, .sequential = true }, size };
	struct err e;

	if (!set_aside(p, core, &e)) {
		evidence_gap(&p->evidence, GAP_CORE, "zeros stand in for what it lacks: %s",
			     e.text);
		return;
	}
	p->core.is_sealed = false;
	if (!seal_drop_part(&p->destination, &p->image.modules, &e) ||
	    !pipeline_seal_memory(p, &content, &e))
		verdict_lower_for(&p->verdict, KEEP_STACKS, &e, &p->evidence);
	sealed_core_release(&p->sealed_core);
}

/* `start` has been read from `fd` already. */
static bool import_stream(struct pipeline *p, int fd, struct span start,
			  const struct core_origin *origin, struct err *e)
{
	SCOPED(child) decompressor = { 0 };
	const bool is_compressed = decompress_recognises(start);

	if (is_compressed && !decompress_start(&decompressor, start, fd, e))
		return false;
	struct stream stream = { .fd = is_compressed ? decompressor.socket : fd,
				 .deadline = UNLIMITED };
	buf_add(&p->core.head, is_compressed ? (struct span){ 0 } : start);
	if (!take_stream_head(p, &stream, e))
		return false;
	if (p->image.arch)
		identity_from_notes(&p->evidence, &p->image.notes.process);
	if (!pipeline_decide(p, false, e))
		return false;
	take_stream(p, &stream, NULL, origin);
	if (p->core.is_sealed && p->core.is_truncated)
		drop_padding(p, stream.received);
	return true;
}

/* The file's owner, or whoever fed the pipe, could have written in it that root was running. */
static struct core_origin origin_of(struct import_options o, const struct stat *st)
{
	if (!S_ISREG(st->st_mode) && !o.sysroot)
		return (struct core_origin){ NULL, o.exe, true, { NOBODY, NOBODY } };
	return (struct core_origin){
		o.sysroot, o.exe, st->st_uid != 0, { st->st_uid, st->st_gid }
	};
}

static bool open_core(const char *path, int *fd, struct stat *st, struct err *e)
{
	if (strcmp(path, "-") == 0)
		*fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	else if (!io_open(AT_FDCWD, path, O_RDONLY, fd, e))
		return false;
	if (fstat(*fd, st) != 0)
		return err_errno(e, "cannot examine %s", path);
	if (S_ISDIR(st->st_mode) || isatty(*fd))
		return err_set(e, ENOEXEC, "%s is a %s, not a core", path,
			       isatty(*fd) ? "terminal" : "folder");
	return true;
}

static bool check_origin(struct import_options o, struct err *e)
{
	SCOPED_FD int root = 0;
	SCOPED_FD int exe = 0;

	return (!o.sysroot || io_open(AT_FDCWD, o.sysroot, O_PATH | O_DIRECTORY, &root, e)) &&
	       (!o.exe || io_open(AT_FDCWD, o.exe, O_PATH, &exe, e));
}

bool import_core(const struct request *request, struct import_options options, struct err *e)
{
	SCOPED(pipeline) p = { 0 };
	SCOPED_FD int fd = 0;
	struct stat st;
	uint8_t magic[DECOMPRESS_MAGIC_SIZE];
	size_t got = 0;

	if (!check_origin(options, e) || !open_core(options.core, &fd, &st, e) ||
	    !io_read(fd, magic, sizeof magic, UNLIMITED, &got, e))
		return false;
	const struct span start = SPAN(magic, got);
	if (!decompress_recognises(start) && !span_starts(start, ELFMAG))
		return err_set(e, ENOEXEC, "%s is %s", options.core,
			       got == 0 ? "empty"
					: "not an ELF core, plain or compressed with zstd, lz4, "
					  "xz, gzip or bzip2");
	if (!pipeline_begin(&p, KIND_IMPORT, request, e))
		return false;
	const struct core_origin origin = origin_of(options, &st);
	const bool is_file = S_ISREG(st.st_mode) && !decompress_recognises(start) &&
			     lseek(fd, 0, SEEK_CUR) == (off_t)got;
	p.evidence.capture.method = METHOD_FILE;
	if (S_ISREG(st.st_mode))
		p.evidence.capture.core_modified = evidence_text(
			&p.evidence, moment_phrase((uint64_t)MAX(st.st_mtime, 0) * SECOND).text);
	if (!(is_file ? import_file(&p, fd, (uint64_t)st.st_size, &origin, e)
		      : import_stream(&p, fd, start, &origin, e)))
		return e->code == ENOEXEC || e->code == ENODATA ? err_about(e, "%s", options.core)
								: false;
	return pipeline_finish(&p, NULL, e);
}
