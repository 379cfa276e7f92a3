#include <cstdio>
#include <vector>

struct subscriber {
	virtual ~subscriber() = default;
	virtual void hear(int event)
	{
		printf("%d\n", event);
	}
};

__attribute__((noinline)) void notify_subscribers(const std::vector<subscriber *> &all)
{
	for (subscriber *each : all)
		each->hear(7);
}

int main()
{
	const std::vector<subscriber *> all = { new subscriber, new subscriber };

	delete all[1];
	notify_subscribers(all);
}
