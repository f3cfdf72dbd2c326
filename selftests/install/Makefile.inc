# SPDX-License-Identifier: GPL-2.0 OR MIT
EXTRA_DIST += selftests/install/installed.py selftests/install/norm.rs \
	selftests/install/kselftest-install selftests/install/needs-driver
suite_host += selftests/install/installed.py

# The compiled tests, in Kselftest's layout. The scripts need the source tree, and stay there.
selftestsdir = $(libexecdir)/npu/selftests
compiled = $(filter-out %.py %.sh,$(1))
installed_tests = $(call compiled,$(suite_host) $(suite_native) $(suite_device) $(suite_backend) \
	$(suite_driver))

# They are linked again, under another name, so that none looks for libraries in the build tree.
phony_targets += install-selftests
install-selftests: install
	@$(MAKE) $(AM_MAKEFLAGS) test_ldflags= EXEEXT=.installable $(installed_tests:=.installable)
	$(AM_V_at)INSTALL='$(LIBTOOL) --quiet --mode=install $(INSTALL_PROGRAM)' \
		$(srcdir)/selftests/install/kselftest-install '$(DESTDIR)$(selftestsdir)' \
		host '$(call compiled,$(suite_host) $(suite_native))' \
		device '$(call compiled,$(suite_device) $(suite_backend))' \
		driver '$(call compiled,$(suite_driver))'
	$(AM_V_at)$(LIBTOOL) --quiet --mode=clean rm -f $(installed_tests:=.installable)

uninstall_hooks += uninstall-selftests
uninstall-selftests:
	rm -rf '$(DESTDIR)$(selftestsdir)'
