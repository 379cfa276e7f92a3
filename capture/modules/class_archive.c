#include "capture/modules/class_archive.h"

void class_archives_release(struct class_archives *all)
{
	ARRAY_EACH(archive, all->tried)
		helper_file_release(&archive->file);
}

static bool is_unchanged_archive(const struct mapping *m)
{
	return m && m->inode != 0 && span_ends(span_of(m->path), ".jsa") && !(m->access & PF_W) &&
	       !(m->flags & (MAPPING_WRITTEN | MAPPING_DELETED | MAPPING_FILE_GUESSED));
}

static void open_archive(struct class_archive *archive, struct modules *modules,
			 const struct mapping *m)
{
	archive->inode = m->inode;
	if (file_helper_open(&modules->helper, modules->root, m->path, LINK_FOLLOW, &archive->file,
			     ERR_IGNORED) &&
	    modules->is_live && archive->file.id.inode != m->inode)
		helper_file_release(&archive->file);
}

bool class_archives_read(struct class_archives *all, struct modules *modules, uint64_t address,
			 uint8_t *into, size_t len, struct err *e)
{
	const struct mapping *m =
		modules->root > 0 ? mappings_find(modules->mappings, address) : NULL;

	ARRAY_EACH(archive, all->tried) {
		if (!is_unchanged_archive(m) || len > m->end - address)
			break;
		if (archive->inode == 0)
			open_archive(archive, modules, m);
		if (archive->inode == m->inode && archive->file.fd > 0)
			return reader_read(helper_file_reader(&archive->file),
					   m->offset + (address - m->start), into, len, e);
		if (archive->inode == m->inode)
			break;
	}
	return err_set(e, ENODATA, "no class archive is mapped there");
}
