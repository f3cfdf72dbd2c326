// SPDX-License-Identifier: MIT
/* The caller's terminal, which is raw while the guest's terminal does the editing. */
#include <termios.h>
#include <unistd.h>

#include "vm.h"

static struct termios saved;
static bool changed;

bool npu_terminal_usable(void)
{
	pid_t foreground = tcgetpgrp(STDIN_FILENO);

	/* A terminal that does not control us has no foreground to be outside of. */
	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) &&
	       (foreground < 0 || foreground == getpgrp());
}

void npu_terminal_make_raw(void)
{
	struct termios raw;

	if (changed || tcgetattr(STDIN_FILENO, &saved))
		return;
	changed = true;
	raw = saved;
	cfmakeraw(&raw);
	tcsetattr(STDIN_FILENO, TCSANOW, &raw);
}

/* Safe in a signal handler. */
void npu_terminal_restore(void)
{
	if (changed)
		tcsetattr(STDIN_FILENO, TCSANOW, &saved);
	changed = false;
}
