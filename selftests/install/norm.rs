// SPDX-License-Identifier: GPL-2.0 OR MIT
//! Layer norm through nothing but bindgen's output.

#[allow(non_camel_case_types, non_upper_case_globals, non_snake_case, dead_code)]
mod npu {
    include!(env!("NPU_BINDINGS"));
}

use npu::*;
use std::{ffi::CStr, mem, ptr, slice};

fn check(result: i32) {
    assert_eq!(result, 0, "{:?}", unsafe { CStr::from_ptr(npu_error_message()) });
}

fn main() {
    unsafe {
        let (mut device, mut stream, mut cmdbuf) = (ptr::null_mut(), ptr::null_mut(), ptr::null_mut());
        let mut x = npu_tensor { size: mem::size_of::<npu_tensor>() as u32, ..Default::default() };

        check(npu_device_open(ptr::null(), &mut device));
        check(npu_stream_create(device, NPU_PRIORITY_NORMAL, &mut stream));
        check(npu_buffer_create(device, 16, 0, &mut x.buffer));
        x.dtype = NPU_F32;
        x.rank = 1;
        x.dims[0] = 4;
        let values = npu_buffer_data(x.buffer) as *mut f32;
        values.copy_from([10000.0, 10001.0, 10002.0, 10003.0].as_ptr(), 4);

        let norm = npu_norm {
            size: mem::size_of::<npu_norm>() as u32,
            mode: NPU_NORM_LAYER,
            epsilon: 1e-5,
            x: &x,
            y: &x,
            ..Default::default()
        };
        check(npu_cmdbuf_create(device, 0, &mut cmdbuf));
        check(npu_cmdbuf_norm(cmdbuf, &norm));
        check(npu_cmdbuf_finalize(cmdbuf));
        check(npu_stream_submit(stream, cmdbuf));
        check(npu_stream_wait(stream, NPU_FOREVER.into()));
        println!("{:.4?}", slice::from_raw_parts(values, 4));
    }
}
