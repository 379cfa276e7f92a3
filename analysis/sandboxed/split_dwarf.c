#include "analysis/sandboxed/split_dwarf.h"

#include <dwarf.h>

#include "analysis/sandboxed/protocol.h"

/* The columns of a package's index that we need, with their numbers. The last is of DWARF 5. */
static const struct {
	const char *name;
	uint32_t column;
} sections[] = { { "info.dwo", 1 },
		 { "abbrev.dwo", 3 },
		 { "str_offsets.dwo", 6 },
		 { "str.dwo", 0 },
		 { "rnglists.dwo", 8 } };

void split_files_release(struct split_files *s)
{
	debug_info_release(&s->unit);
	VEC_EACH(file, &s->files)
		debug_info_release(&file->sections);
	VEC_RELEASE(&s->files);
}

static bool read_file(struct split_file *f, uint64_t expanded_max)
{
	ARRAY_EACH(section, sections)
		if (!debug_info_read(&f->sections, f->elf, (const char *[]){ section->name, NULL },
				     expanded_max))
			return false;
	if (!debug_info_read(&f->sections, f->elf, (const char *[]){ "cu_index", NULL },
			     expanded_max))
		return false;
	/* A file of one unit is opened, to learn that unit's id. */
	return debug_info_section(&f->sections, "cu_index").len > 0 ||
	       debug_info_open(&f->sections, f->elf);
}

void split_files_read(struct split_files *s, struct elf_files *files, uint64_t expanded_max)
{
	VEC_EACH(file, files) {
		struct split_file f = { elf_file_open(file) };
		if (!read_file(&f, expanded_max) || !VEC_PUSH(&s->files, ERR_IGNORED, f))
			debug_info_release(&f.sections);
	}
}

/* 0 unless the unit is of that type. */
static uint64_t id_of(Dwarf_Die *unit, uint8_t wanted_type)
{
	uint8_t type = 0;
	uint64_t id = 0;

	return dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, &id, NULL, NULL) == 0 &&
			       type == wanted_type
		       ? id
		       : 0;
}

bool unit_is_skeleton(Dwarf_Die *unit)
{
	return id_of(unit, DW_UT_skeleton) != 0;
}

/* The id of the first unit that is split off; 0 if there is none. */
static uint64_t find_split_unit(Dwarf *dwarf, Dwarf_Die *out)
{
	for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, out, NULL) == 0;)
		if (id_of(out, DW_UT_split_compile) != 0)
			return id_of(out, DW_UT_split_compile);
	return 0;
}

/* A package's index, as section 7.3.5.3 of DWARF 5 has it. */
struct package_index {
	uint64_t column_count, slot_count;
	struct span ids, rows, columns, offsets, sizes;
};

static struct package_index index_of(const struct split_file *f)
{
	struct cursor c = cursor_at(debug_info_section(&f->sections, "cu_index"), 4);
	struct package_index x = { .column_count = cursor_le32(&c) };
	const uint64_t row_count = cursor_le32(&c);

	x.slot_count = cursor_le32(&c);
	x.ids = cursor_take(&c, 8 * x.slot_count);
	x.rows = cursor_take(&c, 4 * x.slot_count);
	x.columns = cursor_take(&c, 4 * x.column_count);
	x.offsets = cursor_take(&c, 4 * x.column_count * row_count);
	x.sizes = cursor_take(&c, 4 * x.column_count * row_count);
	return c.overrun ? (struct package_index){ 0 } : x;
}

/* The unit's row, from 1; 0 if the package lacks it. */
static uint64_t row_of(const struct package_index *x, uint64_t id)
{
	for (uint64_t slot = 0; slot < x->slot_count; slot++)
		if (span_le(x->ids, 8 * slot, 8) == id)
			return span_le(x->rows, 4 * slot, 4);
	return 0;
}

/* A section that has no column is shared by all units. */
static struct span share_of(const struct package_index *x, uint64_t row, uint32_t column,
			    struct span section)
{
	for (uint64_t n = 0; n < x->column_count; n++)
		if (span_le(x->columns, 4 * n, 4) == column) {
			const uint64_t at = 4 * ((row - 1) * x->column_count + n);
			return span_slice(section, span_le(x->offsets, at, 4),
					  span_le(x->sizes, at, 4));
		}
	return section;
}

static uint64_t offset_in(Dwarf_Die *unit, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value = 0;

	return dwarf_formudata(dwarf_attr(unit, name, &attribute), &value) == 0 ? value : 0;
}

static bool open_unit(struct split_files *s, const struct split_file *f,
		      const struct debug_info *binary, Dwarf_Die *skeleton)
{
	const uint64_t id = id_of(skeleton, DW_UT_skeleton);
	const struct package_index x = index_of(f);
	const uint64_t row = row_of(&x, id);
	Dwarf_Die unit;

	if (row == 0 && find_split_unit(f->sections.dwarf, &unit) != id)
		return false;
	debug_info_release(&s->unit);
	ARRAY_EACH(section, sections)
		debug_info_add(&s->unit, section->name,
			       share_of(&x, row, section->column,
					debug_info_section(&f->sections, section->name)));
	/* The unit counts from the skeleton's place in these two sections of the binary. */
	debug_info_add(&s->unit, "addr.dwo",
		       span_from(debug_info_section(binary, "addr"),
				 offset_in(skeleton, DW_AT_addr_base) +
					 offset_in(skeleton, DW_AT_GNU_addr_base)));
	debug_info_add(&s->unit, "ranges.dwo",
		       span_from(debug_info_section(binary, "ranges"),
				 offset_in(skeleton, DW_AT_GNU_ranges_base)));
	s->unit_id = id;
	return debug_info_open(&s->unit, f->elf);
}

bool split_files_find_unit(struct split_files *s, const struct debug_info *binary,
			   Dwarf_Die *skeleton, Dwarf_Die *out)
{
	const uint64_t id = id_of(skeleton, DW_UT_skeleton);

	VEC_EACH(file, &s->files)
		if (s->unit_id == id || open_unit(s, file, binary, skeleton))
			return find_split_unit(s->unit.dwarf, out) == id;
	return false;
}

static struct span text_of(Dwarf_Die *unit, unsigned name)
{
	Dwarf_Attribute attribute;

	return span_of(dwarf_formstring(dwarf_attr(unit, name, &attribute)));
}

static void add_unit(struct buf *answer, uint64_t id, struct span folder, struct span name)
{
	if (id == 0)
		return;
	buf_add_le(answer, id, 8);
	message_add_text(answer, folder);
	message_add_text(answer, name);
}

static void add_skeletons(Elf *elf, struct buf *answer)
{
	static const char *const names[] = { "info",	    "abbrev",	"str",
					     "str_offsets", "line_str", NULL };
	SCOPED(debug_info) info = { 0 };
	Dwarf_Die unit;

	if (!debug_info_read(&info, elf, names, EXPANDED_MAX_ON_HOST) ||
	    !debug_info_open(&info, elf))
		return;
	for (Dwarf_CU *cu = NULL;
	     dwarf_get_units(info.dwarf, cu, &cu, NULL, NULL, &unit, NULL) == 0;)
		add_unit(answer, id_of(&unit, DW_UT_skeleton), text_of(&unit, DW_AT_comp_dir),
			 text_of(&unit, dwarf_hasattr(&unit, DW_AT_dwo_name) ? DW_AT_dwo_name
									     : DW_AT_GNU_dwo_name));
}

void split_answer_units(Elf *elf, struct buf *answer)
{
	const struct span none = { 0 };
	struct split_file f = { elf };
	Dwarf_Die unit;

	add_skeletons(elf, answer);
	if (read_file(&f, EXPANDED_MAX_ON_HOST)) {
		const struct package_index x = index_of(&f);
		for (uint64_t slot = 0; slot < x.slot_count; slot++)
			add_unit(answer, span_le(x.ids, 8 * slot, 8), none, none);
		add_unit(answer, find_split_unit(f.sections.dwarf, &unit), none, none);
	}
	debug_info_release(&f.sections);
}
