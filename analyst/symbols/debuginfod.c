#include "analyst/symbols/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include "base/macros.h"

bool debuginfod_is_set(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	return urls && *urls;
}

/* libdebuginfod is loaded on demand, since it brings libraries that the handler must not have. */
static int fetch(const char *function, const char *build_id)
{
	void *library = debuginfod_is_set() ? dlopen("libdebuginfod.so.1", RTLD_NOW) : NULL;

	if (!library)
		return 0;
	__typeof__(debuginfod_begin) *begin = dlsym(library, "debuginfod_begin");
	__typeof__(debuginfod_find_debuginfo) *find = dlsym(library, function);
	__typeof__(debuginfod_end) *end = dlsym(library, "debuginfod_end");
	debuginfod_client *client = begin && find && end ? begin() : NULL;
	if (!client)
		return 0;
	const int fd = find(client, (const unsigned char *)build_id, 0, NULL);
	end(client);
	return MAX(fd, 0);
}

int debuginfod_fetch_debug_file(const char *build_id)
{
	return fetch("debuginfod_find_debuginfo", build_id);
}

int debuginfod_fetch_binary(const char *build_id)
{
	return fetch("debuginfod_find_executable", build_id);
}
