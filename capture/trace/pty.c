#include "capture/trace/pty.h"

#include <sys/ioctl.h>
#include <termios.h>

#include "base/sys/io.h"

void pty_copy_size(const struct pty *p)
{
	struct winsize size;

	if (p->master > 0 && ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0)
		ioctl(p->master, TIOCSWINSZ, &size);
}

/* The real terminal processes the output. With EXTPROC, the master hears of each change of modes.
 */
bool pty_open(struct pty *p, int ends[2])
{
	SCOPED_FD int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
	struct termios modes;

	if (master < 0 || unlockpt(master) != 0 || tcgetattr(STDERR_FILENO, &modes) != 0)
		return false;
	SCOPED_FD int slave = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
	modes.c_oflag &= ~(tcflag_t)OPOST;
	modes.c_lflag |= EXTPROC;
	if (slave < 0 || tcsetattr(slave, TCSANOW, &modes) != 0 ||
	    ioctl(master, TIOCPKT, &(int){ 1 }) != 0)
		return false;
	p->master = master;
	pty_copy_size(p);
	ends[0] = TAKE(master);
	ends[1] = TAKE(slave);
	return true;
}

bool pty_is_in_foreground(void)
{
	return tcgetpgrp(STDERR_FILENO) == getpgrp();
}

static void copy_modes(struct pty *p)
{
	struct termios wanted, real;

	if (tcgetattr(p->master, &wanted) != 0 || tcgetattr(STDERR_FILENO, &real) != 0)
		return;
	p->is_raw = !(wanted.c_lflag & ICANON);
	wanted.c_oflag = real.c_oflag;
	wanted.c_cflag = real.c_cflag;
	wanted.c_lflag &= ~(tcflag_t)EXTPROC;
	if (pty_is_in_foreground())
		tcsetattr(STDERR_FILENO, TCSANOW, &wanted);
}

struct span pty_take_packet(struct pty *p, struct span packet)
{
	if (span_le(packet, 0, 1) & TIOCPKT_IOCTL)
		copy_modes(p);
	return span_from(packet, 1);
}

void pty_pass_keys(const struct pty *p)
{
	uint8_t keys[256];
	int waiting = 0;

	/* Another reader may have been first, and we must not block. */
	if (ioctl(STDERR_FILENO, FIONREAD, &waiting) != 0 || waiting <= 0)
		return;
	const ssize_t got = read(STDERR_FILENO, keys, sizeof keys);
	if (got > 0)
		ignore_result(write(p->master, keys, (size_t)got) == got);
}
