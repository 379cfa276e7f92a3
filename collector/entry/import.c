#include "collector/entry/import.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/pipeline/decompress.h"
#include "collector/pipeline/seal.h"
#include "collector/pipeline/stream.h"
#include "collector/pipeline/take.h"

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

// NOLINTNEXTLINE(readability-non-const-parameter): a source may lower it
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

static bool import_file(struct job *j, int fd, uint64_t size, struct err *e)
{
	struct image *i = &j->image;
	SCOPED(sparse_file) file = { .fd = fd };
	struct err failure;

	if (!core_read_layout(reader_of_fd(&fd), &i->layout, e))
		return false;
	if (size < i->layout.size)
		job_note_truncation(j, size, "the file ends early");
	j->keeps_memory = true;
	if (!job_take_from_core(j, reader_of_fd(&fd), e) ||
	    !find_extents(fd, size, &file.extents, e) || !job_decide(j, false, e))
		return false;
	if (job_wants_core(j) &&
	    !seal_memory(j,
			 &(struct core_content){ .source = { read_extents, &file, false },
						 .size = size,
						 .extents = &file.extents },
			 &failure))
		job_degrade_by(j, KEEP_STACKS, &failure);
	return true;
}

static bool import_stream(struct job *j, int fd, struct span start, struct err *e)
{
	SCOPED(child) decompressor = { 0 };
	const bool is_packed = decompress_recognises(start);
	struct err failure;

	if (is_packed && !decompress_start(&decompressor, start, fd, e))
		return false;
	struct stream stream = { .fd = is_packed ? decompressor.socket : fd,
				 .deadline = UNLIMITED };
	buf_add(&j->image.head, is_packed ? (struct span){ 0 } : start);
	if (!stream_read_head(&stream, j, e))
		return false;
	if (j->image.arch)
		job_identify_from_notes(j);
	if (!job_decide(j, false, e))
		return false;
	if (j->keeps_memory && !stream_seal(&stream, j, &failure))
		job_degrade_by(j, KEEP_STACKS, &failure);
	return true;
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
	SCOPED(job) j = { 0 };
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
	if (!job_begin(&j, "import", request, e))
		return false;
	/* Its owner, or whoever fed the pipe, could have written that root was running. */
	j.origin = (struct core_origin){
		options.sysroot, options.exe, st.st_uid != 0, { .uid = st.st_uid, .gid = st.st_gid }
	};

	if (!S_ISREG(st.st_mode) && !options.sysroot)
		j.origin = (struct core_origin){ NULL, options.exe, true, { NOBODY, NOBODY } };

	const bool is_file = S_ISREG(st.st_mode) && !decompress_recognises(start) &&
			     lseek(fd, 0, SEEK_CUR) == (off_t)got;
	json_put_text(j.capture, "method", "file");
	if (S_ISREG(st.st_mode))
		json_put_text(j.capture, "core_modified",
			      moment_phrase((uint64_t)MAX(st.st_mtime, 0) * SECOND).text);
	if (!(is_file ? import_file(&j, fd, (uint64_t)st.st_size, e)
		      : import_stream(&j, fd, start, e)))
		return e->code == ENOEXEC || e->code == ENODATA ? err_about(e, "%s", options.core)
								: false;
	return job_finish(&j, e);
}
