# SPDX-License-Identifier: GPL-2.0 OR MIT
EXTRA_DIST += selftests/install/installed.py selftests/install/norm.rs
suite_host += selftests/install/installed.py
