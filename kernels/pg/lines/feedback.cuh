// The feedback of a filter of any order, in place, with a block for each line. The text before it
// defines Value. Each sample is final when its turn comes, and is then taken off the later ones.
// No sample affects the next `delay` - 1, so `delay` of them have their turn together.
#pragma once
#include "pg/lines/samples.cuh"

extern "C" __global__ void __launch_bounds__(PG_MAX_BLOCK_THREADS)
    pygpu_feedback(Value *lines, pg::i64 length, pg::i64 inner, const Value *__restrict__ a,
                   int delay, int order) {
    using namespace pg;
    Value *line = lines + blockIdx.x / inner * (length + order) * inner + blockIdx.x % inner;
    for (i64 start = 0; start < length; start += delay, line += delay * inner) {
        const int count = int(clamped<i64>(length - start, 0, delay));
        for (int later = delay + threadIdx.x; later < count + order; later += blockDim.x) {
            Value sum = line[later * inner];
            const int end = clamped(later - delay + 1, 0, count);
            for (int i = clamped(later - order, 0, end); i < end; i++)
                sum = multiply_add(-a[later - i], line[i * inner], sum);
            line[later * inner] = sum;
        }
        __syncthreads();
    }
}
