# SPDX-License-Identifier: MIT
# Usage: awk -v dir=FOLDER -f pages.awk npu.h
#
# Write a manual page for each call, struct and enum of the header, from the comment before it.
# Calls and structs have kernel-doc comments. A call whose comment lacks a parameter or the result
# is an error, so the pages cannot fall behind the header.

function fail(problem) {
	print FILENAME ":" FNR ": " name " " problem >"/dev/stderr"
	failed = 1
}

function escape(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	return text ~ /^[.']/ ? "\\&" text : text
}

# Set parameters in italics, and note each page that the text refers to.
function markup(text,    out, word) {
	text = escape(text)
	while (match(text, /(^|[ (])@[a-z_]+|&(struct|enum) npu_[a-z_]+|npu_[a-z0-9_]+\(\)/)) {
		out = out substr(text, 1, RSTART - 1)
		word = substr(text, RSTART, RLENGTH)
		text = substr(text, RSTART + RLENGTH)
		if (sub(/@/, "\\fI", word)) {
			out = out word "\\fR"
			continue
		}
		sub(/&/, "", word)
		out = out "\\fB" word "\\fR"
		gsub(/^(struct|enum) |\(\)/, "", word)
		if (word != name && index(related, " " word " ") == 0)
			related = related ".BR " word " (3),\n"
	}
	return out text
}

function section(title) {
	if (title != current)
		print ".SH " title >page
	current = title
}

# Print the comment from line "first" on. Tables, which have runs of spaces, keep their lines.
function body(first, list_title,    i, line, starts) {
	starts = first == 1
	for (i = first; i <= lines; i++) {
		line = comment[i]
		if (line == "") {
			starts = 1
			continue
		}
		if (!starts && current != "DESCRIPTION" && match(line, /^@[a-z_]+: /) || i == 2 &&
		    match(line, /^@[a-z_]+: /)) {
			section(list_title)
			print ".TP\n.I " substr(line, 2, RLENGTH - 3) >page
			line = substr(line, RLENGTH + 1)
		} else if (sub(/^Return: /, "", line)) {
			section("RETURN VALUE")
		} else if (match(line, /^E[A-Z0-9]+: +/)) {
			print ".TP\n.B " substr(line, 1, index(line, ":") - 1) >page
			line = substr(line, RLENGTH + 1)
		} else if (starts) {
			if (current == "DESCRIPTION")
				print ".PP" >page
			section("DESCRIPTION")
		}
		starts = 0
		sub(/^\t/, "", line)
		print (line ~ /   / ? ".nf\n" escape(line) "\n.fi" : markup(line)) >page
	}
}

function write_page(summary, first, list_title) {
	page = dir "/" name ".3"
	current = related = ""
	print ".TH " toupper(name) " 3 2026-12-25 libnpu" >page
	print ".SH NAME\n" name " \\- " escape(summary) >page
	gsub(/\t/, "        ", code)
	print ".SH SYNOPSIS\n.nf\n.B #include <npu.h>\n.PP\n" escape(code) ".fi" >page
	body(first, list_title)
	print ".SH SEE ALSO\n" related ".BR libnpu (3)" >page
	close(page)
}

function call(    text, parameters, count, i) {
	match(code, /npu_[a-z0-9_]+\(/)
	name = substr(code, RSTART, RLENGTH - 1)
	count = split(substr(code, RSTART + RLENGTH), parameters, ",")
	for (i = 1; i <= lines; i++)
		text = text "\n" comment[i]
	if (index(comment[1], name "() - ") != 1)
		return fail("has no kernel-doc comment")
	for (i = 1; i <= count; i++) {
		gsub(/\);\n$|\[[A-Za-z_]*\]/, "", parameters[i])
		sub(/.*[^a-z0-9_]/, "", parameters[i])
		if (parameters[i] != "void" && index(text, "\n@" parameters[i] ": ") == 0)
			fail("does not document @" parameters[i])
	}
	if (code !~ /^void [a-z]/ && index(text, "\nReturn: ") == 0)
		fail("does not document its result")
	write_page(substr(comment[1], length(name) + 6), 2, "PARAMETERS")
}

function type(    words) {
	split(code, words, " ")
	name = words[2]
	if (index(comment[1], words[1] " " name " - ") == 1)
		write_page(substr(comment[1], index(comment[1], " - ") + 3), 2, "FIELDS")
	else
		write_page("constants of libnpu", 1, "")
}

code == "" && /^\/\*/ {
	lines = 0
	split("", comment)
	in_comment = 1
}

in_comment {
	in_comment = $0 !~ /\*\/$/
	if ($0 ~ /^(\/\*\*?| \*\/)$/)
		next
	gsub(/^(\/\* | \* ?)| \*\/$/, "")
	comment[++lines] = $0
	next
}

code != "" || /^(struct|enum) npu_[a-z_]+ \{/ || /^[a-z].*npu_[a-z0-9_]+\(/ {
	code = code $0 "\n"
	if (code ~ /^(struct|enum) npu_[a-z_]+ \{/) {
		if ($0 != "};")
			next
		type()
	} else {
		if ($0 !~ /;$/)
			next
		call()
	}
	code = ""
}

{
	lines = 0
	split("", comment)
}

END {
	exit failed
}
