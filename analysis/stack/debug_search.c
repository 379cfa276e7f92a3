#include "analysis/stack/debug_search.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

enum { FOLDER_ENTRIES_MAX = 4096 };

static bool accept_file(struct examiner *x, int handle, const char *build_id,
			struct examined_file *out)
{
	SCOPED_FD int fd = 0;
	struct debug_links links;
	struct file_id file;

	if (!io_reopen_regular(handle, &fd, ERR_IGNORED) ||
	    !io_identify(fd, "", &file, ERR_IGNORED) ||
	    !examiner_read_debug_links(x, (struct examined_file){ fd, file.size }, &links,
				       ERR_IGNORED) ||
	    strcmp(links.id.hex, build_id) != 0 || !links.has_dwarf)
		return false;
	*out = (struct examined_file){ TAKE(fd), file.size };
	return true;
}

static bool try_path(struct examiner *x, const char *folder, const char *name, const char *build_id,
		     struct examined_file *out)
{
	SCOPED_FD int handle = 0;
	return io_open(AT_FDCWD, path_format("%s/%s", folder, name).text, O_PATH, &handle,
		       ERR_IGNORED) &&
	       accept_file(x, handle, build_id, out);
}

static bool search_folder(struct examiner *x, const char *folder, const char *build_id,
			  const char *name, struct examined_file *out)
{
	SCOPED(strings) entries = { 0 };
	if (try_path(x, folder, path_format(".build-id/%.2s/%s.debug", build_id, build_id + 2).text,
		     build_id, out) ||
	    try_path(x, folder, path_name(name), build_id, out))
		return true;
	ignore_result(io_list(AT_FDCWD, folder, FOLDER_ENTRIES_MAX, &entries, ERR_IGNORED));
	VEC_EACH(entry, &entries)
		if (try_path(x, folder, *entry, build_id, out))
			return true;
	return false;
}

/* libdebuginfod is loaded on demand, since it brings libraries that the handler must not have. */
static void ask_debuginfod(struct examiner *x, const char *build_id, struct examined_file *out)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	void *library = urls && *urls ? dlopen("libdebuginfod.so.1", RTLD_NOW) : NULL;
	if (!library)
		return;
	__typeof__(debuginfod_begin) *begin = dlsym(library, "debuginfod_begin");
	__typeof__(debuginfod_find_debuginfo) *find = dlsym(library, "debuginfod_find_debuginfo");
	__typeof__(debuginfod_end) *end = dlsym(library, "debuginfod_end");
	debuginfod_client *client = begin && find && end ? begin() : NULL;
	if (!client)
		return;
	SCOPED_FD int fd = find(client, (const unsigned char *)build_id, 0, NULL);
	end(client);
	if (fd > 0)
		accept_file(x, fd, build_id, out);
}

void debug_search(struct examiner *x, const char *build_id, const char *name,
		  const struct strings *folders, struct examined_file *out)
{
	const struct span id = span_of(build_id);
	if (id.len < 4 || id.len > 2 * (size_t)BUILD_ID_MAX || !span_only(id, "0123456789abcdef"))
		return;
	VEC_EACH(folder, folders)
		if (search_folder(x, *folder, build_id, name, out))
			return;
	ask_debuginfod(x, build_id, out);
}
