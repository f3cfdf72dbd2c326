# SPDX-License-Identifier: GPL-2.0 OR MIT
EXTRA_DIST += selftests/vm/harness.py selftests/vm/test_run.py selftests/vm/test_failure.py \
	selftests/vm/test_debug_kernel.py selftests/vm/lockdep.sh selftests/vm/test_files.py \
	selftests/vm/file_calls.py
suite_vm += selftests/vm/test_run.py selftests/vm/test_failure.py selftests/vm/test_files.py
suite_debug_vm += selftests/vm/test_debug_kernel.py
suite_debug += selftests/vm/lockdep.sh
