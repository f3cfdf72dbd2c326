// SPDX-License-Identifier: MIT

#include <execinfo.h>

#include "site.h"

struct npu_site *npu_site_here(void)
{
	struct npu_site *site = npu_sanitizer_alloc(sizeof(*site));

	npu_defer_cancel();
	if (!site)
		return NULL;
	site->refs = 1;
	site->nr_frames = backtrace(site->frames, NPU_SITE_FRAMES);
	site->hash = npu_hash_bytes(site->frames, site->nr_frames * sizeof(*site->frames));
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
