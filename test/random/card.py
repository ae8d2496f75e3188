"""Launches PTX through the CUDA driver, so that one context can run many kernels."""

import ctypes
import multiprocessing
import os

import launch
import numpy as np

MAX_DYNAMIC_SHARED_BYTES = 8  # A CUfunction_attribute.
CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76  # Each a CUdevice_attribute.
SCRATCH_BYTES = 1 << 20
TIMEOUT_SECONDS = 30


class Context:
    def __init__(self):
        os.environ["CUDA_CACHE_DISABLE"] = "1"  # No kernel comes twice.
        self.driver = ctypes.CDLL("libcuda.so.1")
        context = ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.data = launch.buffers()
        self.pointers = {name: self.allocate(data.nbytes) for name, data in self.data.items()}
        self.scratch = self.allocate(SCRATCH_BYTES)
        self.upload(self.data)

    def call(self, name, *arguments):
        if status := getattr(self.driver, name)(*arguments):
            raise OSError(f"{name} failed with CUDA error {status}")

    def allocate(self, size):
        pointer = ctypes.c_uint64()
        self.call("cuMemAlloc_v2", ctypes.byref(pointer), ctypes.c_size_t(size))
        return pointer

    def upload(self, names):
        for name in names:
            data = self.data[name]
            size = ctypes.c_size_t(data.nbytes)
            self.call("cuMemcpyHtoD_v2", self.pointers[name], data.ctypes, size)

    def capability(self):
        major, minor = ctypes.c_int(), ctypes.c_int()
        self.call("cuDeviceGetAttribute", ctypes.byref(major), CAPABILITY_MAJOR, 0)
        self.call("cuDeviceGetAttribute", ctypes.byref(minor), CAPABILITY_MINOR, 0)
        return 10 * major.value + minor.value

    def run(self, image, metadata):
        self.upload(launch.OUTPUTS)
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


def serve(pipe):
    try:
        context = Context()
        pipe.send(context.capability())
        while True:
            pipe.send(context.run(*pipe.recv()))
    except OSError as error:
        pipe.send(error)


class Gpu:
    """A context in a child process, since one is of no more use once a kernel faults or hangs."""

    def __init__(self):
        self.start()

    def start(self):
        self.pipe, other_end = multiprocessing.Pipe()
        self.child = multiprocessing.Process(target=serve, args=[other_end], daemon=True)
        self.child.start()
        other_end.close()
        self.capability = self.receive()

    def receive(self):
        try:
            is_ready = self.pipe.poll(TIMEOUT_SECONDS)
            reply = self.pipe.recv() if is_ready else OSError("the GPU does not answer")
        except EOFError:
            reply = OSError("the CUDA driver crashed")
        if isinstance(reply, OSError):
            self.child.kill()
            self.child.join()
            raise reply
        return reply

    def can_run(self, target):
        number = int(target.removeprefix("sm_").removesuffix("a"))
        return number == self.capability if target.endswith("a") else number <= self.capability

    def run(self, image, metadata):
        """Returns the outputs."""
        if not self.child.is_alive():
            self.start()
        self.pipe.send((image, metadata))
        return self.receive()
