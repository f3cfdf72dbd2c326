#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Lockdep finds a wait in the fence signalling path only if the driver has marked that path.

name=the_dispatcher_is_marked_as_signalling_fences
echo "KTAP version 1"
echo "1..1"
# The class's line is followed by the locks that were taken under it, up to an empty line.
if npu demo >/dev/null &&
	sed -n '/: dma_fence_map/,/^$/p' /proc/lockdep | grep -q -- '-> .*ndev->run_lock'; then
	echo "ok 1 $name"
else
	echo "not ok 1 $name"
	exit 1
fi
