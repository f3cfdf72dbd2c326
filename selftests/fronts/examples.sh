#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The installed examples give checked results.
status=0

# check NUMBER PROGRAM PATTERN
check() {
	if output=$("$NPU_BUILDDIR/tools/examples/$2") && echo "$output" | grep -qx -- "$3"; then
		echo "ok $1 $2"
	else
		echo "# $output"
		echo "not ok $1 $2"
		status=1
	fi
}

echo "KTAP version 1"
echo "1..3"
check 1 aclnn_matmul '\([1-9][0-9]*\) of \1 results are right'
check 2 cudnn_graph '\([1-9][0-9]*\) of \1 results are right'
check 3 norm '-1\.3416 -0\.4472 0\.4472 1\.3416'
exit $status
