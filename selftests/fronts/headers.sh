#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Every header of both fronts compiles alone, and with the others in any order, from C and C++.
set -u
work=$(mktemp -d) || exit 1
trap 'rm -rf "$work"' EXIT
roots=({"$NPU_SRCDIR","$NPU_BUILDDIR"}/lib/compat/{acl,cudnn}/include)
status=0
number=0

find "${roots[@]}" -name '*.h' -printf '#include <%P>\n' | sort -u >"$work/all"
# A missing header must not be made up for by a vendor's, so none that is missing is named.
if ! grep -q '<cudnn.h>' "$work/all" || ! grep -q '<aclnnop/aclnn_mm.h>' "$work/all"; then
	echo "Bail out! the generated headers are not built"
	exit 1
fi
mkdir "$work/plain" "$work/wrapped"
split -l 1 "$work/all" "$work/plain/alone"
cp "$work/all" "$work/plain/forward"
tac "$work/all" >"$work/plain/backward"
shuf --random-source="$work/all" "$work/all" >"$work/plain/shuffled"
for file in "$work"/plain/*; do
	printf 'extern "C" {\n%s\n}\n' "$(<"$file")" >"$work/wrapped/${file##*/}"
done
cat "$work/wrapped/forward" - >"$work/use" <<'END'
aclDataType type = aclDataType::ACL_FLOAT;
int use(float *p) { return cudaMalloc(&p, 4) || cudaMemsetAsync(p, 0, 4); }
int wait(cudaEvent_t e) { return cudaEventCreate(&e, 0) || cudaStreamWaitEvent(0, e); }
float halves(half a, nv_bfloat16 b) { return __half2float(__float2half(a + b)); }
static_assert(sizeof(half) == 2 && sizeof(nv_bfloat16) == 2, "");
END

# check NAME COMPILER ARGUMENT...
check() {
	number=$((number + 1))
	if "${@:2}" "${roots[@]/#/-I}" -Wall -Wextra -Werror -fsyntax-only; then
		echo "ok $number $1"
	else
		echo "not ok $number $1"
		status=1
	fi
}

echo "KTAP version 1"
echo "1..4"
check c11 cc -std=c11 -x c "$work"/plain/*
check c++ c++ -x c++ "$work"/plain/*
check c++_inside_extern_c c++ -x c++ "$work"/wrapped/*
check c++_idioms c++ -x c++ "$work/use"
exit $status
