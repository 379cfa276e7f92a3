#include "analysis/sandboxed/unwind.h"

#include "bundle/elf/header.h"

enum { DEPTH_MAX_FIRST = 1 << 19, DEPTH_MAX = 1 << 14, RESTARTS_MAX = 16 };
enum { CYCLE_LEN_MAX = 32, CYCLE_COUNT_MIN = 5 };
#define SCAN_MAX (64 * KIB)

static size_t depth_max(const struct unwinder *u)
{
	return u->source == STACK_OF_FIRST_THREAD ? DEPTH_MAX_FIRST : DEPTH_MAX;
}

/* Most stacks end within the top that came with the question, and need no page. */
static bool read_stack(void *context, uint64_t address, uint8_t *into, size_t len, struct err *e)
{
	struct unwinder *u = context;

	if (address >= u->top_address &&
	    span_slice(u->top, address - u->top_address, len).len == len)
		return reader_read(reader_of_span(&u->top), address - u->top_address, into, len, e);
	return u->source == STACK_OF_SAMPLE
		       ? err_set(e, ENODATA, "that address was not sampled")
		       : reader_read(pages_reader(&u->subject->pages), address, into, len, e);
}

static struct reader memory_of(struct unwinder *u)
{
	return (struct reader){ read_stack, u };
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
	const bool got = reader_le(memory_of(u), address, u->subject->arch->word, result);
	u->read_failed = u->read_failed || !got;
	return got;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
	const struct unwinder *u = context;
	const struct arch *arch = u->subject->arch;
	Dwarf_Word values[REGISTERS_MAX];
	for (size_t i = 0; i < arch->dwarf_count; i++)
		values[i] = u->start.slots[arch->dwarf_slots[i]];
	dwfl_thread_state_register_pc(thread, u->start.slots[arch->pc_slot]);
	return dwfl_thread_state_registers(thread, 0, (unsigned)arch->dwarf_count, values);
}

bool unwinder_attach(struct unwinder *u, struct subject *subject)
{
	static const Dwfl_Thread_Callbacks callbacks = { .next_thread = next_thread,
							 .memory_read = read_word,
							 .set_initial_registers = set_registers };
	SCOPED(buf) header = { 0 };

	u->subject = subject;
	elf_format_header(&header, &(struct elf_header){ .word = subject->arch->word,
							 .type = ET_CORE,
							 .machine = subject->arch->machine });
	buf_pad(&header, sizeof u->elf_header);
	if (header.failed)
		return false;
	memcpy(u->elf_header, header.data, sizeof u->elf_header);
	return dwfl_attach_state(subject->dwfl,
				 elf_memory((char *)u->elf_header, sizeof u->elf_header), 1,
				 &callbacks, u);
}

static bool add_frame(struct unwinder *u, uint64_t pc)
{
	u->is_cut = u->frames.len >= depth_max(u) ||
		    !VEC_PUSH(&u->frames, ERR_IGNORED,
			      (struct unwound_frame){ .pc = pc, .flags = TAKE(u->next_flags) });
	return !u->is_cut;
}

/* If `slot` is the start of a signal frame, goes on from the code that the signal interrupted. */
static bool follow_signal_frame(struct unwinder *u, uint64_t slot)
{
	const struct arch *arch = u->subject->arch;
	uint8_t bytes[SIGNAL_FRAME_SIZE];
	struct signal_frame frame;
	if (!reader_read(memory_of(u), slot, bytes, sizeof bytes, ERR_IGNORED) ||
	    !arch->read_signal_frame(SPAN_OF_ARRAY(bytes), &frame))
		return false;
	u->start = frame.interrupted;
	u->next_flags = FRAME_EXACT | FRAME_INTERRUPTED;
	u->must_restart = true;
	if (frame.fault)
		u->fault = (struct handled_fault){ frame.fault, frame.has_address, frame.address,
						   u->start.slots[arch->pc_slot],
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
	if (dwfl_frame_reg(state, u->subject->arch->dwarf_sp, &sp) == 0) {
		/* A caller's frame lies above its callee's. One below, and outside code, is junk.
		 */
		if (!at_start && sp < u->sp && !subject_has_code_at(u->subject, pc))
			return DWARF_CB_ABORT;
		u->sp = sp;
	}
	if (!at_start && sp && follow_signal_frame(u, sp - u->subject->arch->word))
		return DWARF_CB_ABORT;
	/* A frame that was begun one byte into its call is shown with its return address. */
	const bool is_code = subject_has_code_at(u->subject, pc);
	return add_frame(u, pc + (at_start && !(u->next_flags & FRAME_EXACT))) && is_code
		       ? DWARF_CB_OK
		       : DWARF_CB_ABORT;
}

/* Whether the unwind tables keep a return address for this frame, as for all but the outermost. */
static bool has_caller(const struct unwinder *u, const struct unwound_frame *f)
{
	const uint64_t pc = f->pc - !(f->flags & FRAME_EXACT);
	Dwarf_Addr bias = 0;
	Dwarf_CFI *tables = dwfl_module_eh_cfi(dwfl_addrmodule(u->subject->dwfl, pc), &bias);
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
	const struct arch *arch = u->subject->arch;
	uint64_t *pc = &u->start.slots[arch->pc_slot], *sp = &u->start.slots[arch->sp_slot];
	uint64_t caller = 0;
	if (subject_has_code_at(u->subject, *pc))
		return true;
	if (!add_frame(u, *pc) || !reader_le(memory_of(u), *sp, arch->word, &caller) ||
	    !subject_has_code_at(u->subject, caller))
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
	     at - u->sp < SCAN_MAX && reader_le(memory_of(u), at, u->subject->arch->word, &word);
	     at += u->subject->arch->word)
		if (subject_has_code_at(u->subject, word) && follow_signal_frame(u, at)) {
			u->next_flags |= FRAME_AFTER_GAP;
			return;
		}
}

/* `u->start` has the thread's registers. */
static void unwind(struct unwinder *u)
{
	u->frames.len = 0;
	u->fault = (struct handled_fault){ 0 };

	u->next_flags = FRAME_EXACT;
	u->must_restart = true;
	for (int i = 0; i < RESTARTS_MAX && TAKE(u->must_restart); i++) {
		u->sp = u->start.slots[u->subject->arch->sp_slot];
		u->at_start = u->is_cut = true;
		u->read_failed = false;
		if (step_over_wild_pc(u))
			dwfl_getthreads(u->subject->dwfl, visit_thread, u);
		if (u->is_cut && !u->must_restart && u->frames.len < depth_max(u))
			scan_for_signal_frame(u);
	}
}

/* So many frames, which occur so many times in a row. */
struct cycle {
	size_t len, count;
};

/* The recursion that starts at frame `at`; all zeros if none does. */
static struct cycle find_cycle(const struct unwinder *u, size_t at)
{
	const struct unwound_frame *frames = u->frames.items + at;
	const size_t left = u->frames.len - at;

	for (size_t len = 1; len <= CYCLE_LEN_MAX; len++) {
		size_t same = 0;
		while (len + same < left && frames[same].pc == frames[len + same].pc)
			same++;
		if (same / len + 1 >= CYCLE_COUNT_MIN)
			return (struct cycle){ len, same / len + 1 };
	}
	return (struct cycle){ 0 };
}

static void format_frame(struct unwinder *u, const struct unwound_frame *f, struct cycle cycle,
			 struct buf *out)
{
	buf_add_le(out, f->pc, 8);
	buf_add_byte(out, f->flags);
	buf_add_le(out, cycle.len, 4);
	buf_add_le(out, cycle.count, 4);
	message_add_text(out, subject_name_at(u->subject, f->pc - !(f->flags & FRAME_EXACT)));
}

/* Adds the frames, with each recursion folded into one turn of it. Returns whether all fit. */
static bool format_frames(struct unwinder *u, struct buf *out)
{
	size_t at = 0;

	for (size_t count = 0; at < u->frames.len && count + CYCLE_LEN_MAX <= STACK_FRAMES_MAX;) {
		const struct cycle cycle = find_cycle(u, at);
		for (size_t i = 0; i < MAX(cycle.len, 1); i++, count++)
			format_frame(u, &u->frames.items[at + i],
				     i == 0 ? cycle : (struct cycle){ 0 }, out);
		at += MAX(cycle.len * cycle.count, 1);
	}
	return at == u->frames.len && !out->failed;
}

void unwinder_answer(struct unwinder *u, struct cursor question, struct buf *answer)
{
	const struct arch *arch = u->subject->arch;
	SCOPED(buf) frames = { 0 };

	u->source = (enum stack_source)cursor_le(&question, 1);
	for (size_t i = 0; i < arch->register_count; i++)
		u->start.slots[i] = cursor_le(&question, 8);
	u->top_address = u->start.slots[arch->sp_slot];
	u->top = question.rest;
	unwind(u);

	buf_add_byte(answer, !format_frames(u, &frames) || u->is_cut);
	buf_add_byte(answer, (uint8_t)u->fault.signal);
	buf_add_byte(answer, u->fault.has_address);
	buf_add_le(answer, u->fault.address, 8);
	buf_add_le(answer, u->fault.pc, 8);
	buf_add_le(answer, u->fault.sp, 8);
	buf_add(answer, buf_span(&frames));
	answer->failed = answer->failed || frames.failed;
}
