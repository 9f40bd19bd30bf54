// The kernel for a tape with reductions. The generated text before it defines `Program`.
//
// A line is the elements that give one result, as a row is for a.sum(axis=1). A block owns a few
// lines, and a stage is one sweep over them. A later stage may use an earlier one's results. A
// softmax has three: the maximum, the sum of exponentials, and the stores of the quotients. With
// Layout::HELD_STEPS a thread's part of the line stays in its registers throughout; otherwise each
// stage loads it again, from the cache. src/engine/tape/stages.c chooses.
//
// With Layout::SPLIT there is one stage, gridDim.y blocks share each line, and the last of them to
// arrive merges their results. The finish then stores what there is one of per line.
#pragma once

namespace pg {
struct Sweep {
    const Arguments &a;
    u32 thread = ALONG_Y ? threadIdx.y : threadIdx.x; // within its line
    u32 threads = ALONG_Y ? blockDim.y : blockDim.x;
    Count line = ALONG_Y ? Count(blockIdx.x) * blockDim.x + threadIdx.x
                         : Count(blockIdx.x) * blockDim.y + threadIdx.y;
    bool has_line = line < a.threads[!ALONG_Y];
    // The positions along the line that this thread's steps take.
    Count start = Layout::SPLIT ? blockIdx.y * threads + thread : thread;
    Count stride = Layout::SPLIT ? gridDim.y * threads : threads;
    Count end = has_line ? a.threads[ALONG_Y] : 0;

    PG_DEVICE Cursor cursor(Count position) const {
        return ALONG_Y ? Cursor(a, line, position) : Cursor(a, position, line);
    }

    template <int stage>
    static PG_DEVICE void load(Program &program, const Cursor &at, Program::Values &values) {
        if constexpr (Layout::HAS_PLAIN_PATH)
            if (at.is_plain<Guarded>())
                return program.load<true>(Stage<stage>(), at, values);
        program.load<false>(Stage<stage>(), at, values);
    }

    // Takes a step for each of `values`, from `first`, which is within the line. False if the line
    // ended before the last.
    template <int stage, int steps>
    PG_DEVICE bool take_steps(Program &program, Count first,
                              Program::Values (&values)[steps]) const {
        constexpr int BATCH = Program::BATCHES[stage];
#pragma unroll
        for (int step = 0; step < steps; step++) {
            if (step && first + step * stride >= end)
                return false;
            const Cursor at = cursor(first + step * stride);
            if (step % BATCH == 0) {
                load<stage>(program, at, values[step]);
                if constexpr (BATCH > 1) {
#pragma unroll
                    for (int ahead = step + 1; ahead < step + BATCH; ahead++)
                        if (first + ahead * stride < end)
                            load<stage>(program, cursor(first + ahead * stride), values[ahead]);
                }
            }
            program.step(Stage<stage>(), at, values[step]);
        }
        return true;
    }

    template <int stage> PG_DEVICE void take_batches(Program &program) const {
        constexpr int BATCH = Program::BATCHES[stage];
        static_assert(RUN_LENGTH % BATCH == 0);
        u32 steps = 0;
#pragma unroll 1
        for (Count first = start; first < end; first += BATCH * stride) {
            Program::Values values[BATCH];
            steps += BATCH;
            if (take_steps<stage>(program, first, values) && steps % RUN_LENGTH == 0)
                program.each_accumulator(Stage<stage>(), [](auto &each) { each.set_aside(); });
        }
    }

    template <int stage, class Held> PG_DEVICE void run_stages(Program &program, Held &held) const {
        static_assert(Layout::HELD_STEPS < RUN_LENGTH, "a held line is one run");
        constexpr bool is_last = stage + 1 == Layout::STAGES;
        if constexpr (Layout::HELD_STEPS == 0)
            take_batches<stage>(program);
        else if (start < end)
            take_steps<stage>(program, start, held);
        program.each_accumulator(Stage<stage>(),
                                 [](auto &each) { each.template combine_threads<!is_last>(); });
        if constexpr (!is_last)
            run_stages<stage + 1>(program, held);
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
    pg::Program::Values held[Layout::HELD_STEPS ? Layout::HELD_STEPS : 1];
    sweep.run_stages<0>(program, held);
    if constexpr (Layout::SPLIT) {
        if (!sweep.combine_blocks(program))
            return;
    } else if constexpr (Layout::STAGES > 1) {
        __syncthreads(); // finish may overwrite what the last stage reads
    }
    if (sweep.thread == 0 && sweep.has_line) {
        pg::Cursor at = sweep.cursor(0);
        at.count = pg::ALONG_Y ? at.count : 1;
        pg::load_and_step(program, pg::Finish(), at);
    }
}
