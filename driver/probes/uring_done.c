// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Has io_uring_cmd_done() lost its second result? */

#include <linux/io_uring/cmd.h>

void probe(struct io_uring_cmd *ucmd);
void probe(struct io_uring_cmd *ucmd)
{
	io_uring_cmd_done(ucmd, 0, 0);
}
