# SPDX-License-Identifier: GPL-2.0 OR MIT
include selftests/ops/matmul.inc
include selftests/ops/norm.inc
include selftests/ops/eltwise.inc
