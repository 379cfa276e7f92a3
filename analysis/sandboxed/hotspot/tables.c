#include "analysis/sandboxed/hotspot/tables.h"

/* The tables do not describe the encodings and the frames, so a later version is not read. */
enum { MAJOR_MIN = 11, MAJOR_MAX = 25 };
enum { ENTRIES_MAX = 1 << 13 };

static const struct item {
	const char *names;    /* it has one of these, which are set apart by spaces */
	unsigned first, last; /* the versions that must have it, if not all */
} items[JVM_ITEM_COUNT] = {
	[JVM_MAJOR] = { "Abstract_VM_Version::_vm_major_version" },
	[JVM_RELEASE] = { "Abstract_VM_Version::_s_vm_release" },
	[JVM_FLAGS] = { "JVMFlag::flags" },
	[JVM_FLAG_COUNT] = { "JVMFlag::numFlags" },
	[JVM_FLAG_SIZE] = { "JVMFlag" },
	[JVM_FLAG_NAME] = { "JVMFlag::_name" },
	[JVM_FLAG_VALUE] = { "JVMFlag::_addr" },

	[JVM_COUNTERS] = { "PerfMemory::_start" },

	[JVM_FIRST_THREAD] = { "Threads::_thread_list", .last = 12 },
	[JVM_THREAD_NEXT] = { "JavaThread::_next", .last = 12 },
	[JVM_THREAD_LIST] = { "ThreadsSMRSupport::_java_thread_list", 13 },
	[JVM_LIST_LEN] = { "ThreadsList::_length", 13 },
	[JVM_LIST_THREADS] = { "ThreadsList::_threads", 13 },
	[JVM_THREAD_OS_THREAD] = { "JavaThread::_osthread Thread::_osthread" },
	[JVM_OS_THREAD_ID] = { "OSThread::_thread_id" },
	[JVM_THREAD_OBJECT] = { "JavaThread::_threadObj" },
	[JVM_THREAD_ANCHOR] = { "JavaThread::_anchor" },
	[JVM_THREAD_STACK_END] = { "JavaThread::_stack_base" },
	[JVM_THREAD_STACK_SIZE] = { "JavaThread::_stack_size" },
	[JVM_THREAD_PENDING_MONITOR] = { "JavaThread::_current_pending_monitor "
					 "Thread::_current_pending_monitor" },
	[JVM_THREAD_WAITING_MONITOR] = { "JavaThread::_current_waiting_monitor "
					 "Thread::_current_waiting_monitor" },
	[JVM_THREAD_OWNER_ID] = { "JavaThread::_monitor_owner_id", 24 },
	[JVM_THREAD_LOCK_STACK] = { "JavaThread::_lock_stack", 21 },
	[JVM_LOCK_STACK_TOP] = { "LockStack::_top", 21 },
	[JVM_LOCK_STACK_BASE] = { "LockStack::_base[0]", 21 },
	[JVM_MONITOR_OBJECT] = { "ObjectMonitor::_object" },
	[JVM_MONITOR_OWNER] = { "ObjectMonitor::_owner" },
	[JVM_MONITOR_STACK_LOCKER] = { "ObjectMonitor::_stack_locker", 24 },
	[JVM_ANCHOR_SP] = { "JavaFrameAnchor::_last_Java_sp" },
	[JVM_ANCHOR_FP] = { "JavaFrameAnchor::_last_Java_fp" },
	[JVM_ANCHOR_PC] = { "JavaFrameAnchor::_last_Java_pc" },
	[JVM_CALL_WRAPPER_ANCHOR] = { "JavaCallWrapper::_anchor" },
	[JVM_CALL_STUB_RETURN] = { "StubRoutines::_call_stub_return_address" },

	[JVM_INTERPRETER] = { "AbstractInterpreter::_code" },
	[JVM_STUBS_START] = { "StubQueue::_stub_buffer" },
	[JVM_STUBS_SIZE] = { "StubQueue::_buffer_limit" },
	[JVM_CODE_HEAPS] = { "CodeCache::_heaps" },
	[JVM_VECTOR_LEN] = { "GrowableArrayBase::_len GenericGrowableArray::_len" },
	[JVM_VECTOR_ITEMS] = { "GrowableArray<int>::_data" },
	[JVM_HEAP_MEMORY] = { "CodeHeap::_memory" },
	[JVM_HEAP_SEGMENT_MAP] = { "CodeHeap::_segmap" },
	[JVM_HEAP_SEGMENT_SHIFT] = { "CodeHeap::_log2_segment_size" },
	[JVM_SPACE_START] = { "VirtualSpace::_low_boundary" },
	[JVM_SPACE_END] = { "VirtualSpace::_high_boundary" },
	[JVM_BLOCK_SIZE] = { "HeapBlock" },
	[JVM_BLOCK_IS_USED] = { "HeapBlock::Header::_used" },
	[JVM_BLOB_NAME] = { "CodeBlob::_name" },
	[JVM_BLOB_SIZE] = { "CodeBlob::_size" },
	[JVM_BLOB_FRAME_WORDS] = { "CodeBlob::_frame_size" },
	[JVM_BLOB_CODE] = { "CodeBlob::_code_begin CodeBlob::_code_offset" },
	[JVM_BLOB_DATA] = { "CodeBlob::_data_offset" },
	[JVM_BLOB_MUTABLE_DATA] = { "CodeBlob::_mutable_data", 25 },
	[JVM_BLOB_RELOCATION_SIZE] = { "CodeBlob::_relocation_size", 25 },
	[JVM_NMETHOD_METHOD] = { "CompiledMethod::_method nmethod::_method" },
	[JVM_NMETHOD_ENTRY] = { "nmethod::_verified_entry_point nmethod::_verified_entry_offset" },
	[JVM_NMETHOD_LOOP_ENTRY] = { "nmethod::_osr_entry_point" },
	[JVM_NMETHOD_DEOPT] = { "CompiledMethod::_deopt_handler_begin "
				"nmethod::_deopt_handler_offset" },
	[JVM_NMETHOD_DEOPT_OF_HANDLE] = { "CompiledMethod::_deopt_mh_handler_begin "
					  "nmethod::_deopt_mh_handler_offset" },
	[JVM_NMETHOD_ORIGINAL_PC] = { "nmethod::_orig_pc_offset" },
	[JVM_NMETHOD_IMMUTABLE_DATA] = { "nmethod::_immutable_data", 23 },
	[JVM_NMETHOD_PCS] = { "nmethod::_scopes_pcs_offset" },
	[JVM_NMETHOD_DEPENDENCIES] = { "nmethod::_dependencies_offset", .last = 22 },
	[JVM_NMETHOD_SCOPES] = { "CompiledMethod::_scopes_data_begin "
				 "nmethod::_scopes_data_offset" },
	[JVM_NMETHOD_METADATA] = { "nmethod::_metadata_offset", .last = 24 },
	[JVM_PC_SIZE] = { "PcDesc" },
	[JVM_PC_OFFSET] = { "PcDesc::_pc_offset" },
	[JVM_PC_SCOPE] = { "PcDesc::_scope_decode_offset" },

	[JVM_METHOD_CONSTANT] = { "Method::_constMethod" },
	[JVM_CONSTANT_SIZE] = { "ConstMethod" },
	[JVM_CONSTANT_POOL] = { "ConstMethod::_constants" },
	[JVM_CONSTANT_FLAGS] = { "ConstMethod::_flags ConstMethod::_flags._flags" },
	[JVM_CONSTANT_CODE_SIZE] = { "ConstMethod::_code_size" },
	[JVM_CONSTANT_NAME] = { "ConstMethod::_name_index" },
	[JVM_POOL_SIZE] = { "ConstantPool" },
	[JVM_POOL_LEN] = { "ConstantPool::_length" },
	[JVM_POOL_TAGS] = { "ConstantPool::_tags" },
	[JVM_POOL_CLASS] = { "ConstantPool::_pool_holder" },
	[JVM_POOL_SOURCE_FILE] = { "ConstantPool::_source_file_name_index", 17 },
	[JVM_CLASS_SOURCE_FILE] = { "InstanceKlass::_source_file_name_index", .last = 11 },
	[JVM_ARRAY_ITEMS] = { "Array<u1>::_data" },
	[JVM_SYMBOL_LEN] = { "Symbol::_length" },
	[JVM_SYMBOL_TEXT] = { "Symbol::_body" },
	[JVM_CLASS_NAME] = { "Klass::_name" },
	[JVM_CLASS_SUPER] = { "Klass::_super" },
	[JVM_CLASS_POOL] = { "InstanceKlass::_constants" },
	[JVM_CLASS_FIELDS] = { "InstanceKlass::_fields InstanceKlass::_fieldinfo_stream" },
	[JVM_CLASS_FIELD_COUNT] = { "InstanceKlass::_java_fields_count", .last = 20 },

	[JVM_REFERENCE_BASE] = { "Universe::_narrow_oop._base CompressedOops::_narrow_oop._base "
				 "CompressedOops::_base" },
	[JVM_REFERENCE_SHIFT] = { "Universe::_narrow_oop._shift CompressedOops::_narrow_oop._shift "
				  "CompressedOops::_shift" },
	[JVM_CLASS_BASE] = { "Universe::_narrow_klass._base CompressedKlassPointers::_base "
			     "CompressedKlassPointers::_narrow_klass._base" },
	[JVM_CLASS_SHIFT] = { "Universe::_narrow_klass._shift CompressedKlassPointers::_shift "
			      "CompressedKlassPointers::_narrow_klass._shift" },
	[JVM_HEAP] = { "Universe::_collectedHeap" },
	[JVM_CLASS_LAYOUT] = { "Klass::_layout_helper" },
	[JVM_MIRROR_SIZE] = { "java_lang_Class::_oop_size_offset" },
	[JVM_THREAD_BUFFER] = { "Thread::_tlab" },
	[JVM_BUFFER_TOP] = { "ThreadLocalAllocBuffer::_top" },
	[JVM_BUFFER_END] = { "ThreadLocalAllocBuffer::_end" },
	[JVM_BUFFER_RESERVE] = { "ThreadLocalAllocBuffer::_reserve_for_allocation_prefetch" },
	[JVM_G1_MANAGER] = { "G1CollectedHeap::_hrm" },
	[JVM_G1_REGIONS] = { "HeapRegionManager::_regions G1HeapRegionManager::_regions" },
	[JVM_G1_TABLE] = { "G1HeapRegionTable::_base" },
	[JVM_G1_TABLE_LEN] = { "G1HeapRegionTable::_length" },
	[JVM_REGION_BOTTOM] = { "HeapRegion::_bottom G1HeapRegion::_bottom" },
	[JVM_REGION_TOP] = { "G1ContiguousSpace::_top HeapRegion::_top G1HeapRegion::_top" },
	[JVM_PARALLEL_YOUNG] = { "ParallelScavengeHeap::_young_gen" },
	[JVM_PARALLEL_OLD] = { "ParallelScavengeHeap::_old_gen" },
	[JVM_PARALLEL_EDEN] = { "PSYoungGen::_eden_space" },
	[JVM_PARALLEL_SURVIVORS] = { "PSYoungGen::_from_space" },
	[JVM_PARALLEL_TENURED] = { "PSOldGen::_object_space" },
	[JVM_PARALLEL_BOTTOM] = { "ImmutableSpace::_bottom MutableSpace::_bottom" },
	[JVM_PARALLEL_TOP] = { "MutableSpace::_top" },
	[JVM_SERIAL_YOUNG] = { "GenCollectedHeap::_young_gen SerialHeap::_young_gen" },
	[JVM_SERIAL_OLD] = { "GenCollectedHeap::_old_gen SerialHeap::_old_gen" },
	[JVM_SERIAL_EDEN] = { "DefNewGeneration::_eden_space" },
	[JVM_SERIAL_SURVIVORS] = { "DefNewGeneration::_from_space" },
	[JVM_SERIAL_TENURED] = { "TenuredGeneration::_the_space" },
	[JVM_SERIAL_BOTTOM] = { "Space::_bottom ContiguousSpace::_bottom" },
	[JVM_SERIAL_TOP] = { "ContiguousSpace::_top" },
};

/* The names in the tables are literals of libjvm's. */
static struct span literal_at(struct memory *m, uint64_t pointer)
{
	return span_string(span_slice(subject_constants_at(m->subject, memory_u64(m, pointer)), 0,
				      NAME_LEN_MAX));
}

static void note_entry(struct jvm_layout *l, struct span type, struct span field, uint64_t value)
{
	for (size_t n = 0; n < JVM_ITEM_COUNT; n++)
		for (struct span names = span_of(items[n].names); names.len > 0;) {
			struct span rest = span_cut(&names, ' ');
			const struct span start = span_slice(rest, 0, type.len);
			rest = span_from(rest, type.len);
			if (span_equal(start, type) && (field.len == 0 || span_skip(&rest, "::")) &&
			    span_equal(rest, field))
				l->at[n] = value;
		}
}

/* The tables' own layout is in exported variables. */
static uint64_t exported(struct memory *m, struct subject_module *libjvm, const char *name)
{
	return memory_u64(m,
			  module_symbol_address(libjvm, phrase_format("gHotSpotVM%s", name).text));
}

static void read_fields(struct jvm_layout *l, struct memory *m, struct subject_module *libjvm)
{
	const uint64_t stride = exported(m, libjvm, "StructEntryArrayStride");
	const uint64_t type_at = exported(m, libjvm, "StructEntryTypeNameOffset");
	const uint64_t field_at = exported(m, libjvm, "StructEntryFieldNameOffset");
	const uint64_t is_static_at = exported(m, libjvm, "StructEntryIsStaticOffset");
	const uint64_t offset_at = exported(m, libjvm, "StructEntryOffsetOffset");
	const uint64_t address_at = exported(m, libjvm, "StructEntryAddressOffset");
	uint64_t entry = exported(m, libjvm, "Structs");

	for (size_t n = 0; n < ENTRIES_MAX && memory_u64(m, entry + type_at) != 0;
	     n++, entry += stride) {
		const bool is_static = memory_u32(m, entry + is_static_at) != 0;
		note_entry(l, literal_at(m, entry + type_at), literal_at(m, entry + field_at),
			   memory_u64(m, entry + (is_static ? address_at : offset_at)));
	}
}

static void read_sizes(struct jvm_layout *l, struct memory *m, struct subject_module *libjvm)
{
	const uint64_t stride = exported(m, libjvm, "TypeEntryArrayStride");
	const uint64_t type_at = exported(m, libjvm, "TypeEntryTypeNameOffset");
	const uint64_t size_at = exported(m, libjvm, "TypeEntrySizeOffset");
	uint64_t entry = exported(m, libjvm, "Types");

	for (size_t n = 0; n < ENTRIES_MAX && memory_u64(m, entry + type_at) != 0;
	     n++, entry += stride)
		note_entry(l, literal_at(m, entry + type_at), (struct span){ 0 },
			   memory_u64(m, entry + size_at));
}

/* Of "17.0.9+9-Debian-1" the version is "17.0.9". */
static void read_version(struct jvm_layout *l, struct runtime_identity *identity)
{
	struct memory m = { l->subject };
	struct span release = literal_at(&m, l->at[JVM_RELEASE]);

	release = span_cut(&release, '+');
	span_copy(span_cut(&release, '-'), identity->version, sizeof identity->version);
	l->major = memory_u32(&m, l->at[JVM_MAJOR]);
}

static const struct item *first_missing(const struct jvm_layout *l)
{
	for (enum jvm_item n = 0; n < JVM_HEAP; n++)
		if (!jvm_has(l, n) && l->major >= items[n].first &&
		    (items[n].last == 0 || l->major <= items[n].last))
			return &items[n];
	return NULL;
}

bool jvm_layout_read(struct subject *s, struct subject_module *libjvm,
		     struct runtime_identity *identity, struct jvm_layout *out)
{
	struct jvm_layout l = { s };
	struct memory m = { s };

	if (!runtime_check_machine(s, "HotSpot", X86_64_ONLY))
		return false;
	ARRAY_EACH(at, l.at)
		*at = JVM_MISSING;
	read_fields(&l, &m, libjvm);
	read_sizes(&l, &m, libjvm);
	read_version(&l, identity);
	if (m.failed || l.major == 0) {
		subject_gap(s, "the stacks are native only: HotSpot's tables could not be read, or "
			       "it had not started");
		return false;
	}
	if (l.major < MAJOR_MIN || l.major > MAJOR_MAX) {
		subject_gap(s,
			    "the stacks are native only: we read HotSpot %d to %d, and this is %s",
			    MAJOR_MIN, MAJOR_MAX, identity->version);
		return false;
	}
	const struct item *missing = first_missing(&l);
	if (missing) {
		subject_gap(s, "the stacks are native only: this HotSpot does not describe %s",
			    missing->names);
		return false;
	}
	*out = l;
	return true;
}

uint64_t jvm_flag_value(const struct jvm_layout *l, const char *name, size_t width)
{
	struct memory m = { l->subject };
	const uint64_t flags = memory_u64(&m, l->at[JVM_FLAGS]);
	const uint64_t count = memory_u64(&m, l->at[JVM_FLAG_COUNT]);

	for (uint64_t n = 0; n < MIN(count, ENTRIES_MAX) && !m.failed; n++) {
		const uint64_t flag = flags + n * l->at[JVM_FLAG_SIZE];
		if (span_is(literal_at(&m, flag + l->at[JVM_FLAG_NAME]), name))
			return memory_le(&m, memory_u64(&m, flag + l->at[JVM_FLAG_VALUE]), width);
	}
	return 0;
}

/* From 20 on, each byte is one greater, so that none is zero. */
uint32_t jvm_take_number(const struct jvm_layout *l, struct memory *m, uint64_t *address)
{
	enum { LEN_MAX = 5, BITS = 6, LAST_BELOW = 192 };
	uint32_t sum = 0, byte = LAST_BELOW;

	for (unsigned n = 0; n < LEN_MAX && byte >= LAST_BELOW; n++) {
		byte = memory_u8(m, (*address)++);
		sum += (byte - (l->major >= 20)) << BITS * n;
	}
	return sum;
}
