#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Run memory.c on a node that is small enough to fill quickly.

exec npu-vm --root --timeout 600 --module-param memory_mb=16 -- \
	"$NPU_BUILDDIR/selftests/lib/memory"
