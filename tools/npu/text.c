// SPDX-License-Identifier: MIT
/* Shapes and sizes as people read them. */
#include "cli.h"

struct npu_cli_text npu_cli_shape(uint32_t rank, const uint64_t *dims)
{
	struct npu_cli_text out = { "(" };
	char *at = out.text + 1;

	for (uint32_t i = 0; i < rank; i++)
		at += sprintf(at, "%s%" PRIu64, i ? ", " : "", dims[i]);
	sprintf(at, "%s)", rank == 1 ? "," : "");
	return out;
}

struct npu_cli_text npu_cli_size(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	double size = (double)bytes;
	struct npu_cli_text out;
	int unit = 0;

	for (; size >= 1024; unit++)
		size /= 1024;
	snprintf(out.text, sizeof(out.text), "%.*f %s", !!unit, size, units[unit]);
	return out;
}
