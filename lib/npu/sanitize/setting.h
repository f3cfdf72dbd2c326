/* SPDX-License-Identifier: MIT */
/* NPU_SANITIZE, and the file that NPU_SANITIZE_SUPPRESS names. */
#ifndef NPU_LIB_SANITIZE_SETTING_H
#define NPU_LIB_SANITIZE_SETTING_H

#include "state.h"

extern const char *const npu_check_names[NPU_NR_CHECKS];

/* Read both anew, for a device that is being opened. The caller does not hold the lock. */
int npu_setting_load(void);

/*
 * Has any check ever been on, so that there may be memory to keep track of? This reads the setting
 * if no device has been opened. The caller does not hold the lock.
 */
bool npu_setting_was_on(void);

bool npu_setting_suppresses(enum npu_sanitizer_check check, const char *report);

#endif
