/* The C half of callback.go. */
#include <fcntl.h>
#include <stddef.h>
#include <unistd.h>

void callBack(void);
void outer(void);
void inner(int faults);

static int *volatile nowhere;

void outer(void)
{
	callBack();
	_exit(1);
}

void inner(int faults)
{
	if (faults)
		*nowhere = 1;
	close(creat("ready", 0600));
	for (;;)
		pause();
}
