#include "analysis/sandboxed/hotspot/hotspot.h"

#include "analysis/sandboxed/hotspot/counters.h"
#include "analysis/sandboxed/hotspot/frames.h"
#include "analysis/sandboxed/hotspot/heap.h"
#include "base/sys/io.h"

/* It points into itself, so it must not be moved. */
struct hotspot {
	struct jvm_layout layout;
	struct jvm_methods methods;
	struct jvm_code code;
	struct jvm_heap heap;
	struct jvm_threads threads;
	struct jvm_walk walk;
};

static void hotspot_close(void *state)
{
	struct hotspot *vm = state;

	jvm_threads_release(&vm->threads);
	jvm_heap_release(&vm->heap);
	jvm_code_release(&vm->code);
	jvm_methods_release(&vm->methods);
	free(vm);
}

/* libjvm is in JDK/lib/server, and the JDK's other libraries are in JDK/lib. */
static void mark_modules(struct subject *s, const struct subject_module *libjvm)
{
	struct span libraries = span_of(libjvm->path);

	span_cut_last(&libraries, '/');
	span_cut_last(&libraries, '/');
	VEC_EACH(m, &s->modules) {
		struct span folder = span_of(m->path);
		const struct span name = span_cut_last(&folder, '/');
		m->is_standard = m->is_standard || m == libjvm || span_equal(folder, libraries) ||
				 span_is(name, "java");
	}
}

static bool hotspot_open(struct subject *s, struct runtime_identity *identity, void **state)
{
	struct subject_module *libjvm = subject_module_named(s, "libjvm.so");
	struct jvm_layout layout;

	if (!libjvm || module_symbol_address(libjvm, "gHotSpotVMStructs") == 0)
		return false;
	struct hotspot *vm =
		jvm_layout_read(s, libjvm, identity, &layout) ? calloc(1, sizeof *vm) : NULL;
	if (!vm)
		return true;
	vm->layout = layout;
	vm->methods.layout = &vm->layout;
	if (!jvm_code_open(&vm->code, &vm->methods)) {
		subject_gap(s,
			    "the stacks are native only: HotSpot's code cache could not be read");
		hotspot_close(vm);
		return true;
	}
	mark_modules(s, libjvm);
	jvm_heap_open(&vm->heap, &vm->layout);
	jvm_threads_read(&vm->threads, &vm->heap);
	identity->heap = jvm_read_counters(&vm->layout);
	*state = vm;
	return true;
}

static void hotspot_begin(void *state, const struct walk *w)
{
	struct hotspot *vm = state;
	const struct jvm_thread *thread = jvm_thread_of_tid(&vm->threads, w->tid);

	vm->walk = (struct jvm_walk){ &vm->code,
				      thread ? thread->address + vm->layout.at[JVM_THREAD_ANCHOR]
					     : 0 };
}

static enum step_result hotspot_step(void *state, struct walk *w)
{
	return jvm_step(&((struct hotspot *)state)->walk, w);
}

static bool hotspot_resume(void *state, struct walk *w)
{
	return jvm_resume(&((struct hotspot *)state)->walk, w);
}

static void hotspot_finish(void *state, struct walk *w)
{
	struct hotspot *vm = state;
	const struct jvm_thread *thread = jvm_thread_of_tid(&vm->threads, w->tid);

	if (thread && w->thread)
		jvm_describe_thread(&vm->threads, thread, w);
}

static void count_heap(void *state, struct census *c)
{
	jvm_count_heap(&((struct hotspot *)state)->threads, c);
}

const struct runtime_reader hotspot_reader = {
	.language = LANGUAGE_JAVA,
	.name = "HotSpot",
	.open = hotspot_open,
	.close = hotspot_close,
	.begin = hotspot_begin,
	.step = hotspot_step,
	.resume = hotspot_resume,
	.finish = hotspot_finish,
	.count_heap = count_heap,
};
