/* A FUSE server on /tmp, in which every name is one short file. It never answers root's close. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/subjects/subject.h"

#if __has_include(<linux/fuse.h>) && defined(__x86_64__)
#include <linux/fuse.h>

static bool is_root(uint32_t pid)
{
	char text[4096];

	snprintf(text, sizeof text, "/proc/%u/status", pid);
	read_text(text, text, sizeof text);
	return strstr(text, "\nUid:\t0\t") != NULL;
}

static void answer(int device, const struct fuse_in_header *in)
{
	const struct fuse_attr file = { .ino = 2, .size = 16, .mode = S_IFREG | 0666, .nlink = 1 };
	struct {
		struct fuse_out_header header;
		union {
			struct fuse_init_out init;
			struct fuse_entry_out entry;
			struct fuse_attr_out attributes;
		};
	} out;
	size_t len = 0;

	memset(&out, 0, sizeof out);
	if (in->opcode == FUSE_INIT) {
		out.init = (struct fuse_init_out){ .major = 7, .minor = 31, .max_write = PAGE };
		len = sizeof out.init;
	} else if (in->opcode == FUSE_LOOKUP) {
		out.entry = (struct fuse_entry_out){ .nodeid = 2, .attr = file };
		len = sizeof out.entry;
	} else if (in->opcode == FUSE_GETATTR) {
		out.attributes.attr = file;
		len = sizeof out.attributes;
	} else if (in->opcode == FUSE_STATFS) {
		len = sizeof(struct fuse_statfs_out);
	} else if (in->opcode == FUSE_OPEN || in->opcode == FUSE_READ) {
		len = 16;
	}
	out.header = (struct fuse_out_header){ .len = (uint32_t)(sizeof out.header + len),
					       .unique = in->unique };
	if (in->opcode != FUSE_FORGET && in->opcode != FUSE_INTERRUPT &&
	    !(in->opcode == FUSE_FLUSH && is_root(in->pid)))
		require(write(device, &out, out.header.len) > 0, "an answer");
}

static void serve_tmp(const char *user)
{
	static union {
		struct fuse_in_header header;
		char bytes[64 * 1024];
	} in;
	const int device = open("/dev/fuse", O_RDWR);
	char options[128];

	snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=%s,group_id=%s", device,
		 user, user);
	require(mount("subject", "/tmp", "fuse", 0, options) == 0, "mount");
	if (fork() != 0)
		return;
	while (read(device, &in, sizeof in) > 0)
		answer(device, &in.header);
	_exit(0);
}
#else
static void serve_tmp(const char *user)
{
	fail(user);
}
#endif

const struct step fuse_steps[] = { { "fuse", serve_tmp }, { NULL, NULL } };
