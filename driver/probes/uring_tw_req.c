// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Does task work get the request instead of the command? */

#include <linux/io_uring/cmd.h>

struct io_uring_cmd *probe(struct io_tw_req req);
struct io_uring_cmd *probe(struct io_tw_req req)
{
	return io_uring_cmd_from_tw(req);
}
