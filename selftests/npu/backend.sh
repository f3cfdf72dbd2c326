#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# npu runs on the back end that it is meant to, by the fast path.

number=0
status=0

# check NAME COMMAND...
check() {
	name=$1
	shift
	number=$((number + 1))
	if "$@"; then
		echo "ok $number $name"
	else
		printf '%s\n' "$output" | sed 's/^/# /'
		echo "not ok $number $name"
		status=1
	fi
}

# shellcheck disable=SC2317 # called through check
says() {
	case $output in
	*"$1"*) ;;
	*) return 1 ;;
	esac
}

# shellcheck disable=SC2317 # called through check
is_vectorized() {
	says '"isa": "' && ! says '"isa": "generic"'
}

echo "KTAP version 1"
output=$(npu demo 2>&1) || output="exit status $?: ${output%PASS*}"
check demo_passes says PASS

output=$(npu info --json 2>&1)
check info_names_the_back_end says "\"backend\": \"${NPU_TEST_BACKEND:?}\""
if [ "$NPU_TEST_BACKEND" = embedded ]; then
	check submits_directly says '"submit": "direct"'
else
	check submits_through_io_uring says '"submit": "io_uring"'
	check computes_with_vectors is_vectorized
	check lists_the_embedded_device says '"embedded"'
fi
echo "1..$number"
exit $status
