#include "capture/family.h"

void family_release(struct family *f)
{
	VEC_RELEASE(&f->links);
}

static int by_parent(const void *a, const void *b)
{
	const struct family_link *x = a, *y = b;

	return x->parent != y->parent ? compare_u64(x->parent, y->parent) : y->child - x->child;
}

static bool list_all(struct family *f, struct err *e)
{
	SCOPED(ids) pids = { 0 };

	f->was_listed = true;
	if (!ids_list(AT_FDCWD, "/proc", PROCESSES_MAX, &pids, e))
		return false;
	VEC_EACH(pid, &pids) {
		SCOPED(buf) stat = { 0 };
		if (*pid != getpid() &&
		    io_read_file(AT_FDCWD, path_format("/proc/%d/stat", *pid).text, 4 * KIB, &stat,
				 ERR_IGNORED) &&
		    !VEC_PUSH(&f->links, e,
			      (struct family_link){ stat_number(buf_span(&stat), STAT_PARENT),
						    *pid }))
			return false;
	}
	VEC_SORT(&f->links, by_parent);
	return true;
}

bool family_add_children(struct family *f, pid_t parent, struct ids *out, struct err *e)
{
	if (!f->was_listed && !list_all(f, e))
		return false;
	const struct family_link *last = VEC_FLOOR(&f->links, parent, (uint64_t)parent);
	if (!last || !f->links.items)
		return true;
	for (size_t n = (size_t)(last - f->links.items) + 1;
	     n > 0 && f->links.items[n - 1].parent == (uint64_t)parent; n--)
		if (!VEC_PUSH(out, e, f->links.items[n - 1].child))
			return false;
	return true;
}

/* A PID that is used again while we list could make a circle, so the count has a limit. */
bool family_list_tree(pid_t root, struct ids *out, struct err *e)
{
	SCOPED(family) f = { 0 };

	if (!VEC_PUSH(out, e, root))
		return false;
	for (size_t n = 0; n < out->len && n <= f.links.len; n++)
		if (!family_add_children(&f, out->items[n], out, e))
			return false;
	return true;
}
