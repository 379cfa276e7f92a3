#include "analysis/examiner/process.h"

void examined_process_release(struct examined_process *p)
{
	VEC_RELEASE(&p->modules);
	VEC_RELEASE(&p->code);
}

const struct examined_module *examined_module_at(const struct examined_process *p, uint64_t address)
{
	const struct examined_module *innermost = NULL;

	VEC_EACH(m, &p->modules)
		if (address >= m->start && address < m->end)
			innermost = m;
	return innermost;
}

bool examined_code_at(const struct examined_process *p, uint64_t address)
{
	const struct address_range *range = VEC_FLOOR(&p->code, start, address);

	return range && address < range->end;
}

bool examiner_load_process(struct examiner *x, const struct examined_process *p,
			   struct budget *budget, struct err *e)
{
	SCOPED(buf) body = { 0 };
	SCOPED(buf) answer = { 0 };

	buf_add_le(&body, p->arch->machine, 2);
	buf_add_le(&body, p->arch->word, 1);
	buf_add_le(&body, p->expanded_max, 8);
	buf_add_le(&body, p->modules.len, 4);
	VEC_EACH(m, &p->modules) {
		buf_add_le(&body, m->start, 8);
		buf_add_le(&body, m->end, 8);
		buf_add_byte(&body, m->is_in_memory);
		buf_add_byte(&body, m->is_program);
		message_add_text(&body, span_of(m->path));
	}
	VEC_EACH(range, &p->code) {
		buf_add_le(&body, range->start, 8);
		buf_add_le(&body, range->end, 8);
	}
	const struct question q = { ASK_LOAD_PROCESS, .body = buf_span(&body) };
	budget->files = p->files;
	x->has_process = buf_check(&body, e) && examiner_ask(x, &q, budget, &answer, e);
	return x->has_process;
}
