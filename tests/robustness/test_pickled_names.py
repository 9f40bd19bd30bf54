"""Pickles and tracebacks hold documented names only, so that private code is free to move."""

import copy
import inspect
import pickle
import pickletools
import pkgutil
import re
import runpy
import traceback
from importlib.util import find_spec
from pathlib import Path
from types import MethodType

import numpy as np
import pytest
from common import clean_output, environment, run_python

import pygpu
from pygpu import cl, driver, fft, gpuarray, special

STORE = runpy.run_path(str(Path(__file__).parents[1] / "data" / "0.1.0" / "store.py"))
MODULES = ["pygpu"] + [
    module.name
    for module in pkgutil.walk_packages(pygpu.__path__, "pygpu.")
    if "._" not in module.name
    and ".auto" not in module.name  # which would push a context
    and (module.name != "pygpu.dask" or find_spec("dask"))
]


# These attributes are an instance's whole state. Pickles of 0.1.0 hold them too, so none can be
# renamed without a __setstate__ that takes the old name.
STORED_ATTRIBUTES = {
    "broadcast": "_arrays",
    "generators": "_bits _directions _generator _positions _scrambles",
    "OpenCL's kernels": """_is_segmented _kernel _key_dtype _parameters _positions _read _scan
        _write _write_keys""",
    "pools": "_bits _held _holding _lent_bytes",
    "pitched copies": "_ends",
    "DynamicModule": "_options _texts",
    "NumPy's vectorize": " ".join(vars(np.vectorize(abs))),
}


def private_names(value):
    """The private modules, classes and other attributes that the pickle of a value names."""
    found = set()
    # This protocol has one instruction for a module and a name together.
    for instruction, text, _ in pickletools.genops(pickle.dumps(value, 3)):
        if instruction.name == "GLOBAL" and re.match(r"pygpu.*[. ]_[^_]", text):
            found.add(text.replace(" ", "."))
        elif instruction.name == "BINUNICODE" and re.fullmatch(r"(pygpu\S*[.:])?_[^_]\S*", text):
            found.add(text)
    return found - set(" ".join(STORED_ATTRIBUTES.values()).split())


def is_pygpus(value):
    return (getattr(value, "__module__", None) or "").startswith("pygpu")


def public_objects(module):
    """pygpu's own functions, classes, methods and constants in a documented module, by name."""
    names = getattr(module, "__all__", None) or [name for name in vars(module) if name[0] != "_"]
    for name in names:
        if is_pygpus(value := getattr(module, name)):
            yield name, value
            for method, member in inspect.getmembers(value) if inspect.isclass(value) else ():
                is_public = method[0] != "_" or (method[1] == "_" and method in vars(value))
                if is_public and is_pygpus(member) and callable(member):
                    yield f"{name}.{method}", member


@pytest.mark.parametrize("module", MODULES)
def test_what_a_module_lists(module):
    faults = {}
    for name, value in public_objects(pkgutil.resolve_name(module)):
        try:
            if private := private_names(value):
                faults[name] = private
            elif callable(value) and not isinstance(value, MethodType):
                assert pickle.loads(pickle.dumps(value)) is value
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            faults[name] = error
    assert not faults


def other_objects():
    """The kinds that 0.1.0 did not have, and those of NumPy's kinds that need no kernels."""
    vector = pygpu.asarray([3, 1, 2])
    with pygpu.profile() as profile:
        vector.get()
    yield "Transfer", profile.transfers[0]
    yield "poly1d", pygpu.poly1d([1.0, 2.0])
    yield "vectorize", pygpu.vectorize(abs)
    yield "named result", pygpu.linalg.QRResult(vector, vector)
    yield "scalar", vector[0]
    yield "array in the other byte order", pygpu.asarray(np.ones(2), ">f8")
    yield "PyCUDA's mask", gpuarray.to_gpu(np.ones(2)) > 0
    yield "PyOpenCL's mask", cl.array.to_device(np.ones(2)) > 0
    yield "TypeMismatch", pygpu.TypeMismatch("a message")


# The functions with which 0.1.0 made the objects that it stored. Here they make today's.
GROUPS = """arrays parts_of_arrays generators kernels opencls_kernels plans errors pycudas_objects
    measurements"""


@pytest.mark.parametrize(
    "group", [*map(STORE.get, GROUPS.split()), other_objects], ids=lambda group: group.__name__
)
def test_each_kind_of_instance(group):
    for kind, value in group():
        if isinstance(value, Exception):
            value.__traceback__ = None  # which Dask, once imported, would pickle too
        assert not private_names(value), kind


def test_the_check_finds_private_names():
    assert private_names([pygpu._core.as_array, {"_size": 1}]) == {"pygpu._core.as_array", "_size"}


@pytest.mark.parametrize(
    "program",
    [
        "pygpu.ElementwiseKernel('float a, float *x', 'x[i] = a')",
        "from pygpu import curandom; curandom.generate_direction_vectors(1)",
        "from pygpu.autoinit import context, device; context, device.get_attributes()",
    ],
)
def test_an_object_whose_own_module_was_never_imported(program):
    *imports, value = program.split("; ")
    code = "; ".join(["import pickle, pygpu", *imports, f"print(pickle.dumps([{value}], 3))"])
    assert not re.search(r"pygpu[\w.]*\._", clean_output(run_python(code, env=environment())))


def test_tracebacks():
    for error, name in [
        (pygpu.LogicError, "pygpu.LogicError"),
        (driver.MemoryError, "pygpu.OutOfMemoryError"),
        (cl.LogicError, "pygpu.cl.LogicError"),
    ]:
        assert traceback.format_exception_only(error("why")) == [f"{name}: why\n"]


def test_a_device_is_made_from_its_name():
    assert pygpu.Device("cpu") is pygpu.empty(0, device="cpu").device
    with pytest.raises(ValueError, match="'tpu' is not a device"):
        pygpu.Device("tpu")


class Filler(pygpu.ElementwiseKernel):
    def __init__(self, value):
        super().__init__("int *x", f"x[i] = {value}")
        self.value = value


class SquarePlan(fft.Plan):
    def __init__(self, side):
        super().__init__((side, side))
        self.side = side


def test_a_subclass_may_have_a_constructor_of_its_own():
    kernel, plan = pickle.loads(pickle.dumps([Filler(7), SquarePlan(2)]))
    assert (type(kernel), kernel.value, kernel.operation) == (Filler, 7, "x[i] = 7")
    assert (type(plan), plan.side, plan.shape) == (SquarePlan, 2, (2, 2))


def test_an_error_can_be_rebuilt_as_dask_does_it():
    for error in pygpu.OutOfMemoryError, pygpu.LogicError, pygpu.TypeMismatch, driver.LeftOutError:
        assert type(error.__new__(error)) is error


@pytest.mark.parametrize("protocol", range(2, 6))
def test_constants_load_as_themselves(protocol):
    constants = pygpu.mgrid, pygpu.ogrid, pygpu.r_, pygpu.c_, cl.device_info, gpuarray.vec
    for constant in (*constants, pygpu.add, special.erf, special.exp2, pygpu.current_device()):
        assert pickle.loads(pickle.dumps(constant, protocol)) is constant is copy.copy(constant)


NAMES_AFTER_IMPORTS = """
import importlib
for module in {modules}:
    importlib.import_module(module)
for module in map(importlib.import_module, sorted({modules})):
    for name in getattr(module, "__all__", ()):
        value = getattr(module, name)
        methods = dir(value) if isinstance(value, type) else ()
        for each in value, *(getattr(value, method, None) for method in methods):
            if str(getattr(each, "__module__", None)).startswith("pygpu"):
                print(each.__module__, getattr(each, "__qualname__", name))
"""


def test_no_name_depends_on_the_order_of_imports():
    modules = [module for module in MODULES if module != "pygpu.dask"]  # slow, and shares nothing
    forward, backward = (
        clean_output(run_python(NAMES_AFTER_IMPORTS.format(modules=order), env=environment()))
        for order in (modules, modules[::-1])
    )
    assert set(forward.splitlines()) ^ set(backward.splitlines()) == set()
