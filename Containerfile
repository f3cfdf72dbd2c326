# SPDX-License-Identifier: MIT
# libnpu with a compiler, a kernel, QEMU and the built driver. docs/npu-vm.md says how to use it.
FROM debian:13
# npu-vm keeps the driver there, whatever a CI service makes of HOME.
ENV XDG_CACHE_HOME=/var/cache
COPY . /usr/src/libnpu
WORKDIR /work
RUN /usr/src/libnpu/tools/ci-steps install && apt-get clean
CMD ["npu-vm", "--", "npu", "demo"]
