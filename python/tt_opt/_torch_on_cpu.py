"""Lets a program that says device="cuda" run where PyTorch has no GPU.

Every tensor is on the CPU. Those that would be on the GPU have a mark on their storage, which their
results inherit, so they report the device that the program expects and moving them makes a copy.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch
from torch._library.custom_ops import CustomOpDef
from torch.overrides import TorchFunctionMode
from torch.utils import _device as default_devices
from torch.utils import checkpoint

from ._compiler import describe_target
from ._settings import Settings
from ._targets import SIMULATED_MULTIPROCESSORS, capability_of

CPU, GPU = torch.device("cpu"), torch.device("cuda", 0)
MARK = "_tt_opt_is_on_gpu"
MEMORY_BYTES = 16 << 30

# What a tensor on the GPU answers.
ANSWERS = {
    torch.Tensor.device.__get__: GPU,
    torch.Tensor.is_cuda.__get__: True,
    torch.Tensor.is_cpu.__get__: False,
    torch.Tensor.get_device: 0,
}
NAME_DEVICES = (torch.device, torch._C._nn._parse_to)
# They share their source's memory if it is on the right device.
MAY_SHARE = (torch.as_tensor, torch.asarray)
# A GPU sums their gradients in f32, and the CPU in the operands' type.
SUM_IN_F32 = (torch.nn.functional.layer_norm, torch.layer_norm)


def _tensors(value: Any) -> Iterator[Any]:
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from _tensors(item)
    elif isinstance(value, torch.Tensor) and torch._C._has_storage(value):
        yield value


def _is_on_gpu(value: Any) -> bool:
    return any(hasattr(tensor.untyped_storage(), MARK) for tensor in _tensors(value))


def _mark(value: Any, except_for: Any = ()) -> Any:
    kept = [tensor.untyped_storage() for tensor in _tensors(except_for)]
    for tensor in _tensors(value):
        if not any(tensor.untyped_storage() is storage for storage in kept):
            setattr(tensor.untyped_storage(), MARK, True)
    return value


def _names_gpu(device: Any) -> bool:
    return isinstance(device, int) or torch.device(device).type == "cuda"


def _move(tensor: Any, *arguments: Any, copy: bool = False, **named: Any) -> Any:
    """Tensor.to."""
    if arguments and isinstance(other := arguments[0], torch.Tensor):
        arguments = (GPU if _is_on_gpu(other) else other.device, other.dtype, *arguments[1:])
    if arguments and type(arguments[0]) is int:
        arguments = (GPU, *arguments[1:])
    if type(named.get("device")) is int:
        named["device"] = GPU
    device, dtype, _, layout = torch._C._nn._parse_to(*arguments, **named)
    to_gpu = _names_gpu(device) if device else _is_on_gpu(tensor)
    copy = copy or to_gpu != _is_on_gpu(tensor)
    moved = tensor.to(CPU if to_gpu else device, dtype, copy=copy, memory_format=layout)
    return _mark(moved) if to_gpu else moved


def _copied(function: Any, arguments: Any, named: dict[str, Any]) -> Any:
    """One of MAY_SHARE, to the other device."""
    if function is torch.as_tensor:
        return function(*arguments, **named).clone()
    if named.get("copy") is False:
        raise ValueError("can't alias memory on another device")
    return function(*arguments, **{**named, "copy": True})


def _widened(value: Any) -> Any:
    is_narrow = isinstance(value, torch.Tensor) and value.dtype in (torch.half, torch.bfloat16)
    return value.float() if is_narrow else value


def _in_f32(function: Any, arguments: Any, named: dict[str, Any]) -> Any:
    result = function(*map(_widened, arguments), **{k: _widened(v) for k, v in named.items()})
    return result.to((arguments[0] if arguments else named["input"]).dtype)


class _Mode(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        named = dict(kwargs or {})
        if function in ANSWERS and _is_on_gpu(args):
            return ANSWERS[function]
        if function is torch.Tensor.to:
            return _move(*args, **named)
        if function in (torch.Tensor.cuda, torch.Tensor.cpu):
            place = GPU if function is torch.Tensor.cuda else CPU
            return _move(args[0], place, memory_format=named.get("memory_format"))
        if function is torch.Tensor.type_as:
            return _move(*args, *named.values())
        if function is torch.Tensor.pin_memory:
            return args[0].clone()
        if function in NAME_DEVICES:
            return function(*args, **named)

        inputs, device = [args, list(named.values())], named.get("device")
        if device is None and function in default_devices._device_constructors():
            device = default_devices.CURRENT_DEVICE
        on_gpu = _is_on_gpu(inputs) if device is None else _names_gpu(device)
        if device is not None and on_gpu:
            named["device"] = CPU
        named.pop("pin_memory", None)
        if on_gpu and function in SUM_IN_F32:
            return _mark(_in_f32(function, args, named))
        if function in MAY_SHARE and on_gpu != _is_on_gpu(inputs):
            result = _copied(function, args, named)
        else:
            result = function(*args, **named)
        # An input that comes back, as from `on_cpu.copy_(on_gpu)`, stays where it was.
        return _mark(result, except_for=inputs) if on_gpu else result


class _Engine:
    """PyTorch leaves a mode while it handles `backward`, in which the program's code runs."""

    def __init__(self, engine: Any) -> None:
        self._engine = engine

    def __getattr__(self, name: str) -> Any:
        return getattr(self._engine, name)

    def run_backward(self, *arguments: Any, **named: Any) -> Any:
        apply = torch.autograd.function.BackwardCFunction.apply

        def apply_to_marked(context: Any, *gradients: Any) -> Any:
            return apply(context, *_mark(gradients))

        with contextlib.ExitStack() as stack:
            if _is_on_gpu(arguments[0] if arguments else named.get("tensors")):
                owner = torch.autograd.function.BackwardCFunction
                stack.enter_context(mock.patch.object(owner, "apply", apply_to_marked))
            stack.enter_context(_Mode())
            return self._engine.run_backward(*arguments, **named)


_torchs_register_kernel = CustomOpDef.register_kernel


def _register_kernel(op: Any, device_types: Any, body: Any = None, /) -> Any:
    """A custom operator's body runs outside the mode, and is chosen as for the CPU."""
    bodies = vars(op).setdefault("_tt_opt_bodies", {})

    def run_for_device(*arguments: Any, **named: Any) -> Any:
        device = "cuda" if _is_on_gpu([arguments, list(named.values())]) else "cpu"
        body = bodies.get(device) or bodies.get(None) or bodies.get("cuda") or bodies["cpu"]
        with _Mode():
            return body(*arguments, **named)

    def register(body: Any) -> Any:
        names = [device_types] if isinstance(device_types, str) else device_types or [None]
        bodies.update(dict.fromkeys(names, body))
        is_ours = bool({"cpu", "cuda", None} & {*names})
        kinds = "cpu" if "cuda" in names else device_types
        _torchs_register_kernel(op, kinds, run_for_device if is_ours else body)
        return body

    return register(body) if body else register


# torch.save and torch.load handle storages, which no mode sees.
_torchs_move, _torchs_location = torch.storage._to, torch.serialization.location_tag


def _move_storage(storage: Any, device: Any, non_blocking: bool = False) -> Any:
    to_gpu = _names_gpu(device)
    if to_gpu != hasattr(storage, MARK):
        storage = storage.clone()
    if not to_gpu:
        return _torchs_move(storage, device, non_blocking)
    setattr(storage, MARK, True)
    return storage


def _location(storage: Any) -> Any:
    return str(GPU) if hasattr(storage, MARK) else _torchs_location(storage)


def _checkpoint_metadata(tensor: Any) -> Any:
    """A checkpoint reads this inside an operator, where no mark shows, and compares it outside."""
    with torch._C.DisableTorchFunction():
        return checkpoint._default_meta_extractor(tensor)


def _nothing(*_: Any, **__: Any) -> None:
    pass


class _Stream(contextlib.nullcontext):  # type: ignore[type-arg]
    """Also stands for a device's context. Every launch has ended when it returns."""

    cuda_stream = 0
    synchronize = wait_stream = wait_event = _nothing

    def __init__(self, *_: Any, **__: Any) -> None:
        super().__init__(self)

    def record_event(self, event: Any = None) -> Any:
        return event or _Event()


class _Event:
    synchronize = wait = _nothing

    def __init__(self, *_: Any, **__: Any) -> None:
        self.record()

    def record(self, stream: Any = None) -> None:
        self.seconds = time.perf_counter()

    def query(self) -> bool:
        return True

    def elapsed_time(self, end: _Event) -> float:
        return (end.seconds - self.seconds) * 1000


class _Generator(torch.Generator):  # type: ignore[misc]
    def __new__(cls, device: Any = None) -> Any:
        return super().__new__(cls)


def _cuda_functions(target: str) -> dict[str, Any]:
    major, minor = divmod(capability_of(target), 10)
    shared_bytes = describe_target(target)["shared_bytes"]
    properties = SimpleNamespace(
        name=f"NVIDIA {target}, simulated",
        major=major,
        minor=minor,
        total_memory=MEMORY_BYTES,
        multi_processor_count=SIMULATED_MULTIPROCESSORS,
        warp_size=32,
        regs_per_multiprocessor=65536,
        max_threads_per_multi_processor=2048,
        shared_memory_per_block_optin=shared_bytes,
        shared_memory_per_multiprocessor=shared_bytes,
    )
    answers = {
        "is_available": True,
        "is_bf16_supported": True,
        "is_current_stream_capturing": False,
        "device_count": 1,
        "current_device": 0,
        "get_device_capability": (major, minor),
        "get_device_name": properties.name,
        "get_device_properties": properties,
        "mem_get_info": (MEMORY_BYTES, MEMORY_BYTES),
        **dict.fromkeys(["memory_allocated", "max_memory_allocated", "memory_reserved"], 0),
        **dict.fromkeys(["init", "set_device", "synchronize", "reset_peak_memory_stats"]),
    }
    streams = ["Stream", "stream", "current_stream", "default_stream", "device", "device_of"]
    return {
        **{name: lambda *_, answer=answer, **__: answer for name, answer in answers.items()},
        **dict.fromkeys(streams, _Stream),
        "Event": _Event,
        "manual_seed": torch.default_generator.manual_seed,
        "manual_seed_all": torch.default_generator.manual_seed,
        "initial_seed": torch.default_generator.initial_seed,
        "get_rng_state": lambda device=None: torch.get_rng_state(),
        "get_rng_state_all": lambda: [torch.get_rng_state()],
        "set_rng_state": lambda new_state, device=None: torch.set_rng_state(new_state),
        "set_rng_state_all": lambda new_states: torch.set_rng_state(next(iter(new_states))),
    }


_changes = contextlib.ExitStack()


def select(settings: Settings | None) -> None:
    """Stands in for CUDA if the settings have a device, and otherwise stops doing so."""
    _changes.close()
    if settings and settings.device:
        target = describe_target(settings.target)["target"]
        variable = torch.autograd.Variable
        engine = _Engine(variable._execution_engine)
        _changes.enter_context(mock.patch.multiple(torch.cuda, **_cuda_functions(target)))
        _changes.enter_context(mock.patch.object(torch, "Generator", _Generator))
        _changes.enter_context(mock.patch.object(variable, "_execution_engine", engine))
        checks = checkpoint._allowed_determinism_checks_to_fns
        _changes.enter_context(mock.patch.dict(checks, default=_checkpoint_metadata))
        _changes.enter_context(mock.patch.object(torch.storage, "_to", _move_storage))
        _changes.enter_context(mock.patch.object(torch.serialization, "location_tag", _location))
        _changes.enter_context(mock.patch.object(CustomOpDef, "register_kernel", _register_kernel))
        _changes.enter_context(_Mode())
