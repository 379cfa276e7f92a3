#include "capture/trace/filter.h"

#include <linux/filter.h>
#include <sys/ptrace.h>

#include "capture/process.h"

struct machine {
	uint32_t a, x, scratch[BPF_MEMWORDS];
};

static bool holds(unsigned test, uint32_t a, uint32_t operand)
{
	return test == BPF_JEQ	 ? a == operand
	       : test == BPF_JGT ? a > operand
	       : test == BPF_JGE ? a >= operand
				 : (a & operand) != 0;
}

/* Runs an instruction other than a jump or return. False for those that real filters never use. */
static bool step(struct machine *m, unsigned code, uint32_t k, const struct seccomp_data *call)
{
	switch (code) {
	case BPF_LD | BPF_W | BPF_ABS:
		m->a = (uint32_t)span_le(SPAN(call, sizeof *call), k, 4);
		return true;
	case BPF_LD | BPF_IMM:
		m->a = k;
		return true;
	case BPF_LD | BPF_MEM:
		m->a = m->scratch[k % BPF_MEMWORDS];
		return true;
	case BPF_ST:
		m->scratch[k % BPF_MEMWORDS] = m->a;
		return true;
	case BPF_MISC | BPF_TAX:
		m->x = m->a;
		return true;
	case BPF_ALU | BPF_AND:
		m->a &= k;
		return true;
	default:
		return false;
	}
}

bool filter_allows(struct span program, const struct seccomp_data *call)
{
	struct machine m = { 0 };
	for (struct cursor c = cursor_at(program, 0);;) {
		const unsigned code = (unsigned)cursor_le(&c, 2);
		const uint64_t if_true = cursor_le(&c, 1);
		const uint64_t if_false = cursor_le(&c, 1);
		const uint32_t k = cursor_le32(&c);
		if (c.overrun)
			return false;
		if (BPF_CLASS(code) == BPF_RET) {
			const uint32_t action =
				(BPF_RVAL(code) == BPF_A ? m.a : k) & SECCOMP_RET_ACTION_FULL;
			return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
		}
		if (BPF_CLASS(code) == BPF_JMP) {
			const bool taken =
				holds(BPF_OP(code), m.a, BPF_SRC(code) == BPF_X ? m.x : k);
			cursor_take(&c, (BPF_OP(code) == BPF_JA ? k
					 : taken		? if_true
								: if_false) *
						sizeof(struct sock_filter));
		} else if (!step(&m, code, k, call)) {
			return false;
		}
	}
}

bool filters_allow(pid_t tid, const struct seccomp_data *call)
{
	SCOPED(buf) text = { 0 };
	if (!io_read_file(AT_FDCWD, path_format("/proc/%d/status", tid).text, STATUS_MAX, &text,
			  ERR_IGNORED))
		return false;
	const uint64_t mode = status_first(buf_span(&text), "Seccomp:");
	if (mode != SECCOMP_MODE_FILTER)
		return mode == SECCOMP_MODE_DISABLED;
	for (uint64_t index = 0;; index++) {
		struct sock_filter program[BPF_MAXINSNS] = { 0 };
		const long count =
			ptrace(PTRACE_SECCOMP_GET_FILTER, tid, pointer_of(index), program);
		if (count < 0)
			return errno == ENOENT && index > 0;
		if (!filter_allows(SPAN(program, (size_t)count * sizeof *program), call))
			return false;
	}
}

bool calls_are_dispatched(pid_t tid)
{
	enum { GET_DISPATCH_CONFIG = 0x4211 };
	struct {
		uint64_t mode, selector, offset, len;
	} config = { 0 };

	return ptrace((enum __ptrace_request)GET_DISPATCH_CONFIG, tid, pointer_of(sizeof config),
		      &config) == 0 &&
	       config.mode != 0;
}
