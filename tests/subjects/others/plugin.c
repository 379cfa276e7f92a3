/* A library for the subject to load, and to be found in its stack. */
#ifndef PLUGIN_VERSION
#define PLUGIN_VERSION 1
#endif

void plugin_call(void (*function)(void));

static volatile int calls;

__attribute__((noinline)) static void plugin_inner(void (*function)(void))
{
	function();
	calls += PLUGIN_VERSION;
}

void plugin_call(void (*function)(void))
{
	plugin_inner(function);
	calls++;
}
