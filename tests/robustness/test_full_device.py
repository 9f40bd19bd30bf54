"""NVIDIA's libraries on a GPU that has no memory left, each in a process that has not used it."""

import pytest
from common import output_of

pytestmark = [pytest.mark.whole_gpu, pytest.mark.trips_sanitizer]

PROGRAM = """
a = pygpu.to_gpu(np.eye(1031, dtype="c8"))
def call(): return {}
# Each size class keeps a slab with a free block, so that small results still find room.
spare = [pygpu.empty(n * 2**k, "u1") for n in range(4, 8) for k in range(6, 18) for _ in range(3)]
blocks, size = [], pygpu.current_device().memory_info()[0]
while size >= 2 << 20:
    try:
        blocks.append(pygpu.empty(size, "u1"))
    except MemoryError:
        size //= 2
"""
CALLS = [
    "pygpu.fft.fft(a[0])[0]",
    "(a[:200, :200] @ a[:200, :200])[0, 0]",
    "pygpu.linalg.eigvalsh(a[:50, :50])[0]",
]


@pytest.mark.parametrize("call", CALLS)
def test_a_library_without_room_raises_nothing_but_memory_error(call):
    code = """
try:
    call().item()
except MemoryError:
    pass
del blocks
print(abs(call().item()))
"""
    assert float(output_of(PROGRAM.format(call) + code)) == pytest.approx(1, rel=1e-5)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("dropped", ["del blocks", "blocks.append(blocks); del blocks"])
def test_a_library_gets_the_memory_of_dropped_arrays(call, dropped):
    code = f"import gc; gc.disable()\n{dropped}\nprint(abs(call().item()))"
    assert float(output_of(PROGRAM.format(call) + code)) == pytest.approx(1, rel=1e-5)
