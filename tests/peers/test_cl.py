"""PyOpenCL's array layer."""

import numpy as np
import pytest
import scipy.special
from common import assert_same, sample

import pygpu
from pygpu import cl
from pygpu.cl.elementwise import ElementwiseKernel
from pygpu.cl.reduction import ReductionKernel


@pytest.fixture(scope="module")
def context():
    platform = cl.get_platforms()[0]
    properties = [(cl.context_properties.PLATFORM, platform)]
    return cl.Context(None, properties, cl.device_type.GPU)


@pytest.fixture
def queue(context):
    with cl.CommandQueue(context) as queue:
        yield queue


def test_dot_product_with_and_without_a_queue(context, queue):
    kernel = ReductionKernel(
        context,
        np.float32,
        neutral="0",
        reduce_expr="a+b",
        map_expr="x[i]*y[i]",
        arguments="__global float *x, __global const float *y",
    )
    for a in (
        cl.array.arange(400, dtype=np.float32),
        cl.array.arange(400, np.float32),
        cl.array.arange(context, queue, 400, dtype=np.float32),
        cl.array.arange(queue, 400, dtype=np.float32),
    ):
        assert kernel(a, a).get() == pytest.approx(21253400)
    result, event = kernel(a, a, queue=queue, range=slice(1, 4), wait_for=[], return_event=True)
    event.wait()
    assert float(result) == 14


def test_platform_and_devices(context):
    device = cl.get_platforms()[0].get_devices(device_type=cl.device_type.GPU)[0]
    assert device is context.devices[0] is cl.create_some_context(interactive=False).devices[0]
    assert device.get_info(cl.device_info.NAME) == pygpu.current_device().name
    assert cl.device_type.to_string(device.type) == "GPU"
    assert device.global_mem_size > 0 and device.max_compute_units > 0
    with pytest.raises(cl.LogicError, match="devices"):
        cl.Context(dev_type=cl.device_type.ACCELERATOR)
    with pytest.raises(NotImplementedError, match="SourceModule"):
        cl.Program(context, "__kernel void f() {}")


def test_a_queue_chooses_the_device():
    before = pygpu.current_device()
    queue = cl.CommandQueue(cl.Context(dev_type=cl.device_type.CPU))
    assert cl.array.zeros(queue, 3, "f4").device.kind == "cpu"
    assert pygpu.current_device() is before


def test_arrays(context, queue):
    host = sample((3, 4))
    pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
    a = cl.array.to_device(queue, host, allocator=pool)
    b = cl.array.Array(queue, (3, 4), np.float32)
    assert isinstance(a + 1, cl.array.Array)
    assert (a.queue, a.context, a.events) == (queue, context, [])
    b.set(2 * host, queue=queue)
    target = np.empty_like(host)
    b.with_queue(queue).get(queue, target)
    np.testing.assert_array_equal(target, 2 * host)
    b.fill(1, queue=queue, wait_for=[]).finish()
    assert_same(b.astype("i4", queue=queue).copy(queue=queue), np.ones((3, 4), "i4"))
    assert_same(cl.array.empty(queue, 4, "f4", data=a.base_data, offset=16), host[1])
    assert_same(cl.array.as_strided(a, (3,), (20,)), host.diagonal())
    with pytest.raises(TypeError, match="CommandQueue"):
        cl.array.zeros(3, "f4", queue="first")


def test_array_functions(queue):
    x, z = np.arange(-3, 9, dtype="i4"), sample(6, "c8")
    a, c = cl.array.to_device(queue, x), cl.array.to_device(queue, z)
    for actual, expected in [
        (cl.array.sum(a, queue=queue, slice=slice(2, 5), initial=10), x[2:5].sum(dtype="i4") + 10),
        (cl.array.dot(a, a, queue=queue), x @ x),
        (cl.array.max(a, queue), x.max()),
        (cl.array.min(a), x.min()),
        (cl.array.any(a), np.int8(1)),
        (cl.array.all(a), np.int8(0)),
        (cl.array.cumsum(a), x.cumsum(dtype="i4")),
        (cl.array.diff(a), np.diff(x)),
        (cl.array.take(a, abs(a), queue=queue), x[abs(x)]),
        (cl.array.if_positive(a, a, -a, None, queue), abs(x)),
        (cl.array.maximum(a, 2, queue=queue), np.maximum(x, 2)),
        (cl.array.hstack([a, a]), np.hstack([x, x])),
    ]:
        assert_same(actual, expected)
    assert_same(cl.array.vdot(c, c + 1), np.vdot(z, z + 1), ulps=8)


def test_opencl_c(context, queue):
    kernel = ElementwiseKernel(
        context,
        "__global float *restrict z, global const uchar *u, float4 *v, ulong skip",
        """if (i == skip) PYOPENCL_ELWISE_CONTINUE;
        __global const uchar *at = u + i;
        float4 w = 2 * v[i] - (float4)(1) + OFFSET;
        w /= 2.0f;
        v[i] = -w;
        z[i] = clamp(mad(convert_float(*at), weights[1], w.s0), 0, MAXFLOAT) + dot(w, w)
            + native_sqrt(4.0f) + pown(2.0f, 3) + sign(-M_PI_F) + select(1, 2, i > 1)
            + convert_uchar_sat(300.0f) + convert_short_sat(-70000) + popcount((char)-1)
            + rotate((uchar)129, 1) + clz((ushort)1) + as_int(0.0f) + length((float2)(3, 4))
            + hadd(5, 8) + mul_hi(-3, 1 << 30) + mul_hi(1ul << 63, 6ul) * 1.0f
            + (get_global_id(0) < get_global_size(0)) + twice(&z[i]);""",
        options=["-cl-mad-enable"],
        preamble="""#pragma OPENCL EXTENSION cl_khr_fp64 : enable
        #define OFFSET (float4)(0, 1, \\
                                2, 3)
        __constant float weights[] = {1, 0.5f};
        inline float twice(__global float *p) { return 2 * *p; }""",
    )
    parts, u = np.arange(16, dtype="f4").reshape(4, 4), np.uint8([2, 4, 6, 8])
    z = cl.array.zeros(queue, 4, "f4") + 1
    v = cl.array.to_device(queue, parts.view(cl.cltypes.float4)[:, 0])
    cl.wait_for_events([kernel(z, cl.array.to_device(queue, u), v, 3, queue=queue)])
    w = (2 * parts - 1 + np.arange(4)) / 2
    constants = 2 + 8 - 1 + 255 - 32768 + 8 + 3 + 15 + 5 + 6 - 1 + 3 + 1 + 2
    expected = u / 2 + w[:, 0] + (w * w).sum(1) + [1, 1, 2, 2] + constants
    assert z.tolist() == [*expected[:3], 1]
    assert v.tolist()[1] == tuple(-w[1])


def test_vectors_of_three_take_the_room_of_four(context):
    types = cl.cltypes
    fields = [("mass", "f4"), ("at", types.float3)]
    body, declaration = cl.tools.match_dtype_to_c_struct(None, "point_mass", fields)
    assert (types.float3.itemsize, body.itemsize, types.ones_int3().item()) == (
        16,
        32,
        (1, 1, 1, 0),
    )
    cl.tools.get_or_register_dtype("point_mass", body)
    kernel = ElementwiseKernel(
        context,
        "__global point_mass *p, __global const float3 *v, float3 axis",
        "p[i].at = cross(v[i], axis) + convert_float3((int3)(1, 2, 3)); p[i].mass = sizeof(float3)",
        preamble=declaration,
    )
    rows, out = np.arange(8, dtype="f4").reshape(2, 4), cl.array.zeros(2, body)
    kernel(out, cl.array.to_device(rows.view(types.float3)), types.make_float3(0, 0, 1))
    expected = np.cross(rows[:, :3], [0, 0, 1]) + np.array([1, 2, 3])
    assert out.get().view("f4").reshape(2, 8)[:, [0, 4, 5, 6]].tolist() == [
        [16, *row] for row in expected
    ]


def test_complex_helpers(context, queue):
    kernel = ElementwiseKernel(
        context,
        "cfloat_t a, cfloat_t *x, cdouble_t *z",
        "z[i] = cdouble_cast(cfloat_add(cfloat_mul(a, x[i]), cfloat_rdivide(2, cfloat_exp(x[i]))));"
        "z[i].imag += x[i].x",
        preamble="#define PYOPENCL_DEFINE_CDOUBLE\n#include <pyopencl-complex.h>",
    )
    x = sample(70001, "c8")
    a, z = cl.array.to_device(queue, x), cl.array.empty(queue, x.shape, "c16")
    kernel(2j, a, z)
    assert_same(z, (2j * x + 2 / np.exp(x) + 1j * x.real).astype("c16"), atol=1e-4)
    total = ReductionKernel(context, np.complex64, "cfloat_new(0, 0)", "cfloat_add(a, b)")
    assert_same(total(a[:100]), x[:100].sum(), atol=1e-4)


def test_struct_reduction_and_atomics(context, queue):
    fields = [("seen", "i1"), ("at", cl.cltypes.float2), ("count", "i2")]
    dtype, declaration = cl.tools.match_dtype_to_c_struct(queue.device, "tally", fields)
    assert dtype.itemsize == 24
    cl.tools.get_or_register_dtype("tally", dtype)
    preamble = """
        tally one(int count) { tally t = {1, (float2)(0), (short)count}; return t; }
        tally join(tally a, tally b) { a.count += b.count; return a; }"""
    expressions = "one(0)", "join(a, b)", "one((atomic_inc(calls), x[i]))"
    kernel = ReductionKernel(
        context, dtype, *expressions, "int *x, int *calls", preamble=declaration + preamble
    )
    calls = cl.array.zeros(queue, 1, "i4")
    assert kernel(cl.array.arange(queue, 100, dtype="i4"), calls).get()["count"] == 4950
    assert int(calls[0]) == 100


def test_copies(queue):
    a, b = cl.array.zeros(queue, 4, "i4"), cl.array.zeros(queue, 4, "i4")
    host = np.zeros(3, "i4")
    cl.enqueue_copy(queue, a.data, np.int32([1, 2, 3]), dst_offset=4)
    cl.enqueue_copy(queue, b.data, a.data, src_offset=8)
    cl.enqueue_copy(queue, host, b.data).wait()
    assert host.tolist() == [2, 3, 0]
    with pytest.raises(cl.LogicError, match="offset"):
        cl.enqueue_copy(queue, b.data, a.data, src_offset=20)


def test_scans(context, queue):
    x = np.random.default_rng(0).integers(0, 9, 5000).astype("i4")
    a = cl.array.to_device(queue, x)
    before = cl.scan.ExclusiveScanKernel(context, np.int32, "mad24(a, 1, b)", "0")
    assert_same(before(a, "new", queue=queue), x.cumsum(dtype="i4") - x)
    segmented = cl.scan.GenericScanKernel(
        context,
        np.float64,
        "__global int *x, __global double *out",
        input_expr="x[i]",
        scan_expr="across_seg_boundary ? b : a + b",
        neutral="0",
        output_statement="out[i] = item + prev_item + N",
        is_segment_start_expr="a < previous",
        input_fetch_exprs=[("previous", "x", -1)],
    )
    out = cl.array.zeros(queue, x.size, "f8")
    segmented(a, out, size=4000).wait()
    runs = np.split(x[:4000], np.flatnonzero(np.diff(x[:4000]) < 0) + 1)
    expected = np.concatenate([2 * run.cumsum() - run + 4000.0 for run in runs])
    assert_same(out, np.pad(expected, (0, 1000)))


def test_algorithms(context, queue):
    x = np.random.default_rng(0).integers(0, 9, 5000).astype("i4")
    a = cl.array.to_device(queue, x)
    large, small, count, _ = cl.algorithm.partition(a, "ary[i] > limit", [("limit", np.int32(5))])
    assert_same(large[: int(count)], x[x > 5])
    assert_same(small[: x.size - int(count)], x[x <= 5])
    distinct, count, _ = cl.algorithm.unique(a)
    assert_same(distinct[: int(count)], x[np.diff(x, prepend=-1) != 0])
    assert int(cl.algorithm.unique(a[:0])[1]) == 0
    sort = cl.algorithm.RadixSort(context, "int *x", "x[i] + 1", ["x"])
    assert_same(sort(a, key_bits=2)[0][0], x[np.argsort((x + 1) % 4, stable=True)])


def test_only_a_profiling_queue_times_kernels(context, queue):
    kernel = ElementwiseKernel(context, "long *z", "z[i] = i - 1")
    z = cl.array.empty(queue, 3, "i8")
    with pytest.raises(cl.LogicError, match="PROFILING_ENABLE"):
        _ = kernel(z).profile
    timed = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    profile = kernel(z, queue=timed).profile
    assert profile.end >= profile.start
    assert z.tolist() == [-1, 0, 1]


def test_clmath(queue):
    x = np.array([-2.5, -0.75, 0.25, 0.49999999999999994, 1.5, 3.125])
    a = cl.array.to_device(queue, x)
    expected = {
        "round": [-3.0, -1, 0, 0, 2, 3],
        "sinpi": np.sin(np.pi * x),
        "cospi": np.cos(np.pi * x),
        "atanpi": np.arctan(x) / np.pi,
        "exp10": 10**x,
        "logb": np.floor(np.log2(abs(x))),
        "cbrt": np.cbrt(x),
        "erf": scipy.special.erf(x),
        "lgamma": scipy.special.gammaln(x),
        "tgamma": scipy.special.gamma(x),
    }
    results = {name: getattr(cl.clmath, name)(a, queue=queue) for name in expected}
    for name, result in results.items():
        assert_same(result, expected[name], ulps=16, atol=2e-15)
    assert_same(cl.clmath.atan2(a, a + 1, queue), np.arctan2(x, x + 1), ulps=4)


def test_clrandom(context, queue):
    floats = cl.clrandom.rand(queue, (50, 40), np.float32, a=2, b=5).get()
    assert floats.dtype == np.float32 and 2 <= floats.min() < 2.2 and 4.8 < floats.max() <= 5
    assert set(cl.clrandom.rand(queue, 500, np.int32, a=-1, b=2).tolist()) == {-1, 0, 1}
    first, second = (cl.clrandom.PhiloxGenerator(context, seed=7) for _ in range(2))
    normal = first.normal(queue, 4000, np.float64, mu=3, sigma=2).get()
    assert_same(second.normal(queue, 4000, np.float64, mu=3, sigma=2), normal)
    assert (normal.mean(), normal.std()) == pytest.approx((3, 2), abs=0.15)
    vectors = cl.clrandom.PhiloxGenerator(context, key=[1, -2]).uniform(queue, 9, cl.cltypes.float2)
    assert len(set(vectors.get().view("f4"))) == 18


def test_uniform_floats_never_round_up_to_their_bound():
    values = cl.clrandom.rand(100, np.float32, a=2**24, b=2**24 + 2)
    assert values.tolist() == [2**24] * 100
