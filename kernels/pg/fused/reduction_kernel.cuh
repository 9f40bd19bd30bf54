// The kernel for a tape with reductions. The generated text before it defines `Program`.
//
// A line is the elements that give one result, as a row is for a.sum(axis=1). A block owns a few
// lines, and a stage is one sweep over them. A later stage may use an earlier one's results while
// the line is still in cache. A softmax has three: the maximum, the sum of exponentials, and the
// stores of the quotients.
//
// With Layout::SPLIT there is one stage, gridDim.y blocks share each line, and the last of them to
// arrive merges their results. Program::finish then stores what there is one of per line.
#pragma once

namespace pg {
struct Sweep {
    const Arguments &a;
    u32 thread = ALONG_Y ? threadIdx.y : threadIdx.x; // within its line
    u32 threads = ALONG_Y ? blockDim.y : blockDim.x;
    Count line = ALONG_Y ? Count(blockIdx.x) * blockDim.x + threadIdx.x
                         : Count(blockIdx.x) * blockDim.y + threadIdx.y;
    bool has_line = line < a.threads[!ALONG_Y];

    PG_DEVICE Cursor cursor(Count position) const {
        return ALONG_Y ? Cursor(a, line, position) : Cursor(a, position, line);
    }

    template <int stage = 0> PG_DEVICE void run_stages(Program &program) const {
        const Count end = has_line ? a.threads[ALONG_Y] : 0, stride = gridDim.y * threads;
        u32 steps = 0;
#pragma unroll 1
        for (Count position = blockIdx.y * threads + thread; position < end; position += stride) {
            program.step(Stage<stage>(), cursor(position));
            if (++steps % RUN_LENGTH == 0)
                program.each_accumulator(Stage<stage>(), [](auto &each) { each.set_aside(); });
        }
        program.each_accumulator(Stage<stage>(), [](auto &each) { each.combine_threads(); });
        if constexpr (stage + 1 < Layout::STAGES)
            run_stages<stage + 1>(program);
    }

    PG_DEVICE bool combine_blocks(Program &program) const {
        char *partials = a.workspace + PG_COUNTER_BYTES;
        program.each_accumulator(Stage<0>(), [&](auto &each) {
            if (thread == 0)
                each.publish_to(partials);
            partials += each.partial_bytes();
        });
        if (!arrives_last(a.workspace, blockIdx.x, gridDim.y))
            return false;
        partials = a.workspace + PG_COUNTER_BYTES;
        program.each_accumulator(Stage<0>(), [&](auto &each) {
            each.combine_blocks(partials, thread, threads);
            partials += each.partial_bytes();
        });
        return true;
    }
};
} // namespace pg

extern "C" __global__ void __launch_bounds__(Layout::MAX_THREADS)
    pygpu_fused(PG_PARAMETER(pg::Arguments) a) {
    const pg::Sweep sweep{a};
    pg::Program program;
    sweep.run_stages(program);
    if constexpr (Layout::SPLIT) {
        if (!sweep.combine_blocks(program))
            return;
    } else if constexpr (Layout::STAGES > 1) {
        __syncthreads(); // finish may overwrite what the last stage reads
    }
    if (sweep.thread == 0 && sweep.has_line) {
        pg::Cursor at = sweep.cursor(0);
        at.count = pg::ALONG_Y ? at.count : 1;
        program.finish(at);
    }
}
