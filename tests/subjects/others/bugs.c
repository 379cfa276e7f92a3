/*
 * Usage: bugs NAME
 * Dies of the bug with that name; with no name, lists them. Each is another bug to a person, except
 * that names which differ only after a colon are one bug. The compiler is free to inline any
 * function. With -DREVISED it is a later version, with more code and the same bugs.
 */
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// NOLINTBEGIN(misc-no-recursion,clang-analyzer-*,bugprone-signal-handler,cert-sig30-c): they are
// bugs
struct order {
	struct order *next;
	const char *name;
	int price, count;
};

static struct order *volatile no_order;
static volatile struct order unnamed_order;
static void (*volatile no_handler)(void);
static volatile int zero, sink;

#ifdef REVISED
__attribute__((used)) static void report_totals(const struct order *o)
{
	for (; o; o = o->next)
		printf("%s: %d at %d\n", o->name, o->count, o->price);
}
#endif

/* Helpers that several bugs share. */

static int price_of(const struct order *o)
{
	return o->price;
}

static void die(const char *why)
{
	fputs(why, stderr);
	abort();
}

static void check(int holds, const char *what)
{
	if (!holds)
		die(what);
}

static void *in_thread(void *bug)
{
	((void (*)(void))bug)();
	sink++;
	return NULL;
}

static void start_thread(void (*bug)(void))
{
	pthread_t thread;

	pthread_create(&thread, NULL, in_thread, (void *)bug);
	pthread_join(thread, NULL);
}

static void read_count(void)
{
	sink = no_order->count;
}
static void write_count(void)
{
	no_order->count = sink;
}
static void bill(void)
{
	sink = price_of(no_order) + 1;
}
static void refund(void)
{
	sink = price_of(no_order) - 7;
}
static void handler1(void)
{
	sink += no_order->count * 3;
}
static void handler2(void)
{
	sink -= no_order->count * 5;
}
static void measure_name(void)
{
	sink = (int)strlen(unnamed_order.name + zero);
}
static void compare_name(void)
{
	sink = strcmp(unnamed_order.name + zero, "tea" + zero);
}
static void copy_name(void)
{
	static unsigned char name[64];
	memcpy(name, unnamed_order.name + zero, (size_t)zero + 48);
	sink = name[zero];
}
static void clear_order(void)
{
	memset(no_order, sink, (size_t)zero + 4096);
	sink++;
}
static void average(void)
{
	sink = (sink + 9) / zero;
}
static void pick_shard(void)
{
	sink = (sink + 5) % zero;
}
static void notify(void)
{
	no_handler();
	sink++;
}
static void close_session(void)
{
	no_handler();
	sink--;
}
static void assert_stock(void)
{
	assert(zero > 0);
}
static void assert_balance(void)
{
	assert(zero < 0);
}
static void load_config(void)
{
	die("no config\n");
}
static void bind_port(void)
{
	die("the port is taken\n");
}
static void check_header(void)
{
	check(zero, "bad header\n");
	sink++;
}
static void check_trailer(void)
{
	check(zero, "bad trailer\n");
	sink--;
}
static void unreachable_state(void)
{
	if (!zero)
		__builtin_trap();
}
static void edit_constant(void)
{
	*(volatile char *)("constant" + zero) = 'C';
}

static void read_past_file(void)
{
	const volatile unsigned char *page =
		mmap(NULL, 4096, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0);

	sink = *page;
}

static void use_unmapped(void)
{
	volatile int *page = mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	munmap((void *)page, 4096);
	*page = 1;
}

static void free_twice(void)
{
	char *volatile block = malloc(64), *volatile other = malloc(64);

	free(block);
	free(block);
	sink = other != NULL;
}

static int by_price(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b + no_order->price;
}

static void sort_orders(void)
{
	int prices[] = { sink, 2 };

	qsort(prices, 2, sizeof *prices, by_price);
	sink = prices[0];
}

static void descend(void)
{
	if (!zero)
		descend();
	sink++;
}
static void parse_value(void);
static void parse_list(void)
{
	if (!zero)
		parse_value();
	sink++;
}
static void parse_value(void)
{
	if (!zero)
		parse_list();
	sink--;
}

static void flush_queue(void)
{
	sink = no_order->next->count;
}
static void drain(void)
{
	flush_queue();
	sink++;
}
static void drain_at_exit(void)
{
	drain();
	sink += 2;
}
static void drain_on_timer(void)
{
	drain();
	sink += 3;
}
static void drain_in_thread(void)
{
	start_thread(drain);
}

static void on_fault(int number)
{
	sink = number;
	abort();
}
static void parse_price(void)
{
	sink = no_order->price * 100;
}
static void import_prices(void)
{
	parse_price();
	sink++;
}
static void import_with_handler(void)
{
	signal(SIGSEGV, on_fault);
	import_prices();
	sink++;
}

/* Two bugs in one function. */
static void settle(int is_refund)
{
	if (is_refund)
		sink = no_order->price;
	else
		no_order->count = 4;
}

static void settle_all(int is_refund)
{
	settle(is_refund);
	sink++;
}
static void settle_refund(void)
{
	settle_all(!zero);
	sink++;
}
static void settle_sale(void)
{
	settle_all(zero);
	sink--;
}

/* Two bugs beneath a helper's helper. */
static int total_of(const struct order *o)
{
	return price_of(o) * 2 + sink;
}
static void quote(void)
{
	sink = total_of(no_order) + 1;
}
static void invoice(void)
{
	sink = total_of(no_order) - 1;
}

/* One bug with two callers. */
static int discount(void)
{
	return 100 / zero;
}
static void sell_online(void)
{
	sink = discount() + 1;
}
static void sell_in_store(void)
{
	sink = discount() + 2;
}
// NOLINTEND(misc-no-recursion,clang-analyzer-*,bugprone-signal-handler,cert-sig30-c)

#define BUG(name)           \
	{                   \
#name, name \
	}

static const struct {
	const char *name;
	void (*volatile run)(void);
} bugs[] = {
	BUG(read_count),
	BUG(write_count),
	BUG(bill),
	BUG(refund),
	BUG(handler1),
	BUG(handler2),
	BUG(measure_name),
	BUG(compare_name),
	BUG(copy_name),
	BUG(clear_order),
	BUG(average),
	BUG(pick_shard),
	BUG(notify),
	BUG(close_session),
	BUG(assert_stock),
	BUG(assert_balance),
	BUG(load_config),
	BUG(bind_port),
	BUG(check_header),
	BUG(check_trailer),
	BUG(unreachable_state),
	BUG(edit_constant),
	BUG(read_past_file),
	BUG(use_unmapped),
	BUG(free_twice),
	BUG(sort_orders),
	BUG(descend),
	{ "parse:list", parse_list },
	{ "parse:value", parse_value },
	{ "drain:exit", drain_at_exit },
	{ "drain:timer", drain_on_timer },
	{ "drain:thread", drain_in_thread },
	{ "import:plain", import_prices },
	{ "import:handled", import_with_handler },
	BUG(settle_refund),
	BUG(settle_sale),
	BUG(quote),
	BUG(invoice),
	{ "discount:online", sell_online },
	{ "discount:store", sell_in_store },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; i < sizeof bugs / sizeof *bugs; i++)
		if (argc < 2)
			puts(bugs[i].name);
		else if (strcmp(argv[1], bugs[i].name) == 0)
			bugs[i].run();
	return sink;
}
