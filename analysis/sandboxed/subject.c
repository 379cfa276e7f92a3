#include "analysis/sandboxed/subject.h"

#include <stdarg.h>
#include <stdio.h>

#include "analysis/sandboxed/protocol.h"
#include "base/sys/io.h"

void subject_release(struct subject *s)
{
	VEC_EACH(m, &s->modules)
		subject_module_release(m);
	VEC_RELEASE(&s->modules);
	VEC_RELEASE(&s->threads);
	places_release(&s->places);
	arena_release(&s->paths);
	buf_release(&s->gaps);
	VEC_RELEASE(&s->code);
	pages_release(&s->pages);
	ARRAY_EACH(cached, s->names) {
		buf_release(&cached->name);
		cached->address = 0;
	}
}

bool subject_load(struct subject *s, struct cursor question)
{
	const uint64_t machine = cursor_le(&question, 2);

	subject_release(s);
	s->arch = arch_find(machine, cursor_le(&question, 1));
	s->pages.tag_bits = s->arch ? s->arch->tag_bits : 0;
	const uint64_t expanded_max = cursor_le(&question, 8);
	for (uint32_t n = 0, count = cursor_le32(&question); n < count && !question.overrun; n++) {
		struct subject_module m = { &s->pages, n, cursor_le(&question, 8),
					    .expanded_max = expanded_max };
		m.end = cursor_le(&question, 8);
		m.is_in_memory = cursor_le(&question, 1);
		m.is_program = cursor_le(&question, 1);
		m.path = arena_string(&s->paths, message_take_text(&question));
		if (!m.path || !VEC_PUSH(&s->modules, ERR_IGNORED, m))
			return false;
	}
	while (question.rest.len > 0 && !question.overrun) {
		struct code_range range = { .start = cursor_le(&question, 8) };
		range.end = cursor_le(&question, 8);
		if (!VEC_PUSH(&s->code, ERR_IGNORED, range))
			return false;
	}
	return s->arch && !question.overrun;
}

static int by_tid(const void *a, const void *b)
{
	return compare_u64(((const struct subject_thread *)a)->tid,
			   ((const struct subject_thread *)b)->tid);
}

bool subject_load_threads(struct subject *s, struct cursor question)
{
	VEC_RELEASE(&s->threads);
	while (question.rest.len > 0 && !question.overrun) {
		struct subject_thread thread = { .tid = cursor_le32(&question) };
		for (size_t i = 0; i < REGISTERS_MAX; i++)
			thread.registers.slots[i] = cursor_le(&question, 8);
		if (!VEC_PUSH(&s->threads, ERR_IGNORED, thread))
			return false;
	}
	VEC_SORT(&s->threads, by_tid);
	return !question.overrun;
}

void subject_gap(struct subject *s, const char *why, ...)
{
	char text[256];
	va_list args;

	va_start(args, why);
	vsnprintf(text, sizeof text, why, args);
	va_end(args);
	if (s->gaps.len < 2 * KIB && !span_has(buf_span(&s->gaps), text))
		buf_printf(&s->gaps, "%s\n", text);
}

const struct subject_thread *subject_thread(const struct subject *s, uint64_t tid)
{
	const struct subject_thread *thread = VEC_FLOOR(&s->threads, tid, tid);

	return thread && thread->tid == tid ? thread : NULL;
}

struct subject_module *subject_program(const struct subject *s)
{
	VEC_EACH(m, &s->modules)
		if (m->is_program)
			return m;
	return NULL;
}

struct subject_module *subject_module_named(const struct subject *s, const char *prefix)
{
	VEC_EACH(m, &s->modules)
		if (span_starts(span_of(path_name(m->path)), prefix))
			return m;
	return NULL;
}

bool subject_has_code_at(const struct subject *s, uint64_t address)
{
	const struct code_range *range = VEC_FLOOR(&s->code, start, address);

	return range && address < range->end;
}

/* A module that lies in a hole of another comes after that one. */
struct subject_module *subject_module_at(const struct subject *s, uint64_t address)
{
	for (size_t n = s->modules.len; n > 0; n--)
		if (address >= s->modules.items[n - 1].start &&
		    address < s->modules.items[n - 1].end)
			return &s->modules.items[n - 1];
	return NULL;
}

struct code subject_code_at(const struct subject *s, uint64_t address)
{
	struct subject_module *m = subject_module_at(s, address);
	struct code code = { .address = address, .word = s->arch->word, s->arch->machine };

	if (m && module_binary(m))
		code.bytes = elf_bytes_at(module_binary(m), address - module_bias(m), PF_X);
	return code;
}

bool subject_returns_from_signal(const struct subject *s, uint64_t address)
{
	/* "mov x8, SYS_rt_sigreturn; svc 0" */
	return span_le(subject_code_at(s, address).bytes, 0, 8) == UINT64_C(0xd4000001d2801168);
}

const struct cached_name *subject_function_at(struct subject *s, uint64_t address)
{
	struct cached_name *cached = &s->names[address % NAMES_CACHED];

	if (cached->address == address)
		return cached;
	struct subject_module *m = subject_module_at(s, address);
	const struct symbol symbol = m ? module_symbol_at(m, address) : (struct symbol){ 0 };
	cached->address = address;
	cached->function_start = symbol.start;
	buf_truncate(&cached->name, 0);
	if (symbol.name)
		symbol_add_name(&cached->name, symbol.name);
	return cached;
}
