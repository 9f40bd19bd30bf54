"""PYGPU_DEBUG=1."""

import pytest
from common import output_of


def test_fresh_memory_holds_nan():
    code = """
fresh = pygpu.empty(3), pygpu.empty_like(pygpu.ones(3, "f2")), pygpu.GPUArray(3, "c8")
raw = driver.from_device(driver.mem_alloc(12), 3, "f4")
print(all(np.isnan(a.get()).all() for a in fresh), np.isnan(raw).all(), pygpu.zeros(2).get())
"""
    assert output_of(code, PYGPU_DEBUG="1") == "True True [0. 0.]\n"


def test_each_array_is_an_allocation_of_its_own():
    code = """
kept = [pygpu.empty(size, "u1") for size in (3, 1000, 2**20 + 1)]
print(pygpu.stats()["bytes_reserved"], pygpu.stats()["device_allocations"])
"""
    assert output_of(code, PYGPU_DEBUG="1") == f"{4 + 1000 + 2**20 + 4} 3\n"


def errors_of(setup, *lines):
    """What each line raises, there and then."""
    program = f"""
{setup}
for line in {lines!r}:
    try:
        exec(line)
        print("no error")
    except Exception as error:
        print(f"{{type(error).__name__}}: {{error}}")
"""
    return output_of(program, PYGPU_DEBUG="1").splitlines()


def test_errors_that_depend_on_data_come_at_their_line_and_only_once():
    setup = "a, index = pygpu.arange(5), pygpu.to_gpu([1, 7])"
    gather, scatter, power, later = errors_of(
        setup, "a[index]", "a[index] += 0", "a ** -index[0]", "assert a.sum() == 10"
    )
    assert gather.startswith("IndexError: index 7 is out of bounds")
    assert scatter == gather
    assert power.startswith("ValueError")
    assert later == "no error"


@pytest.mark.trips_sanitizer
def test_a_faulty_kernel_fails_at_its_launch():
    setup = 'k = SourceModule("__global__ void k(int *x) { x[1ll << 44] = 1; }").get_function("k")'
    (error,) = errors_of(setup, 'k(pygpu.zeros(1, "i4"), block=1, stream=driver.Stream())')
    assert error.startswith("LaunchError")


def test_bounds_checks_name_the_parameter_and_the_index():
    accesses = [
        "z[i] = x[i + by]",
        "x[i + by]++",
        "z[i] = *(x + i + by)",
        "atomicAdd(&x[i + by], 1)",
        "atomicAdd(x + (i + by), 1)",
    ]
    setup = """
z, whole = pygpu.zeros(5, "i4"), pygpu.zeros(6, "i4")
run = lambda text, by: pygpu.ElementwiseKernel("int *z, int *x, int by", text, "shift")(
    z, whole[:5], by
)
total = pygpu.ReductionKernel("i4", 0, "a + b", "a[i - by]", "int *a, int by", "total")
"""
    assert errors_of(
        setup,
        *[f"run({text!r}, {by})" for text in accesses for by in (0, 1)],
        "assert whole[5] == 0",
        "total(z, 1)",
        "run('z[i] = &x[5] - (x + by)', 7); assert total(z, 0) == -10",
    ) == [
        *["no error", "IndexError: shift: x[5] is out of bounds: 'x' has 5 elements"] * 5,
        "no error",
        "IndexError: total: a[-1] is out of bounds: 'a' has 5 elements",
        "no error",
    ]


def test_exact_allocations_keep_fusion():
    code = """
a = pygpu.to_gpu(np.ones(5, "u1"))
print(pygpu.stats()["bytes_reserved"], (a * 2 + 1).sum().item(), pygpu.stats()["launches"])
"""
    assert output_of(code, PYGPU_EXACT="1").split() == ["8", "15", "1"]
