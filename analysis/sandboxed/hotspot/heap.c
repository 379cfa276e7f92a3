#include "analysis/sandboxed/hotspot/heap.h"

#include "base/data/units.h"

enum { WORD = sizeof(uint64_t), REGIONS_MAX = 1 << 20 };
/* A note on a class has its layout in the low half, and these above. */
#define NOTE_IS_SET (INT64_C(1) << 32)
#define NOTE_IS_MIRROR (INT64_C(1) << 33)
#define NOTE_IS_FILLER (INT64_C(1) << 34)
#define NOTE_IS_UNKNOWN (INT64_C(1) << 35)

struct java_census {
	const struct jvm_heap *heap;
	VEC(struct code_range)
	buffers; /* the unused ends of the threads' allocation buffers, in order */
	struct counts classes;
	uint64_t alignment, mirror_size_at;
	uint64_t walked_to; /* an object may go on into the next regions */
	uint64_t free_bytes, unread_bytes;
};

static void java_census_release(struct java_census *j)
{
	VEC_RELEASE(&j->buffers);
	counts_release(&j->classes);
}

/* The word in that field of one of the JVM's structs. It fails `m` if the JVM does not describe it.
 */
static uint64_t field(const struct jvm_layout *l, struct memory *m, uint64_t base,
		      enum jvm_item item)
{
	m->failed = m->failed || !jvm_has(l, item);
	return memory_u64(m, base + l->at[item]);
}

static int by_start(const void *a, const void *b)
{
	return compare_u64(((const struct code_range *)a)->start,
			   ((const struct code_range *)b)->start);
}

/* A buffer has a reserve past its end: for prefetching, and up to 18 for the header of a filler. */
static void list_buffers(struct java_census *j, const struct jvm_threads *threads)
{
	const struct jvm_layout *l = j->heap->layout;
	const uint64_t prefetch =
		jvm_has(l, JVM_BUFFER_RESERVE)
			? memory_u32(&(struct memory){ l->subject }, l->at[JVM_BUFFER_RESERVE])
			: 0;
	const uint64_t header = l->major >= 19 ? 0 : j->heap->classes.is_used ? 2 : 3;

	VEC_EACH(thread, &threads->all) {
		struct memory m = { l->subject };
		const uint64_t buffer = thread->address + l->at[JVM_THREAD_BUFFER];
		const struct code_range unused = { field(l, &m, buffer, JVM_BUFFER_TOP),
						   field(l, &m, buffer, JVM_BUFFER_END) +
							   MAX(prefetch, header) * WORD };
		if (!m.failed && unused.start != 0 && unused.start < unused.end)
			ignore_result(VEC_PUSH(&j->buffers, ERR_IGNORED, unused));
	}
	VEC_SORT(&j->buffers, by_start);
}

static int64_t note_on_class(const struct jvm_layout *l, uint64_t class)
{
	struct memory m = { l->subject };
	const uint32_t layout = memory_u32(&m, class + l->at[JVM_CLASS_LAYOUT]);
	SCOPED(buf) name = { 0 };

	jvm_add_class_name(l, &m, class, &name);
	/* A chunk of a virtual thread's stack has a size of its own, which we do not work out. */
	const bool is_unknown =
		m.failed || name.len == 0 || span_is(buf_span(&name), "jdk.internal.vm.StackChunk");
	return layout | NOTE_IS_SET | (is_unknown ? NOTE_IS_UNKNOWN : 0) |
	       (span_is(buf_span(&name), "java.lang.Class") ? NOTE_IS_MIRROR : 0) |
	       (span_has(buf_span(&name), "jdk.internal.vm.Filler") ? NOTE_IS_FILLER : 0);
}

/* An instance's layout is its size. An array's is negative, and has the header's size and an
 * item's. */
static uint64_t size_of(const struct java_census *j, struct memory *m, uint64_t object,
			int64_t note)
{
	const int32_t layout = (int32_t)(uint32_t)note;
	const uint64_t bits = (uint32_t)note;

	if (note & NOTE_IS_MIRROR)
		return (uint64_t)memory_u32(m, object + j->mirror_size_at) * WORD;
	if (layout >= 0)
		return round_down(bits, WORD);
	return (bits >> 16 & 0xff) +
	       ((uint64_t)memory_u32(m, object + jvm_array_length_at(j->heap)) << (bits & 3));
}

/* Returns its size; 0 if there is no object. */
static uint64_t count_object(struct java_census *j, uint64_t object)
{
	struct memory m = { j->heap->layout->subject };
	struct counted *entry = counts_entry(&j->classes, jvm_class_of(j->heap, &m, object));

	if (entry && entry->note == 0)
		entry->note = note_on_class(j->heap->layout, entry->key);
	if (!entry || entry->note & NOTE_IS_UNKNOWN)
		return 0;
	const uint64_t size = round_up(size_of(j, &m, object, entry->note), j->alignment);
	if (entry->note & NOTE_IS_FILLER) {
		j->free_bytes += size;
	} else if (size > 0) {
		entry->count++;
		entry->bytes += size;
	}
	return size;
}

static void walk_range(struct java_census *j, uint64_t at, uint64_t top)
{
	for (uint64_t size = 0; at < top; at += size) {
		const struct code_range *buffer = VEC_FLOOR(&j->buffers, start, at);
		const bool is_unused = buffer && at < buffer->end;
		size = is_unused ? round_up(buffer->end, j->alignment) - at : count_object(j, at);
		j->free_bytes += is_unused ? size : 0;
		if (size == 0) {
			j->unread_bytes += top - at;
			break;
		}
	}
	j->walked_to = at;
}

static void walk_space(struct java_census *j, struct memory *m, uint64_t space,
		       enum jvm_item bottom, enum jvm_item top)
{
	const uint64_t start = field(j->heap->layout, m, space, bottom),
		       end = field(j->heap->layout, m, space, top);

	if (!m->failed)
		walk_range(j, start, end);
}

static void walk_g1(struct java_census *j, struct memory *m, uint64_t heap)
{
	const struct jvm_layout *l = j->heap->layout;
	const uint64_t table = heap + l->at[JVM_G1_MANAGER] + l->at[JVM_G1_REGIONS];
	const uint64_t regions = field(l, m, table, JVM_G1_TABLE),
		       count = field(l, m, table, JVM_G1_TABLE_LEN);
	const enum jvm_item bottom =
		jvm_has(l, JVM_REGION_BOTTOM) ? JVM_REGION_BOTTOM : JVM_SERIAL_BOTTOM;

	for (uint64_t n = 0; n < MIN(count, REGIONS_MAX) && !m->failed; n++) {
		const uint64_t region = memory_u64(m, regions + n * WORD);
		if (region != 0 && field(l, m, region, bottom) >= j->walked_to)
			walk_space(j, m, region, bottom, JVM_REGION_TOP);
	}
}

static void walk_parallel(struct java_census *j, struct memory *m)
{
	const struct jvm_layout *l = j->heap->layout;
	const uint64_t young = field(l, m, 0, JVM_PARALLEL_YOUNG),
		       old = field(l, m, 0, JVM_PARALLEL_OLD);
	const uint64_t spaces[] = { field(l, m, young, JVM_PARALLEL_EDEN),
				    field(l, m, young, JVM_PARALLEL_SURVIVORS),
				    field(l, m, old, JVM_PARALLEL_TENURED) };

	ARRAY_EACH(space, spaces)
		walk_space(j, m, *space, JVM_PARALLEL_BOTTOM, JVM_PARALLEL_TOP);
}

static void walk_serial(struct java_census *j, struct memory *m, uint64_t heap)
{
	const struct jvm_layout *l = j->heap->layout;
	const uint64_t young = field(l, m, heap, JVM_SERIAL_YOUNG),
		       old = field(l, m, heap, JVM_SERIAL_OLD);
	const uint64_t spaces[] = { field(l, m, young, JVM_SERIAL_EDEN),
				    field(l, m, young, JVM_SERIAL_SURVIVORS),
				    field(l, m, old, JVM_SERIAL_TENURED) };

	ARRAY_EACH(space, spaces)
		walk_space(j, m, *space, JVM_SERIAL_BOTTOM, JVM_SERIAL_TOP);
}

/* The JVM spells byte[][] as "[[B", and String[] as "[Ljava.lang.String;". */
static void name_class(const void *context, uint64_t class, struct buf *out)
{
	static const char *const primitives[] = { "Zboolean", "Bbyte", "Cchar",	 "Sshort",
						  "Iint",     "Jlong", "Ffloat", "Ddouble" };
	const struct jvm_layout *l = context;
	SCOPED(buf) spelled = { 0 };
	size_t depth = 0;

	jvm_add_class_name(l, &(struct memory){ l->subject }, class, &spelled);
	struct span name = buf_span(&spelled);
	while (span_skip(&name, "["))
		depth++;
	ARRAY_EACH(primitive, primitives)
		if (depth > 0 && span_equal(name, SPAN(*primitive, 1)))
			name = span_of(*primitive + 1);
	if (depth > 0 && span_skip(&name, "L"))
		span_chop(&name, ";");
	buf_add(out, name);
	while (depth-- > 0)
		buf_add_text(out, "[]");
}

void jvm_count_heap(const struct jvm_threads *threads, struct census *c)
{
	const struct jvm_layout *l = threads->heap->layout;
	struct memory m = { l->subject };
	SCOPED(java_census) j = {
		threads->heap,
		.alignment =
			MAX(jvm_flag_value(l, "ObjectAlignmentInBytes", sizeof(int32_t)), WORD),
		.mirror_size_at = (uint32_t)field(l, &m, 0, JVM_MIRROR_SIZE)
	};
	const uint64_t heap = field(l, &m, 0, JVM_HEAP);

	list_buffers(&j, threads);
	if (jvm_flag(l, "UseG1GC"))
		walk_g1(&j, &m, heap);
	else if (jvm_flag(l, "UseParallelGC"))
		walk_parallel(&j, &m);
	else if (jvm_flag(l, "UseSerialGC"))
		walk_serial(&j, &m, heap);
	else
		m.failed = true;
	if (m.failed) {
		subject_gap(l->subject, "the Java heap is not read: we read those of the Serial, "
					"Parallel and G1 collectors");
		return;
	}
	if (j.unread_bytes > 0)
		subject_gap(l->subject,
			    "%s of the Java heap is not counted: the JVM was changing it, or it "
			    "has objects that we do not read",
			    size_phrase(j.unread_bytes).text);
	census_add_table(c, HEAP_JAVA, &j.classes, j.free_bytes, name_class, l);
}
