"""From LLVM's assembly language to machine code for this processor."""

import functools
import hashlib
import os
import sys
import threading
from typing import Any, NamedTuple

import llvmlite
import llvmlite.binding as llvm

from scratchnn.backend.cpu import cache


class Machine(NamedTuple):
    triple: str
    cpu: str
    features: str
    lanes: int  # floats in a vector register
    registers: int


@functools.cache
def this_machine() -> Machine:
    features, triple = llvm.get_host_cpu_features(), llvm.get_process_triple()
    lanes = 16 if features.get("avx512f") else 8 if features.get("avx") else 4
    registers = 16 if triple.startswith("x86") and lanes < 16 else 32
    return Machine(triple, llvm.get_host_cpu_name(), features.flatten(), lanes, registers)


@functools.cache
def _target(machine: Machine) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(machine.triple)
    return target.create_target_machine(machine.cpu, machine.features, opt=2, jit=True)


def object_code(source: str, machine: Machine) -> bytes:
    module, target = llvm.parse_assembly(source), _target(machine)
    module.triple, module.data_layout = target.triple, str(target.target_data)
    module.verify()
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()  # this moves variables into registers
    passes.run(module, llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options()))
    return bytes(target.emit_object(module))


@functools.cache
def _engine() -> Any:
    """Return LLVM's engine, which holds the machine code for as long as the process lives."""
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target(this_machine()))


_lock = threading.Lock()
if sys.platform != "win32":  # a fork waits for the compiler, so the child never finds it half done
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def load(source: str, machine: Machine) -> int:
    """Compile `source`, or find it in the cache, and return the address of its @function."""
    name = (
        "f" + hashlib.sha256(f"{llvmlite.__version__}{machine}{source}".encode()).hexdigest()[:32]
    )
    with _lock:
        if not _engine().get_function_address(name):
            code = cache.read(name)
            if code is None:
                code = object_code(source.replace("@function", f"@{name}"), machine)
                cache.write(name, code)
            _engine().add_object_file(llvm.ObjectFileRef.from_data(code))
            _engine().finalize_object()
        return int(_engine().get_function_address(name))
