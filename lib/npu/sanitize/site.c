// SPDX-License-Identifier: MIT

#include "site.h"

struct npu_site *npu_site_here(void)
{
	struct npu_site *site = npu_sanitizer_alloc(sizeof(*site));

	if (!site)
		return NULL;
	site->refs = 1;
	npu_backtrace_take(&site->trace);
	return site;
}

struct npu_site *npu_site_get(struct npu_site *site)
{
	if (site)
		npu_ref_get(&site->refs);
	return site;
}

void npu_site_put(struct npu_site *site)
{
	if (site && npu_ref_put(&site->refs)) {
		npu_outline_put(site->outline);
		free(site);
	}
}
