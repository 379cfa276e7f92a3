/*
 * On arm64 a call's result takes the place of its first argument, and the kernel shows a tracer
 * neither that argument nor that the thread is in a call. So no call can be read, and none is
 * repeated or completed.
 */
#include <elf.h>

#include "capture/trace/call.h"
#include "capture/trace/register_set.h"

bool call_read(pid_t tid, struct returning_call *out)
{
	(void)tid;
	(void)out;
	return false;
}

void call_set_registers(const struct returning_call *c, struct registers *registers)
{
	(void)c;
	(void)registers;
}

bool call_write(pid_t tid, const struct returning_call *c)
{
	(void)tid;
	(void)c;
	return false;
}

uint64_t thread_control_block(pid_t tid)
{
	SCOPED(buf) set = { 0 };

	return register_set_read(tid, NT_ARM_TLS, sizeof(uint64_t), &set)
		       ? span_le(buf_span(&set), 0, sizeof(uint64_t))
		       : 0;
}

struct remainder_code remainder_code(void)
{
	return (struct remainder_code){ 0 };
}
