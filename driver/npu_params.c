// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The module parameters that apply to every device. Each back end defines its own. */

#include <linux/moduleparam.h>
#include <linux/printk.h>

#include "npu_backend.h"
#include "npu_params.h"

unsigned int npu_timeout_ms = NPU_DEFAULT_TIMEOUT_MS;
module_param_named(timeout_ms, npu_timeout_ms, uint, 0444);
MODULE_PARM_DESC(timeout_ms, "How long a job may make no progress (default: 10000)");

unsigned int npu_deadline_ms = NPU_DEFAULT_DEADLINE_MS;
module_param_named(deadline_ms, npu_deadline_ms, uint, 0444);
MODULE_PARM_DESC(deadline_ms, "How long a job may run, or wait for a syncobj (default: 600000)");

unsigned long npu_memory_mb;
module_param_named(memory_mb, npu_memory_mb, ulong, 0444);
MODULE_PARM_DESC(memory_mb, "MiB that one device's buffers may take (default: 3/4 of RAM)");

bool npu_faults = true;
module_param_named(faults, npu_faults, bool, 0644);
MODULE_PARM_DESC(faults, "Let programs stage faults (default: Y)");

int npu_params_check(void)
{
	if (!npu_timeout_ms || npu_deadline_ms < npu_timeout_ms) {
		pr_err("npu: timeout_ms must be from 1 to deadline_ms\n");
		return -EINVAL;
	}
	return 0;
}
