// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "engine/core/describe.h"

#define NPU_COMMAND struct npu_cmd_timestamp
static const struct npu_field fields[] = {
	NPU_OUTPUT(dst, NPU_ANY_TYPE),
};

static int timestamp_check(struct npu_check *check, const void *command)
{
	const struct npu_cmd_timestamp *cmd = command;

	if (cmd->dst.dtype != NPU_DTYPE_U64 || npu_operand_elements(&cmd->dst) != 1)
		return npu_refuse(check, -EINVAL, &cmd->dst,
				  "dst must be one u64 (it is {dst}, {dst.type})");
	return 0;
}

static void timestamp_plan(struct npu_plan *plan)
{
	plan->nr_phases = 1;
}

static u64 timestamp_count_tasks(const struct npu_plan *plan, u64 phase)
{
	return 1;
}

static void timestamp_task(struct npu_worker *worker)
{
	const struct npu_cmd_timestamp *cmd = worker->plan->command;
	u64 *dst = (u64 *)((u8 *)worker->plan->slots[cmd->dst.slot] + cmd->dst.offset);

	*dst = worker->claimed_ns;
}

const struct npu_op npu_timestamp_op = {
	NPU_DESCRIPTION("timestamp", 1, fields),
	.check = timestamp_check,
	.plan = timestamp_plan,
	.count_tasks = timestamp_count_tasks,
	.run = NPU_PLAIN_TASK(timestamp_task),
};
