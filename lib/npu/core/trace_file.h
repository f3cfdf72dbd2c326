/* SPDX-License-Identifier: MIT */
/* The file that NPU_TRACE names: a list of JSON events in the Trace Event Format. */
#ifndef NPU_LIB_TRACE_FILE_H
#define NPU_LIB_TRACE_FILE_H

/* The other functions need this lock. It is taken after every other lock of the library. */
void npu_trace_file_lock(void);
void npu_trace_file_unlock(void);

/* Start the file at @setting, unless it is the one that is open. Returns 0 or a negative errno. */
int npu_trace_file_open(const char *setting);
void npu_trace_file_close(void);

/* Add one event of less than 512 bytes. It may stay in memory until the next flush. */
void npu_trace_file_emit(const char *format, ...) __attribute__((format(printf, 1, 2)));
void npu_trace_file_flush(void);

#endif
