# SPDX-License-Identifier: MIT
# libnpu(3) is written by hand. The pages of the calls and types are generated from npu.h.
dist_man_MANS += lib/npu/man/libnpu.3
EXTRA_DIST += lib/npu/man/pages.awk
api_pages = lib/npu/man/man3

all_hooks += $(api_pages)
$(api_pages): lib/npu/include/npu.h lib/npu/man/pages.awk
	$(AM_V_GEN)rm -rf $@ $@.tmp && $(MKDIR_P) $@.tmp && \
		$(AWK) -v dir=$@.tmp -f $(srcdir)/lib/npu/man/pages.awk $< && mv $@.tmp $@

clean_hooks += clean-api-pages
install_hooks += install-api-pages
uninstall_hooks += uninstall-api-pages
clean-api-pages:
	rm -rf $(api_pages) $(api_pages).tmp
install-api-pages: $(api_pages)
	$(MKDIR_P) $(DESTDIR)$(mandir)/man3
	$(INSTALL_DATA) $(api_pages)/*.3 $(DESTDIR)$(mandir)/man3
uninstall-api-pages: $(api_pages)
	for page in $(api_pages)/*.3; do rm -f $(DESTDIR)$(mandir)/man3/$${page##*/}; done
