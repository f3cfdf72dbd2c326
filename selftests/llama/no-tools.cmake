# SPDX-License-Identifier: GPL-2.0 OR MIT
# The Python package does not use the library of llama.cpp's tools, which doubles the build's time.
set(LLAMA_BUILD_COMMON OFF)
