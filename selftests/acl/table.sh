#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The docs list the operators of the front's table, and the tests run each of them.
set -u
cd "$NPU_SRCDIR" || exit 1
list=$(awk -v make=docs -f lib/compat/acl/operators.awk lib/compat/acl/operators.tbl) || exit 1
status=0

# report NUMBER NAME PROBLEMS
report() {
	[ -z "$3" ] && echo "ok $1 $2" && return
	echo "# ${3//$'\n'/$'\n# '}"
	echo "not ok $1 $2"
	status=1
}

untested() {
	grep -oP '(?<=\x60)\w+(?=\x60)' <<<"$list" | while read -r name; do
		grep -qE "[(, ]${name}[,)]" --exclude=refusals.c selftests/acl/*.c || echo "$name"
	done
}

echo "KTAP version 1"
echo "1..2"
report 1 the_docs_list_the_operators_of_the_table \
	"$(sed -n '/^| Area | Operators |$/,/^$/p' docs/aclnn.md | grep . | diff - <(echo "$list"))"
report 2 each_operator_has_a_test "$(untested)"
exit $status
