# SPDX-License-Identifier: MIT
debian_files = tools/debian/control tools/debian/copyright tools/debian/rules \
	tools/debian/source/format tools/debian/libnpu0.install tools/debian/libnpu-dev.install \
	tools/debian/npu-tools.install tools/debian/npu-fronts.install \
	tools/debian/npu-source.install tools/debian/npu-dkms.install tools/debian/npu-dkms.dkms
EXTRA_DIST += $(debian_files)

# The packages are built from a copy of the source, and are left in the folder deb.
phony_targets += deb
deb: distdir
	rm -rf deb && mkdir deb && mv $(distdir) deb
	cd deb/$(distdir) && cp -r tools/debian . && \
	printf '%s\n\n  * %s\n\n -- %s  %s\n' '$(PACKAGE) ($(VERSION)) unstable; urgency=medium' \
		'NEWS lists what changed.' "$$(sed -n 's/^Maintainer: //p' debian/control)" \
		"$$(date -R)" >debian/changelog && \
	MAKEFLAGS= ONNXRUNTIME='$(ONNXRUNTIME_PREFIX)' dpkg-buildpackage --build=binary --no-sign
	rm -rf deb/$(distdir)

clean_hooks += clean-deb
clean-deb:
	rm -rf deb
