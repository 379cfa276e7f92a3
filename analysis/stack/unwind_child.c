#include "analysis/stack/unwind.h"

#include <elfutils/libdwfl.h>

enum { DEPTH_MAX_FIRST = 1 << 19, DEPTH_MAX = 1 << 14, RESTARTS_MAX = 16 };
enum { CYCLE_LEN_MAX = 32, CYCLE_COUNT_MIN = 5, NAME_CACHE_SIZE = 4096 };
#define SCAN_MAX (64 * KIB)

struct cached_name {
	uint64_t address;
	struct buf name;
};

struct unwinder {
	const struct unwind_input *input;
	Dwfl *dwfl;
	struct cached_name names[NAME_CACHE_SIZE];

	/* The thread in hand. */
	struct reader memory;
	size_t thread;
	VEC(struct stack_frame) frames;
	size_t depth_max;
	struct handled_fault fault;
	struct registers start; /* where libdw is to begin */
	uint32_t next_flags;
	uint64_t sp;
	bool at_start, must_restart, read_failed, is_cut;
};

static int find_elf(Dwfl_Module *module, void **userdata, const char *name, Dwarf_Addr base,
		    char **file_name, Elf **elf)
{
	(void)module, (void)name, (void)base, (void)file_name;
	*elf = confined_open(*userdata);
	return -1;
}

/* Names come from the binaries alone, so that they are the same on every host. */
static int find_no_debuginfo(Dwfl_Module *module, void **userdata, const char *name,
			     Dwarf_Addr base, const char *file_name, const char *link,
			     GElf_Word crc, char **found)
{
	(void)module, (void)userdata, (void)name, (void)base, (void)file_name, (void)link,
		(void)crc, (void)found;
	return -1;
}

static pid_t next_thread(Dwfl *dwfl, void *context, void **thread_context)
{
	(void)dwfl;
	const bool is_first = *thread_context == NULL;
	*thread_context = context;
	return is_first;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *result, void *context)
{
	(void)dwfl;
	struct unwinder *u = context;
	const bool got = reader_le(u->memory, address, u->input->arch->word, result);
	u->read_failed = u->read_failed || !got;
	return got;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
	const struct unwinder *u = context;
	const struct arch *arch = u->input->arch;
	Dwarf_Word values[REGISTERS_MAX];
	for (size_t i = 0; i < arch->dwarf_count; i++)
		values[i] = u->start.slots[arch->dwarf_slots[i]];
	dwfl_thread_state_register_pc(thread, u->start.slots[arch->pc_slot]);
	return dwfl_thread_state_registers(thread, 0, (unsigned)arch->dwarf_count, values);
}

static bool attach(struct unwinder *u)
{
	static const Dwfl_Callbacks files = { .find_elf = find_elf,
					      .find_debuginfo = find_no_debuginfo };
	static const Dwfl_Thread_Callbacks threads = { .next_thread = next_thread,
						       .memory_read = read_word,
						       .set_initial_registers = set_registers };
	u->dwfl = dwfl_begin(&files);
	VEC_EACH(m, &u->input->modules) {
		void **userdata = NULL;
		Dwfl_Module *module = dwfl_report_module(u->dwfl, "module", m->start, m->end);
		if (module &&
		    dwfl_module_info(module, &userdata, NULL, NULL, NULL, NULL, NULL, NULL))
			*userdata = &m->file;
	}
	/* libdw learns the processor from an ELF header. */
	SCOPED(buf) header = { 0 };
	elf_format_header(&header, &(struct elf_header){ .word = u->input->arch->word,
							 .type = ET_CORE,
							 .machine = u->input->arch->machine });
	buf_pad(&header, 64);
	return dwfl_report_end(u->dwfl, NULL, NULL) == 0 &&
	       dwfl_attach_state(u->dwfl,
				 confined_open(&(struct elf_source){ .bytes = buf_span(&header) }),
				 1, &threads, u);
}

static bool add_frame(struct unwinder *u, uint64_t pc)
{
	u->is_cut = u->frames.len >= u->depth_max ||
		    !VEC_PUSH(&u->frames, ERR_IGNORED,
			      (struct stack_frame){ .pc = pc, .flags = TAKE(u->next_flags) });
	return !u->is_cut;
}

/* If the return address at `slot` heads a signal frame, goes on from what that interrupted. */
static bool follow_signal_frame(struct unwinder *u, uint64_t slot)
{
	const struct arch *arch = u->input->arch;
	uint8_t bytes[SIGNAL_FRAME_SIZE];
	struct signal_frame frame;
	if (!reader_read(u->memory, slot, bytes, sizeof bytes, ERR_IGNORED) ||
	    !arch->read_signal_frame(SPAN_OF_ARRAY(bytes), &frame))
		return false;
	u->start = frame.interrupted;
	u->next_flags = FRAME_EXACT | FRAME_INTERRUPTED;
	u->must_restart = true;
	if (frame.fault)
		u->fault = (struct handled_fault){ (uint32_t)frame.fault, frame.has_address,
						   frame.address, u->start.slots[arch->pc_slot],
						   u->start.slots[arch->sp_slot] };
	return true;
}

static int visit_frame(Dwfl_Frame *state, void *context)
{
	struct unwinder *u = context;
	Dwarf_Addr pc = 0;
	Dwarf_Word sp = 0;
	const bool at_start = TAKE(u->at_start);
	if (!dwfl_frame_pc(state, &pc, NULL) || pc == 0)
		return DWARF_CB_ABORT;
	if (dwfl_frame_reg(state, u->input->arch->dwarf_sp, &sp) == 0) {
		/* A stack that does not go upwards is not one. */
		if (!at_start && sp < u->sp && !u->input->is_code(u->input->context, pc))
			return DWARF_CB_ABORT;
		u->sp = sp;
	}
	if (!at_start && sp && follow_signal_frame(u, sp - u->input->arch->word))
		return DWARF_CB_ABORT;
	/* A frame that was begun one byte into its call is shown with its return address. */
	const bool is_code = u->input->is_code(u->input->context, pc);
	return add_frame(u, pc + (at_start && !(u->next_flags & FRAME_EXACT))) && is_code
		       ? DWARF_CB_OK
		       : DWARF_CB_ABORT;
}

/* Whether the unwind tables keep a return address for this frame, as for all but the outermost. */
static bool has_caller(const struct unwinder *u, const struct stack_frame *f)
{
	const uint64_t pc = f->pc - !(f->flags & FRAME_EXACT);
	Dwarf_Addr bias = 0;
	Dwarf_CFI *tables = dwfl_module_eh_cfi(dwfl_addrmodule(u->dwfl, pc), &bias);
	Dwarf_Frame *rules = NULL;
	if (!tables || dwarf_cfi_addrframe(tables, pc - bias, &rules) != 0)
		return false;
	Dwarf_Op room[3], *place = NULL;
	size_t len = 0;
	const int return_column = dwarf_frame_info(rules, NULL, NULL, NULL);
	const bool is_kept = dwarf_frame_register(rules, return_column, room, &place, &len) == 0;
	free(rules);
	return is_kept && len > 0;
}

static int visit_thread(Dwfl_Thread *thread, void *context)
{
	struct unwinder *u = context;
	const int result = dwfl_thread_getframes(thread, visit_frame, u);
	/* libdw also ends without complaint at a return address that was overwritten with 0. */
	u->is_cut = result != 0 || u->read_failed ||
		    (u->frames.len > 0 && has_caller(u, &u->frames.items[u->frames.len - 1]));
	return DWARF_CB_ABORT;
}

/* After a call to nowhere, the return address is still on top of the stack. */
static bool step_over_wild_pc(struct unwinder *u)
{
	const struct arch *arch = u->input->arch;
	uint64_t *pc = &u->start.slots[arch->pc_slot], *sp = &u->start.slots[arch->sp_slot];
	uint64_t caller = 0;
	if (u->input->is_code(u->input->context, *pc))
		return true;
	if (!add_frame(u, *pc) || !reader_le(u->memory, *sp, arch->word, &caller) ||
	    !u->input->is_code(u->input->context, caller))
		return false;
	*pc = caller - 1;
	*sp += arch->word;
	return true;
}

/* Where code has no unwind tables, a signal frame further up can still be found by its shape. */
static void scan_for_signal_frame(struct unwinder *u)
{
	uint64_t word = 0;
	for (uint64_t at = u->sp;
	     at - u->sp < SCAN_MAX && reader_le(u->memory, at, u->input->arch->word, &word);
	     at += u->input->arch->word)
		if (u->input->is_code(u->input->context, word) && follow_signal_frame(u, at)) {
			u->next_flags |= FRAME_AFTER_GAP;
			return;
		}
}

static void unwind(struct unwinder *u, const struct core_thread *thread)
{
	u->frames.len = 0;
	u->fault = (struct handled_fault){ 0 };
	u->start = thread->registers;
	u->next_flags = FRAME_EXACT;
	u->must_restart = true;
	for (int i = 0; i < RESTARTS_MAX && TAKE(u->must_restart); i++) {
		u->sp = u->start.slots[u->input->arch->sp_slot];
		u->at_start = u->is_cut = true;
		u->read_failed = false;
		if (step_over_wild_pc(u))
			dwfl_getthreads(u->dwfl, visit_thread, u);
		if (u->is_cut && !u->must_restart && u->frames.len < u->depth_max)
			scan_for_signal_frame(u);
	}
}

static struct span name_of(struct unwinder *u, uint64_t address)
{
	enum { LABEL_REACH = 64 };
	struct cached_name *cached = &u->names[address % NAME_CACHE_SIZE];
	if (cached->address == address)
		return buf_span(&cached->name);
	GElf_Off offset = 0;
	GElf_Sym symbol;
	Dwfl_Module *module = dwfl_addrmodule(u->dwfl, address);
	const char *name =
		module ? dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL)
		       : NULL;
	cached->address = address;
	buf_truncate(&cached->name, 0);
	if (name && offset < (symbol.st_size ? symbol.st_size : LABEL_REACH))
		confined_add_name(&cached->name, name);
	return buf_span(&cached->name);
}

/* Marks the recursion that starts at frame `at`, and returns how many frames its repeats are. */
static size_t fold(struct unwinder *u, size_t at)
{
	struct stack_frame *frames = u->frames.items + at;
	const size_t left = u->frames.len - at;
	for (size_t len = 1; len <= CYCLE_LEN_MAX; len++) {
		size_t same = 0;
		while (len + same < left && frames[same].pc == frames[len + same].pc)
			same++;
		if (same / len + 1 >= CYCLE_COUNT_MIN) {
			frames->cycle_len = (uint32_t)len;
			frames->cycle_count = (uint32_t)(same / len + 1);
			return same / len * len;
		}
	}
	return 0;
}

static void format_stack(struct unwinder *u, struct buf *out)
{
	SCOPED(buf) frames = { 0 };
	size_t at = 0;
	for (size_t count = 0; at < u->frames.len && count + CYCLE_LEN_MAX <= STACK_FRAMES_MAX;) {
		const size_t repeats = fold(u, at);
		for (const size_t end = at + MAX(u->frames.items[at].cycle_len, 1); at < end;
		     at++, count++) {
			const struct stack_frame *f = &u->frames.items[at];
			const struct span name = name_of(u, f->pc - !(f->flags & FRAME_EXACT));
			buf_add_le(&frames, f->pc, 8);
			buf_add_le(&frames, f->flags, 4);
			buf_add_le(&frames, f->cycle_len, 4);
			buf_add_le(&frames, f->cycle_count, 4);
			buf_add_le(&frames, name.len, 2);
			buf_add(&frames, name);
		}
		at += repeats;
	}
	buf_add_le(out, u->is_cut || at < u->frames.len || frames.failed, 4);
	buf_add_le(out, u->fault.signal, 4);
	buf_add_le(out, u->fault.has_address, 4);
	buf_add_le(out, u->fault.address, 8);
	buf_add_le(out, u->fault.pc, 8);
	buf_add_le(out, u->fault.sp, 8);
	buf_add(out, buf_span(&frames));
}

static bool read_sample(void *context, uint64_t address, uint8_t *into, size_t len, struct err *e)
{
	const struct unwinder *u = context;
	const uint64_t sp = u->input->threads[u->thread].registers.slots[u->input->arch->sp_slot];
	struct span stack = u->input->sampled_stacks[u->thread];

	return address >= sp ? reader_read(reader_of_span(&stack), address - sp, into, len, e)
			     : err_set(e, ENODATA, "it was not sampled");
}

void unwind_serve(int socket, void *input)
{
	struct unwinder *u = calloc(1, sizeof *u);
	if (!u)
		return;
	u->input = input;
	u->memory = u->input->sampled_stacks ? (struct reader){ read_sample, u } : u->input->memory;
	const bool is_attached = attach(u);
	for (size_t i = 0; is_attached && i < u->input->thread_count; i++) {
		SCOPED(buf) message = { 0 };
		u->thread = i;
		u->depth_max = i == 0 ? DEPTH_MAX_FIRST : DEPTH_MAX;
		unwind(u, &u->input->threads[i]);
		format_stack(u, &message);
		if (!message_send(socket, buf_span(&message), 0, ERR_IGNORED))
			break;
	}
}
