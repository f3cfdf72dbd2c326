// SPDX-License-Identifier: GPL-2.0 OR MIT

#include "func.h"

#define ONE(func, name, kernel, traits, since) [NPU_FUNC_##func] = { name, 1, traits, since },
#define TWO(func, name, kernel, traits, since) [NPU_FUNC_##func] = { name, 2, traits, since },
#define CASE(func, ...) case NPU_FUNC_##func:

const struct npu_function *npu_func_find(u32 func)
{
	static const struct npu_function functions[] = {
		NPU_FUNCS_OF_ONE(ONE)
		NPU_FUNCS_OF_TWO(TWO)
	};

	_Static_assert(ARRAY_SIZE(functions) <= NPU_FUNC_LIMIT, "a function's number is too large");
	switch ((enum npu_cmd_func)func) {
	NPU_FUNCS_OF_ONE(CASE)
	NPU_FUNCS_OF_TWO(CASE)
		return &functions[func];
	}
	return NULL;
}

bool npu_func_takes_integers(u32 func)
{
	switch (func) {
	NPU_FUNCS_OF_INTEGERS(CASE)
		return true;
	}
	return false;
}
