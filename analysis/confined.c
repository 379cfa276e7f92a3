#include "analysis/confined.h"

#include <libiberty/demangle.h>
#include <sys/mman.h>

#include "base/sys/clock.h"
#include "base/sys/privilege.h"

enum { NAME_LEN_MAX = 512 };

static void run_confined(int socket, void *context)
{
	const struct child_task *task = context;
	struct err e;
	const bool is_confined = sandbox_enter(&e);
	outcome_send(socket, is_confined ? NULL : &e, 0);
	elf_version(EV_CURRENT);
	if (is_confined)
		task->run(socket, task->context);
}

bool confined_start(struct child *c, const struct child_task *task, struct err *e)
{
	struct child_task inner = *task;
	const struct child_task outer = { run_confined, &inner, task->fds, task->fd_count };
	return child_start(c, &outer, e) &&
	       outcome_receive(c->socket, deadline_in(MINUTE), NULL, e);
}

Elf *confined_open(const struct elf_source *source)
{
	const size_t size = source->fd > 0 ? source->size : source->bytes.len;
	/* libelf writes to the image when it decompresses a section. */
	char *image = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_NORESERVE | (source->fd > 0 ? 0 : MAP_ANONYMOUS),
			   source->fd > 0 ? source->fd : -1, 0);
	if (image == MAP_FAILED)
		return NULL;
	if (source->fd <= 0)
		memcpy(image, source->bytes.data, size);
	return elf_memory(image, size);
}

void confined_add_name(struct buf *out, const char *symbol)
{
	struct span rest = span_of(symbol);
	SCOPED_FREE char *plain = span_dup(span_cut(&rest, '@'));
	const bool is_mangled =
		span_starts(span_of(plain), "_Z") || span_starts(span_of(plain), "_R");
	SCOPED_FREE char *demangled =
		is_mangled ? cplus_demangle(plain, DMGL_AUTO | DMGL_ANSI) : NULL;
	buf_add(out, span_slice(span_of(demangled ? demangled : plain), 0, NAME_LEN_MAX));
}
