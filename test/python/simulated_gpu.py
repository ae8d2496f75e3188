"""The package's simulated device behind the whole compiler, ptxas too, and NumPy-backed tensors."""

import numpy as np
import triton

from tt_opt import _device

ALIGNMENT = 256


class Storage:
    def __init__(self, size):
        padded = np.zeros(size + ALIGNMENT, np.uint8)
        start = -padded.ctypes.data % ALIGNMENT
        self.bytes = padded[start : start + size]

    def data_ptr(self):
        return self.bytes.ctypes.data

    def nbytes(self):
        return self.bytes.size

    def cpu(self):
        return self

    def copy_(self, other):
        self.bytes[:] = other.bytes
        return self

    def clone(self):
        return Storage(self.nbytes()).copy_(self)


class DataType(str):
    """As much of torch.dtype as Triton reads."""

    def __new__(cls, array, name=None):
        self = super().__new__(cls, name or f"torch.{array.dtype}")
        self.itemsize, self.is_floating_point = array.itemsize, "float" in self
        return self


class Tensor:
    """As much of torch.Tensor as Triton and tt_opt use."""

    def __init__(self, array, dtype=None, storage=None):
        self.storage = storage or Storage(array.nbytes)
        self.array = array if storage else self.storage.bytes.view(array.dtype).reshape(array.shape)
        self.array[...] = array
        self.dtype = DataType(array, dtype)

    def __getitem__(self, index):
        return Tensor(self.array[index], self.dtype, self.storage)

    def data_ptr(self):
        return self.array.ctypes.data

    def zero_(self):
        self.array[...] = 0

    def element_size(self):
        return self.array.itemsize

    def untyped_storage(self):
        return self.storage


class Driver(_device.Driver):
    def get_current_device(self):
        return self.get_current_target().arch  # Triton keeps kernels apart by device.


def use(capability):
    triton.runtime.driver.set_active(Driver("sim", f"sm_{capability}"))
