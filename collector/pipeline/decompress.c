#include "collector/pipeline/decompress.h"

#include <unistd.h>

#include "base/data/units.h"
#include "base/sys/clock.h"
#include "base/sys/io.h"
#include "base/sys/libarchive.h"
#include "base/sys/privilege.h"

struct input {
	struct span magic;
	int fd;
	uint8_t bytes[64 * 1024];
};

bool decompress_recognises(struct span magic)
{
	static const char *const starts[] = { "\x28\xb5\x2f\xfd", "\x04\x22\x4d\x18", "\3757zXZ",
					      "\x1f\x8b", "BZh" };

	ARRAY_EACH(start, starts)
		if (span_starts(magic, *start))
			return true;
	return false;
}

static la_ssize_t read_input(struct archive *archive, void *context, const void **bytes)
{
	(void)archive;
	struct input *in = context;
	const struct span magic = TAKE(in->magic);

	*bytes = magic.len > 0 ? magic.data : in->bytes;
	return magic.len > 0 ? (la_ssize_t)magic.len : read(in->fd, in->bytes, sizeof in->bytes);
}

static bool open_archive(void *library, struct input *in, struct archive **out, struct err *e)
{
	struct archive *archive = ARCHIVE_CALL(library, archive_read_new)();
	struct archive_entry *entry = NULL;

	if (!archive)
		return err_memory(e);
	ARCHIVE_CALL(library, archive_read_support_filter_all)(archive);
	ARCHIVE_CALL(library, archive_read_support_format_raw)(archive);
	*out = archive;
	return (ARCHIVE_CALL(library, archive_read_open)(archive, in, NULL, read_input, NULL) ==
			ARCHIVE_OK &&
		ARCHIVE_CALL(library, archive_read_next_header)(archive, &entry) == ARCHIVE_OK) ||
	       err_set(e, ENOEXEC, "cannot decompress it: it is damaged or cut short");
}

static void serve(int socket, void *context)
{
	void *library = dlopen(LIBARCHIVE, RTLD_NOW);
	struct archive *archive = NULL;
	const void *block = NULL;
	size_t len = 0;
	la_int64_t offset = 0;
	struct err e;

	const bool is_open =
		(library || err_set(&e, ENOENT,
				    "it is compressed, and reading that needs " LIBARCHIVE
				    "; install libarchive, or decompress it into a pipe")) &&
		sandbox_enter(&e) && open_archive(library, context, &archive, &e);
	outcome_send(socket, is_open ? NULL : &e, 0);
	while (is_open &&
	       ARCHIVE_CALL(library, archive_read_data_block)(archive, &block, &len, &offset) ==
		       ARCHIVE_OK &&
	       io_write(socket, SPAN(block, len), &e))
		continue;
}

bool decompress_start(struct child *c, struct span magic, int fd, struct err *e)
{
	struct input in = { .magic = magic, .fd = fd };

	return child_start(c, &(struct child_task){ serve, &in, &fd, 1 }, e) &&
	       outcome_receive(c->socket, deadline_in(10 * MINUTE), NULL, e);
}
