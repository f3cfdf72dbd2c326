# SPDX-License-Identifier: MIT
AC_PREREQ([2.69])
AC_INIT([libnpu], [0.2.0])
AC_CONFIG_SRCDIR([lib/npu/include/npu.h])
AC_CONFIG_AUX_DIR([.build-aux])
AC_CONFIG_MACRO_DIRS([.build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects no-dist-gzip dist-xz tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

: "${AR_FLAGS=cr}"
AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT
AC_CANONICAL_HOST
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])
AM_CONDITIONAL([ARM64], [test "$host_cpu" = aarch64])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
WARN_CFLAGS="-Wall -Wextra -Wno-unused-parameter -Wmissing-prototypes -Wstrict-prototypes"
WARN_CFLAGS="$WARN_CFLAGS -Wshadow -Wvla -Wformat=2 -Wundef"
AS_IF([test "$enable_werror" = yes], [WARN_CFLAGS="$WARN_CFLAGS -Werror"])
AC_SUBST([WARN_CFLAGS])

AC_ARG_ENABLE([fuzzing], [AS_HELP_STRING([--enable-fuzzing],
	      [build the libFuzzer targets, and all else with ASan and UBSan; needs CC=clang])])
AM_CONDITIONAL([FUZZING], [test "$enable_fuzzing" = yes])
AS_IF([test "$enable_fuzzing" = yes],
      [CFLAGS="$CFLAGS -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all"])

PKG_CHECK_MODULES([DRM], [libdrm >= 2.4.100])
PKG_CHECK_MODULES([URING], [liburing >= 2.3])

# NPU_OPTIONAL(CONDITIONAL, TEST, WHAT IS LEFT OUT, DEBIAN PACKAGES)
left_out=
AC_DEFUN([NPU_OPTIONAL], [
	AM_CONDITIONAL([$1], [$2])
	AS_IF([$2], [], [left_out="$left_out
  $3: install $4"])
])

PKG_CHECK_MODULES([JANSSON], [jansson], [have_jansson=yes], [have_jansson=no])
NPU_OPTIONAL([HAVE_JANSSON], [test $have_jansson = yes], [npu and npu-gpt2], [libjansson-dev])

PKG_CHECK_MODULES([ZIP], [libzip >= 1.0], [have_zip=yes], [have_zip=no])
NPU_OPTIONAL([HAVE_ZIP], [test $have_zip = yes], [npu], [libzip-dev])

PKG_CHECK_MODULES([PCRE2], [libpcre2-8], [have_pcre2=yes], [have_pcre2=no])
NPU_OPTIONAL([HAVE_PCRE2], [test $have_pcre2 = yes], [npu-gpt2], [libpcre2-dev])

PKG_CHECK_MODULES([OPENBLAS], [openblas], [have_openblas=yes], [have_openblas=no])
NPU_OPTIONAL([HAVE_OPENBLAS], [test $have_openblas = yes],
	     [the benchmark's OpenBLAS peer], [libopenblas-dev])

AC_ARG_WITH([onednn], [AS_HELP_STRING([--with-onednn=PREFIX], [oneDNN, for the benchmark])])
AS_CASE([$with_onednn], [no|yes|""], [ONEDNN_LIBS=-ldnnl], [
	ONEDNN_CFLAGS="-isystem $with_onednn/include"
	ONEDNN_LIBS="-L$with_onednn/lib -Wl,-rpath,$with_onednn/lib -ldnnl"
])
AC_SUBST([ONEDNN_CFLAGS])
AC_SUBST([ONEDNN_LIBS])
saved_cppflags=$CPPFLAGS
CPPFLAGS="$CPPFLAGS $ONEDNN_CFLAGS"
AS_IF([test "$with_onednn" != no],
      [AC_CHECK_DECL([dnnl_rms_norm], [have_onednn=yes], [], [#include <dnnl.h>])])
CPPFLAGS=$saved_cppflags
NPU_OPTIONAL([HAVE_ONEDNN], [test "$have_onednn" = yes], [the benchmark's oneDNN peer],
	     [a oneDNN 3 with RMS norm, such as conda-forge's, and pass --with-onednn])

# The headers lie in one of three folders, depending on who packaged them.
AC_ARG_WITH([onnxruntime], [AS_HELP_STRING([--with-onnxruntime=PREFIX],
	    [the headers of ONNX Runtime 1.24 or later, for its execution provider])])
AC_MSG_CHECKING([for the headers of ONNX Runtime])
AS_CASE([$with_onnxruntime], [no], [prefixes=], [yes|""], [prefixes="/usr /usr/local"],
	[prefixes=$with_onnxruntime])
ONNXRUNTIME_CFLAGS=
for root in $prefixes; do
	for dir in include include/onnxruntime include/onnxruntime/core/session; do
		grep -qs GetTensorElementTypeAndShapeDataReference "$root/$dir/onnxruntime_c_api.h" &&
			ONNXRUNTIME_CFLAGS="-isystem $root/$dir" ONNXRUNTIME_PREFIX=$root
	done
done
AC_MSG_RESULT([${ONNXRUNTIME_CFLAGS:-no}])
AC_SUBST([ONNXRUNTIME_CFLAGS])
AC_SUBST([ONNXRUNTIME_PREFIX])
AS_IF([test -z "$ONNXRUNTIME_CFLAGS" && test "${with_onnxruntime:-no}" != no],
      [AC_MSG_ERROR([no onnxruntime_c_api.h of 1.24 or later is under $prefixes])])
NPU_OPTIONAL([HAVE_ONNXRUNTIME], [test -n "$ONNXRUNTIME_CFLAGS"], [the ONNX Runtime provider],
	     [its headers, such as conda-forge's onnxruntime-cpp, and pass --with-onnxruntime])

# The running kernel may be unable to load modules, so take the newest that suits the driver.
AC_ARG_WITH([kernel], [AS_HELP_STRING([--with-kernel=DIR], [kernel headers for npu.ko])])
KDIR=
AS_CASE([$with_kernel], [no], [], [yes|""], [
	for dir in $(ls -dv /lib/modules/*/build 2>/dev/null); do
		AS_IF([why=$("$srcdir/driver/check-kernel" "$dir")], [KDIR=$dir],
		      [AC_MSG_NOTICE([passing over a kernel: $why])])
	done
], [
	why=$("$srcdir/driver/check-kernel" "$with_kernel") || AC_MSG_ERROR([$why])
	KDIR=$with_kernel
])
AC_MSG_CHECKING([for kernel headers])
AC_MSG_RESULT([${KDIR:-no}])
AC_SUBST([KDIR])
NPU_OPTIONAL([HAVE_KERNEL], [test -n "$KDIR"], [npu.ko and the tests in a guest],
	     [a kernel and its headers, as docs/install.md says])

# The guest's init is linked statically, and without the user's flags.
AC_MSG_CHECKING([for a static libc])
AC_LANG_CONFTEST([AC_LANG_PROGRAM()])
AS_IF([$CC -static -o conftest conftest.c >&AS_MESSAGE_LOG_FD 2>&1], [have_static=yes],
      [have_static=no])
rm -f conftest conftest.c
AC_MSG_RESULT([$have_static])
NPU_OPTIONAL([HAVE_STATIC_LIBC], [test $have_static = yes], [npu-vm and the tests in a guest],
	     [a static libc, such as glibc-static])

AC_PATH_PROG([QEMU], [qemu-system-x86_64], [no])
NPU_OPTIONAL([HAVE_QEMU], [test "$QEMU" != no], [the tests in a guest], [qemu-system-x86])

AC_ARG_WITH([kernel-source], [AS_HELP_STRING([--with-kernel-source=PATH],
	    [a Linux source tree or tarball, for Kselftest's harness])])
AC_MSG_CHECKING([for Linux's source])
AS_CASE([$with_kernel_source], [no], [KSOURCE=],
	[yes|""], [KSOURCE=$(ls /usr/src/linux-source-6.12.tar.xz 2>/dev/null)],
	[KSOURCE=$with_kernel_source])
AC_MSG_RESULT([${KSOURCE:-no}])
AC_SUBST([KSOURCE])
NPU_OPTIONAL([HAVE_KSELFTEST], [test -n "$KSOURCE"], [the tests], [linux-source-6.12])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AS_IF([test -n "$left_out"], [AC_MSG_NOTICE([left out:$left_out])])
