/* Usage: host LIBRARY WAY WHAT. A C program that loads exceptions.cpp as a library. */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv)
{
	void *library = argc == 4 ? dlopen(argv[1], RTLD_LAZY) : NULL;
	int (*run)(const char *, const char *) = library ? dlsym(library, "run") : NULL;

	return run ? run(argv[2], argv[3]) + 1 : 2;
}
