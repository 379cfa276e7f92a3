#include "capture/survey/signal.h"

#include <signal.h>

#define NEAR_NULL (64 * KIB)
#define BESIDE (1 * MIB)
#define NEAR_SP (64 * KIB)

void signal_describe_number(json_t *signal, int number)
{
	const char *name = sigabbrev_np(number);
	json_put_count(signal, "number", (uint64_t)number);
	json_put(signal, "name",
		 name ? json_sprintf("SIG%s", name) : json_sprintf("SIG%d", number));
}

static const char *code_name(int number, int code)
{
#define CODE(signal, code)          \
	{                           \
		signal, code, #code \
	}
	static const struct {
		int number, code;
		const char *name;
	} codes[] = {
		CODE(0, SI_USER),	    CODE(0, SI_KERNEL),		 CODE(0, SI_QUEUE),
		CODE(0, SI_TIMER),	    CODE(0, SI_TKILL),		 CODE(SIGSEGV, SEGV_MAPERR),
		CODE(SIGSEGV, SEGV_ACCERR), CODE(SIGSEGV, SEGV_PKUERR),	 CODE(SIGBUS, BUS_ADRALN),
		CODE(SIGBUS, BUS_ADRERR),   CODE(SIGBUS, BUS_MCEERR_AR), CODE(SIGFPE, FPE_INTDIV),
		CODE(SIGFPE, FPE_INTOVF),   CODE(SIGFPE, FPE_FLTDIV),	 CODE(SIGILL, ILL_ILLOPC),
		CODE(SIGILL, ILL_ILLOPN),   CODE(SIGTRAP, TRAP_BRKPT),
	};
#undef CODE
	ARRAY_EACH(known, codes)
		if (known->code == code && (known->number == 0 || known->number == number))
			return known->name;
	return NULL;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b);
}

static bool is_usable(const struct mappings *all, uint64_t address)
{
	const struct mapping *in = mappings_find(all, address);
	return in && in->access != 0;
}

/* An address far from every mapping is most likely the process's data, so only that is said. */
static void describe_address(json_t *signal, uint64_t address, struct fault_place place)
{
	const struct mappings *all = place.mappings;
	const struct mapping *below = VEC_FLOOR(all, start, add_capped(address, BESIDE));
	const struct mapping *in = mappings_find(all, address);
	const bool is_beside = below && address < add_capped(below->end, BESIDE);
	const char *kind = address < NEAR_NULL ? "null"
			   : !is_beside	       ? "wild"
			   : in		       ? "mapped"
					       : "unmapped";
	/* Above a stack pointer that is itself in order, it is an overrun of the stack's top. */
	if (is_beside && distance(address, place.sp) < NEAR_SP && !is_usable(all, address) &&
	    (address < place.sp || !is_usable(all, place.sp)))
		kind = "stack-guard";
	json_put_text(signal, "address_kind", kind);
	if (address < NEAR_NULL || is_beside)
		json_put(signal, "address", json_address(address));
	if (address == place.pc)
		json_put_bool(signal, "address_is_pc", true);
	if (!in)
		return;
	json_put_text(json_child(signal, "mapping"), "path", *in->path ? in->path : "[anonymous]");
	json_put(json_child(signal, "mapping"), "access",
		 json_sprintf("%c%c%c", in->access & PF_R ? 'r' : '-',
			      in->access & PF_W ? 'w' : '-', in->access & PF_X ? 'x' : '-'));
}

void signal_describe(json_t *signal, const struct core_signal *s, struct fault_place place)
{
	signal_describe_number(signal, s->number);
	if (!s->has_code)
		return;
	json_put(signal, "code", json_integer(s->code));
	json_put_text(signal, "code_name", code_name(s->number, s->code));
	if (s->code == SI_USER || s->code == SI_QUEUE || s->code == SI_TKILL) {
		json_put_count(signal, "sender_pid", (uint32_t)s->sender);
		json_put_count(signal, "sender_uid", s->sender_uid);
	} else if (s->code > 0 && s->code != SI_KERNEL && s->number != SIGSYS) {
		describe_address(signal, s->address, place);
	}
}

void signal_describe_handled(json_t *signal, int number, const uint64_t *address,
			     struct fault_place place)
{
	signal_describe_number(signal, number);
	if (address)
		describe_address(signal, *address, place);
}
