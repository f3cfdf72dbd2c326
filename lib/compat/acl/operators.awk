# SPDX-License-Identifier: MIT
# Usage: awk -v make=WHAT -f operators.awk operators.tbl
# WHAT is "declarations" for aclnn_operators.h, "calls" for their definitions, "headers" for the
# names of the per-operator headers, or "docs" for the list in docs/aclnn.md.

# A kind of parameter has the caller's type, a value of enum acl_kind, the member of
# union acl_value that takes the argument, and the expression by which the statements read it.
function kind(name, c_type, enumerator, member, reading) {
	types[name] = c_type
	enumerators[name] = enumerator
	members[name] = member
	readings[name] = reading
}

BEGIN {
	kind("tensor", "const aclTensor *", "TENSOR", "tensor", "view")
	kind("output", "aclTensor *", "TENSOR", "tensor", "view")
	kind("weight", "const aclTensor *", "WEIGHT", "tensor", "view")
	kind("packed", "const aclTensor *", "PACKED", "tensor", "view")
	kind("list", "const aclTensorList *", "LIST", "list", "views")
	kind("ints", "const aclIntArray *", "INTS", "ints", "ints")
	kind("scalar", "const aclScalar *", "SCALAR", "scalar", "scalar->value")
	kind("factor", "const aclScalar *", "FACTOR", "scalar", "scalar->value")
	kind("int", "int64_t ", "NUMBER", "integer", "integer")
	kind("bool", "bool ", "NUMBER", "integer", "integer")
	kind("type", "aclDataType ", "NUMBER", "integer", "integer")
	kind("double", "double ", "NUMBER", "real", "real")
	kind("math", "int8_t ", "MATH", "integer", "integer")
	kind("text", "const char *", "TEXT", "text", "text")
	kind("no_tensor", "const aclTensor *", "NO_TENSOR", "tensor", "")
	kind("no_ints", "const aclIntArray *", "NO_INTS", "ints", "")
	kind("setting", "", "TEXT", "text", "text")
	LAUNCH = "(\n\tvoid *workspace, uint64_t size, aclOpExecutor *executor, aclrtStream stream)"

	if (make == "declarations" || make == "calls")
		print "/* SPDX-License-Identifier: MIT */\n/* Generated from operators.tbl. */"
	if (make == "declarations") {
		print "#ifndef NPU_ACLNN_OPERATORS_H\n#define NPU_ACLNN_OPERATORS_H\n"
		print "#include \"aclnn/aclnn_base.h\"\n"
		print "#ifdef __cplusplus\nextern \"C\" {\n#endif"
	} else if (make == "calls") {
		print "#include <stdlib.h>\n\n#include \"nz.h\"\n#include \"operators.h\""
	} else if (make == "docs") {
		printf "| Area | Operators |\n|---|---|"
	}
}

function fail(message) {
	print "operators.tbl: " name ": " message >"/dev/stderr"
	exit 1
}

# Split the parameters into kinds[], names[] and optional[], and make the planner's signature.
function parse_parameters(text,    parameters, words, i) {
	count = split(text, parameters, ", *")
	signature = "aclnnStatus aclnn" name "GetWorkspaceSize("
	for (i = 1; i <= count; i++) {
		split(parameters[i], words, " ")
		optional[i] = sub(/\?$/, "", words[1]) || words[1] ~ /^(no_|setting)/
		kinds[i] = words[1]
		names[i] = words[2]
		if (!(kinds[i] in types))
			fail("\"" kinds[i] "\" is no kind of parameter")
		if (kinds[i] != "setting")
			signature = signature "\n\t" types[kinds[i]] names[i] ","
	}
	signature = signature "\n\tuint64_t *size, aclOpExecutor **executor)"
}

function print_recorder(statements,    reading, i) {
	print "\nstatic void record_" name "(struct composer *c, const union acl_value *values)\n{"
	for (i = 1; i <= count; i++) {
		reading = kinds[i] == "scalar" && optional[i] ? "scalar" : readings[kinds[i]]
		if (reading != "" && statements ~ "[^A-Za-z0-9_]" names[i] "[^A-Za-z0-9_]")
			print "\t__auto_type " names[i] " = values[" i - 1 "]." reading ";"
	}
	print "\n\t" statements ";\n}"
}

function print_description(    i) {
	print "\nstatic const struct acl_operator operator_" name " = {"
	print "\t\"aclnn" name "\", \"aclnn" name "GetWorkspaceSize\", record_" name ", " count ","
	print "\t(const struct acl_parameter[]){"
	for (i = 1; i <= count; i++)
		printf "\t\t{ \"%s\", ACL_KIND_%s, %d },\n", names[i], enumerators[kinds[i]],
		       optional[i]
	print "\t},\n};"
}

function print_calls(afterwards,    argument, i) {
	print "\n" signature "\n{\n\tconst union acl_value values[] = {"
	for (i = 1; i <= count; i++) {
		argument = kinds[i] == "setting" ? "getenv(\"" names[i] "\")" : names[i]
		print "\t\t{ ." members[kinds[i]] " = " argument " },"
	}
	print "\t};\n\taclnnStatus status = acl_plan(&operator_" name ", values, size, executor);\n"
	if (afterwards != "")
		print "\tif (!status)\n\t\t" afterwards ";"
	print "\treturn status;\n}"
	print "\naclnnStatus aclnn" name LAUNCH "\n{"
	print "\treturn acl_launch(&operator_" name ", workspace, size, executor, stream);\n}"
}

function finish_row(    words, first, last, parts) {
	if (row == "")
		return
	gsub(/[ \t]+/, " ", row)
	split(row, words, " ")
	name = words[1]
	if (make == "headers" && !seen[words[2]]++)
		print words[2]
	first = index(row, "(")
	last = index(row, ")")
	split(substr(row, last + 2), parts, " then ")
	if (name != "-")
		parse_parameters(substr(row, first + 1, last - first - 1))
	row = ""
	if (name == "-")
		return

	if (make == "declarations") {
		print "\n" signature ";\naclnnStatus aclnn" name LAUNCH ";"
	} else if (make == "calls") {
		print_recorder(parts[1])
		print_description()
		print_calls(parts[2])
	} else if (make == "docs") {
		printf "%s `%s`", separator, name
		separator = ","
	}
}

/^#/ || /^$/ { next }
/^[ \t]/ { row = row $0; next }
{ finish_row() }
/^\[/ {
	if (make == "docs")
		printf "%s\n| %s |", separator ? " |" : "", substr($0, 2, length($0) - 2)
	separator = ""
	next
}
{ row = $0 }

END {
	finish_row()
	if (make == "declarations")
		print "\n#ifdef __cplusplus\n}\n#endif\n\n#endif"
	else if (make == "docs")
		print " |"
}
