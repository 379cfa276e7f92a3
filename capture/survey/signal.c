#include "capture/survey/signal.h"

#include <signal.h>

#include "base/sys/names.h"

#define NEAR_NULL (64 * KIB)
#define BESIDE (1 * MIB)
#define NEAR_SP (64 * KIB)

struct fault fault_of_signal(int number, struct arena *arena)
{
	const char *name = signal_name((uint64_t)number);

	return (struct fault){ number_of((uint64_t)number),
			       name ? name : arena_printf(arena, "SIG%d", number) };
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
		CODE(0, SI_USER),
		CODE(0, SI_KERNEL),
		CODE(0, SI_QUEUE),
		CODE(0, SI_TIMER),
		CODE(0, SI_TKILL),
		CODE(SIGSEGV, SEGV_MAPERR),
		CODE(SIGSEGV, SEGV_ACCERR),
		CODE(SIGSEGV, SEGV_PKUERR),
		CODE(SIGBUS, BUS_ADRALN),
		CODE(SIGBUS, BUS_ADRERR),
		CODE(SIGBUS, BUS_MCEERR_AR),
		CODE(SIGFPE, FPE_INTDIV),
		CODE(SIGFPE, FPE_INTOVF),
		CODE(SIGFPE, FPE_FLTDIV),
		CODE(SIGILL, ILL_ILLOPC),
		CODE(SIGILL, ILL_ILLOPN),
		CODE(SIGTRAP, TRAP_BRKPT),
		{ SIGSYS, 1, "SYS_SECCOMP" },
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

/* A guard region, which glibc 2.42 puts below a thread's stack, is part of the stack's mapping. */
static bool is_in_guard_region(const struct fault *fault, uint64_t address,
			       struct fault_place place)
{
	const struct mapping *in = mappings_find(place.mappings, address);

	return fault->number.value == SIGSEGV && address != place.pc && in && in->inode == 0 &&
	       in->access & PF_W && !(in->flags & MAPPING_KEYED) &&
	       distance(address, place.sp) < NEAR_SP &&
	       (address < place.sp + RED_ZONE ||
		round_down(address, PAGE_BYTES) == round_down(place.sp, PAGE_BYTES));
}

static enum address_kind kind_of_address(uint64_t address, struct fault_place place)
{
	const struct mappings *all = place.mappings;
	const struct mapping *below = VEC_FLOOR(all, start, add_capped(address, BESIDE));
	const bool is_beside = below && address < add_capped(below->end, BESIDE);

	/* An address above a valid stack pointer overran the top of the stack, which is no
	 * overflow. */
	if (is_beside && distance(address, place.sp) < NEAR_SP && !is_usable(all, address) &&
	    (address < place.sp || !is_usable(all, place.sp)))
		return ADDRESS_STACK_GUARD;
	if (address < NEAR_NULL)
		return ADDRESS_NULL;
	if (!is_beside)
		return ADDRESS_WILD;
	return mappings_find(all, address) ? ADDRESS_MAPPED : ADDRESS_UNMAPPED;
}

void fault_describe_address(struct fault *fault, uint64_t address, struct fault_place place,
			    struct arena *arena)
{
	const struct mapping *in = mappings_find(place.mappings, address);

	fault->address_kind = is_in_guard_region(fault, address, place)
				      ? ADDRESS_STACK_GUARD
				      : kind_of_address(address, place);
	/* An address that is far from every mapping is most likely the process's data. */
	if (fault->address_kind != ADDRESS_WILD)
		fault->address = address_of(address);
	fault->address_is_pc = address == place.pc;
	if (!in)
		return;
	fault->mapping.path = *in->path ? arena_string(arena, span_of(in->path)) : "[anonymous]";
	fault->mapping.access =
		arena_printf(arena, "%c%c%c", in->access & PF_R ? 'r' : '-',
			     in->access & PF_W ? 'w' : '-', in->access & PF_X ? 'x' : '-');
}

void signal_describe(struct signal_info *signal, const struct core_signal *s,
		     struct fault_place place, struct arena *arena)
{
	signal->fatal = fault_of_signal(s->number, arena);
	if (!s->has_code)
		return;
	signal->code = (struct integer){ true, s->code };
	signal->code_name = code_name(s->number, s->code);
	if (s->code == SI_USER || s->code == SI_QUEUE || s->code == SI_TKILL) {
		signal->sender_pid = number_of((uint32_t)s->sender);
		signal->sender_uid = number_of(s->sender_uid);
	} else if (s->code > 0 && s->code != SI_KERNEL && s->number != SIGSYS) {
		fault_describe_address(&signal->fatal, s->address, place, arena);
	}
}
