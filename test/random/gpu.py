"""Launches PTX through the CUDA driver, so that one process can run many kernels."""

import ctypes

import launch
import numpy as np

MAX_DYNAMIC_SHARED_BYTES = 8  # A CUfunction_attribute.
SCRATCH_BYTES = 1 << 20


class Gpu:
    def __init__(self):
        self.driver = ctypes.CDLL("libcuda.so.1")
        context = ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.data = launch.buffers()
        self.pointers = {name: self.allocate(data.nbytes) for name, data in self.data.items()}
        self.scratch = self.allocate(SCRATCH_BYTES)

    def call(self, name, *arguments):
        if status := getattr(self.driver, name)(*arguments):
            raise OSError(f"{name} failed with CUDA error {status}")

    def allocate(self, size):
        pointer = ctypes.c_uint64()
        self.call("cuMemAlloc_v2", ctypes.byref(pointer), ctypes.c_size_t(size))
        return pointer

    def run(self, image, metadata):
        """Returns the outputs. After an error the driver is of no more use in this process."""
        for name, data in self.data.items():
            self.call(
                "cuMemcpyHtoD_v2", self.pointers[name], data.ctypes, ctypes.c_size_t(data.nbytes)
            )
        module, function = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("cuModuleLoadDataEx", ctypes.byref(module), image, 0, None, None)
        self.call("cuModuleGetFunction", ctypes.byref(function), module, metadata["name"].encode())
        self.call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED_BYTES, metadata["shared"])

        scalars = map(ctypes.c_int32, launch.SCALARS.values())
        values = [*self.pointers.values(), *scalars, self.scratch, ctypes.c_uint64()]
        addresses = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        blocks = launch.PROGRAMS * metadata["num_ctas"]  # The PTX fixes a cluster's size.
        sizes = blocks, 1, 1, 32 * metadata["num_warps"], 1, 1, metadata["shared"]
        self.call("cuLaunchKernel", function, *sizes, None, addresses, None)
        self.call("cuCtxSynchronize")

        outputs = {name: np.empty_like(self.data[name]) for name in launch.OUTPUTS}
        for name, data in outputs.items():
            self.call(
                "cuMemcpyDtoH_v2", data.ctypes, self.pointers[name], ctypes.c_size_t(data.nbytes)
            )
        self.call("cuModuleUnload", module)
        return outputs
