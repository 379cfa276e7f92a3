#include "analysis/sandboxed/hotspot/code.h"

enum { WORD = sizeof(uint64_t) };

/* A compiled method, which HotSpot calls an nmethod. All are addresses. */
struct nmethod {
	uint64_t method, code, deopt, deopt_of_handle;
	uint64_t pcs, pcs_end, scopes, metadata;
};

void jvm_code_release(struct jvm_code *code)
{
	index_release(&code->by_pc);
	VEC_RELEASE(&code->sites);
	VEC_RELEASE(&code->calls);
}

bool jvm_code_open(struct jvm_code *code, struct jvm_methods *methods)
{
	const uint64_t *at = methods->layout->at;
	struct memory m = { methods->layout->subject };
	const uint64_t heaps = memory_u64(&m, at[JVM_CODE_HEAPS]);
	const uint32_t count = memory_u32(&m, heaps + at[JVM_VECTOR_LEN]);
	const uint64_t stubs = memory_u64(&m, at[JVM_INTERPRETER]);
	const uint64_t interpreter = memory_u64(&m, stubs + at[JVM_STUBS_START]);

	*code = (struct jvm_code){
		methods,
		.interpreter = { interpreter,
				 interpreter + memory_u32(&m, stubs + at[JVM_STUBS_SIZE]) },
		.call_stub_return = memory_u64(&m, at[JVM_CALL_STUB_RETURN]),
	};
	for (size_t n = 0; n < MIN(count, JVM_CODE_HEAPS_MAX); n++) {
		const uint64_t heap =
			memory_u64(&m, memory_u64(&m, heaps + at[JVM_VECTOR_ITEMS]) + n * WORD);
		code->heaps[n] = (struct jvm_code_heap){
			memory_u64(&m, heap + at[JVM_HEAP_MEMORY] + at[JVM_SPACE_START]),
			memory_u64(&m, heap + at[JVM_HEAP_MEMORY] + at[JVM_SPACE_END]),
			memory_u64(&m, heap + at[JVM_HEAP_SEGMENT_MAP] + at[JVM_SPACE_START]),
			memory_u32(&m, heap + at[JVM_HEAP_SEGMENT_SHIFT]) % 32,
		};
	}
	return !m.failed;
}

static const struct jvm_code_heap *heap_at(const struct jvm_code *code, uint64_t pc)
{
	ARRAY_EACH(heap, code->heaps)
		if (pc >= heap->start && pc < heap->end)
			return heap;
	return NULL;
}

bool jvm_is_in_code_cache(const struct jvm_code *code, uint64_t pc)
{
	return heap_at(code, pc) != NULL;
}

/* The map says for each segment how far back to look for the start of its block. Or 0. */
static uint64_t find_blob(const struct jvm_layout *l, const struct jvm_code_heap *heap, uint64_t pc)
{
	enum { IS_FREE = 0xff, HOPS_MAX = 1 << 12 };
	struct memory m = { l->subject };
	uint64_t segment = (pc - heap->start) >> heap->segment_shift;
	uint8_t back = memory_u8(&m, heap->segment_map + segment);

	for (size_t hops = 0; back != 0; back = memory_u8(&m, heap->segment_map + segment)) {
		if (back == IS_FREE || back > segment || hops++ == HOPS_MAX)
			return 0;
		segment -= back;
	}
	const uint64_t block = heap->start + (segment << heap->segment_shift);
	const uint64_t blob = block + l->at[JVM_BLOCK_SIZE];
	return memory_u8(&m, block + l->at[JVM_BLOCK_IS_USED]) != 0 &&
			       pc - blob < memory_u32(&m, blob + l->at[JVM_BLOB_SIZE])
		       ? blob
		       : 0;
}

static struct nmethod read_up_to_22(const uint64_t *at, struct memory *m, uint64_t blob,
				    struct jvm_site *site)
{
	site->entry = memory_u64(m, blob + at[JVM_NMETHOD_ENTRY]);
	return (struct nmethod){
		.code = memory_u64(m, blob + at[JVM_BLOB_CODE]),
		.deopt = memory_u64(m, blob + at[JVM_NMETHOD_DEOPT]),
		.deopt_of_handle = memory_u64(m, blob + at[JVM_NMETHOD_DEOPT_OF_HANDLE]),
		.pcs = blob + memory_u32(m, blob + at[JVM_NMETHOD_PCS]),
		.pcs_end = blob + memory_u32(m, blob + at[JVM_NMETHOD_DEPENDENCIES]),
		.scopes = memory_u64(m, blob + at[JVM_NMETHOD_SCOPES]),
		.metadata = blob + memory_u32(m, blob + at[JVM_NMETHOD_METADATA]),
	};
}

/* The pointers have become offsets, and the tables have moved out of the code cache. */
static struct nmethod read_from_23(const struct jvm_layout *l, struct memory *m, uint64_t blob,
				   struct jvm_site *site)
{
	const uint64_t *at = l->at;
	const uint64_t code = blob + memory_u32(m, blob + at[JVM_BLOB_CODE]);
	const uint64_t tables = memory_u64(m, blob + at[JVM_NMETHOD_IMMUTABLE_DATA]);
	const uint64_t scopes = tables + memory_u32(m, blob + at[JVM_NMETHOD_SCOPES]);

	site->entry = code + memory_u16(m, blob + at[JVM_NMETHOD_ENTRY]);
	return (struct nmethod){
		.code = code,
		.deopt = blob + memory_u32(m, blob + at[JVM_NMETHOD_DEOPT]),
		.deopt_of_handle = blob + memory_u32(m, blob + at[JVM_NMETHOD_DEOPT_OF_HANDLE]),
		.pcs = tables + memory_u32(m, blob + at[JVM_NMETHOD_PCS]),
		.pcs_end = scopes,
		.scopes = scopes,
		.metadata = l->major >= 25
				    ? memory_u64(m, blob + at[JVM_BLOB_MUTABLE_DATA]) +
					      memory_u32(m, blob + at[JVM_BLOB_RELOCATION_SIZE])
				    : blob + memory_u32(m, blob + at[JVM_BLOB_DATA]) +
					      memory_u16(m, blob + at[JVM_NMETHOD_METADATA]),
	};
}

/* The scope of the first record at or after the pc; 0 if there is none. */
static uint32_t find_scope(const struct jvm_layout *l, const struct nmethod *n, uint64_t pc,
			   bool *is_recorded)
{
	const uint64_t size = MAX(l->at[JVM_PC_SIZE], 1);
	const uint64_t count = subtract_capped(n->pcs_end, n->pcs) / size;
	const int64_t wanted = (int64_t)(pc - n->code);
	struct memory m = { l->subject };
	uint64_t low = 0;

	for (uint64_t high = count; low < high;) {
		const uint64_t middle = low + (high - low) / 2;
		if (memory_i32(&m, n->pcs + middle * size + l->at[JVM_PC_OFFSET]) < wanted)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == count)
		return 0;
	*is_recorded = memory_i32(&m, n->pcs + low * size + l->at[JVM_PC_OFFSET]) == wanted;
	return memory_u32(&m, n->pcs + low * size + l->at[JVM_PC_SCOPE]);
}

static bool add_call(struct jvm_code *code, uint64_t method, uint32_t bytecode_index)
{
	const uint32_t place = jvm_place_of(code->methods, method, bytecode_index);

	return place != NO_PLACE && VEC_PUSH(&code->calls, ERR_IGNORED, place);
}

/* A scope names its caller's, its method and its bytecode. The last must be the compiled method. */
static bool add_scopes(struct jvm_code *code, const struct nmethod *n, uint32_t scope)
{
	enum { DEPTH_MAX = 256 };
	const struct jvm_layout *l = code->methods->layout;
	struct memory m = { l->subject };
	uint64_t method = 0;

	for (size_t depth = 0; scope != 0; depth++) {
		uint64_t at = n->scopes + scope;
		scope = jvm_take_number(l, &m, &at);
		const uint64_t number = jvm_take_number(l, &m, &at);
		/* It is one more than the index, and 0 on entry to a synchronized method. */
		const uint32_t bytecode = jvm_take_number(l, &m, &at);
		method = memory_u64(&m, n->metadata + (number - 1) * WORD);
		if (depth == DEPTH_MAX || !add_call(code, method, MAX(bytecode, 1) - 1))
			return false;
	}
	return method == n->method;
}

static bool describe_nmethod(struct jvm_code *code, uint64_t blob, uint64_t pc,
			     struct jvm_site *site)
{
	const struct jvm_layout *l = code->methods->layout;
	struct memory m = { l->subject };
	struct nmethod n = l->major >= 23 ? read_from_23(l, &m, blob, site)
					  : read_up_to_22(l->at, &m, blob, site);

	n.method = memory_u64(&m, blob + l->at[JVM_NMETHOD_METHOD]);
	site->loop_entry = memory_u64(&m, blob + l->at[JVM_NMETHOD_LOOP_ENTRY]);
	site->true_pc_offset = memory_u32(&m, blob + l->at[JVM_NMETHOD_ORIGINAL_PC]);
	site->is_stand_in =
		site->kind == JVM_COMPILED && (pc == n.deopt || pc == n.deopt_of_handle);
	site->first_call = code->calls.len;
	const uint32_t scope =
		site->kind == JVM_COMPILED ? find_scope(l, &n, pc, &site->is_recorded) : 0;
	site->is_recorded = site->is_recorded && scope != 0;
	if (m.failed ||
	    !(scope != 0 ? add_scopes(code, &n, scope) : add_call(code, n.method, JVM_NO_BYTECODE)))
		return false;
	site->call_count = code->calls.len - site->first_call;
	return true;
}

static enum jvm_code_kind kind_of(const struct jvm_layout *l, uint64_t blob)
{
	struct memory m = { l->subject };
	const struct span name = span_string(span_slice(
		subject_constants_at(l->subject, memory_u64(&m, blob + l->at[JVM_BLOB_NAME])), 0,
		NAME_LEN_MAX));

	return span_is(name, "nmethod")		 ? JVM_COMPILED
	       : span_is(name, "native nmethod") ? JVM_NATIVE_WRAPPER
	       : span_has(name, "adapters")	 ? JVM_ADAPTER
						 : JVM_STUB;
}

static struct jvm_site describe(struct jvm_code *code, const struct jvm_code_heap *heap,
				uint64_t pc)
{
	const struct jvm_layout *l = code->methods->layout;
	const uint64_t blob = find_blob(l, heap, pc);
	struct memory m = { l->subject };
	const int32_t frame_words = memory_i32(&m, blob + l->at[JVM_BLOB_FRAME_WORDS]);
	struct jvm_site site = { kind_of(l, blob), (uint64_t)MAX(frame_words, 0) * WORD };
	const bool is_nmethod = site.kind == JVM_COMPILED || site.kind == JVM_NATIVE_WRAPPER;

	return m.failed || (is_nmethod && !describe_nmethod(code, blob, pc, &site))
		       ? (struct jvm_site){ JVM_NO_CODE }
		       : site;
}

struct jvm_site jvm_site_at(struct jvm_code *code, uint64_t pc)
{
	const struct jvm_code_heap *heap = heap_at(code, pc);
	size_t at = 0;

	if (pc >= code->interpreter.start && pc < code->interpreter.end)
		return (struct jvm_site){ JVM_INTERPRETED };
	if (!heap)
		return (struct jvm_site){ JVM_NO_CODE };
	if (index_find(&code->by_pc, INDEX_KEY(pc), &at))
		return code->sites.items[at];
	const struct jvm_site site = describe(code, heap, pc);
	struct jvm_site *kept = INDEX_ENTRY(&code->by_pc, &code->sites, INDEX_KEY(pc));
	if (kept)
		*kept = site;
	return site;
}
