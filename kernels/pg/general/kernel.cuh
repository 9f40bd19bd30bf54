// The general kernel, which runs a tape that has no kernel of its own yet. It reads the tape as a
// script (abi/script.h), and so is compiled once for all tapes of the operations that it knows.
//
// Its results have the bits of a fused kernel's. Operations and reducers are the same functions,
// and a reduction has the same grid and merges in the same order as in fused/reduction_kernel.cuh
// and accumulator.cuh. What is a constant there is a variable here.
#pragma once
#include "pg/combine.cuh"
#include "pg/general/machine.cuh"

namespace pg {
// Room for any reducer.
struct Any {
    u64 words[PG_REDUCER_BYTES(16) / 8];
};

// Of 32 bits, and past the cache, as they may come from another block. This function and the next
// are not inlined, as the kernel then compiles sooner.
PG_RARE void copy_words(void *to, const volatile void *from, u32 count) {
#pragma unroll 1
    for (u32 i = 0; i < count; i++)
        static_cast<u32 *>(to)[i] = static_cast<const volatile u32 *>(from)[i];
}

// Merges a reducer with those of the line's other threads.
PG_RARE void combine_line(bool along_y, u32 opcode, u64 *reducer, u32 cells) {
    const auto merge = [=](Any a, Any b) { return reduce(opcode, MERGE, a.words, b.words, 0), a; };
    Any own = {};
    copy_words(&own, reducer, 2 * cells);
    own = along_y ? combine<true, true>(own, merge) : combine<false, true>(own, merge);
    copy_words(reducer, &own, 2 * cells);
}

// One reduction's reducers, in a thread's cells. The runs that were set aside follow the lanes.
struct Accumulator {
    const Machine &machine;
    const pg_script_reduction r;
    const u32 results = machine.header.along_y ? r.lanes : 1;

    PG_DEVICE u64 *reducer(u32 number) const {
        return machine.cells + r.first_cell + number * r.cells;
    }
    PG_DEVICE void clear(u32 count) const {
#pragma unroll 1
        while (count--)
            reduce(r.opcode, EMPTY, reducer(count), nullptr, 0);
    }
    // Merges each of so many reducers into another, which advances by `step`.
    PG_DEVICE void merge(u32 into, u32 step, u32 from, u32 count) const {
#pragma unroll 1
        for (; count--; into += step, from++)
            reduce(r.opcode, MERGE, reducer(into), reducer(from), 0);
    }

    PG_DEVICE void set_aside() const {
        merge(r.lanes, 1, 0, r.lanes);
        clear(r.lanes);
    }

    PG_DEVICE void combine_lanes() const {
        merge(0, 1, r.lanes, r.drifts ? r.lanes : 0);
        merge(0, 0, results, r.lanes - results);
    }

    PG_DEVICE void combine_threads() const {
#pragma unroll 1
        for (u32 lane = 0; lane < results; lane++)
            combine_line(machine.header.along_y, r.opcode, reducer(lane), r.cells);
    }
};

struct Sweep {
    const Machine &machine;
    const bool along_y = machine.header.along_y;
    const u32 thread = along_y ? threadIdx.y : threadIdx.x; // within its line
    const u32 threads = along_y ? blockDim.y : blockDim.x;
    const u32 own_line = along_y ? threadIdx.x : threadIdx.y; // within its block
    const u32 lines = along_y ? blockDim.x : blockDim.y;
    const u64 line = u64(blockIdx.x) * lines + own_line;
    const bool has_line = line < (along_y ? machine.header.threads[0] : machine.header.threads[1]);

    template <class F> PG_DEVICE void each_accumulator(u32 stage, F f) const {
#pragma unroll 1
        for (u32 number = 0; number < machine.header.reductions; number++)
            if (machine.reduction(number).stage == stage)
                f(Accumulator{machine, machine.reduction(number)});
    }

    // The finish is one step, for the first thread of each line.
    PG_DEVICE void take_steps(u32 stage) const {
        const pg_script_header &header = machine.header;
        const bool finishes = stage == PG_FINISH_STAGE;
        const u64 end = !has_line  ? 0
                        : finishes ? 1
                        : along_y  ? header.threads[1]
                                   : header.threads[0];
        const u32 lanes = finishes && !along_y ? 1 : header.lanes;
        u32 steps = 0;
#pragma unroll 1
        for (u64 position = (finishes ? 0 : blockIdx.y * threads) + thread; position < end;
             position += gridDim.y * threads) {
            const u64 x = (along_y ? line : position) * header.lanes;
#pragma unroll 1
            for (u32 lane = 0; lane < lanes && x + lane < header.row_elements; lane++) {
                machine.move_to(x + lane, along_y ? position : line);
                machine.run(stage, lane);
            }
            if (++steps % RUN_LENGTH == 0)
                each_accumulator(stage, [](const Accumulator &each) {
                    if (each.r.drifts)
                        each.set_aside();
                });
        }
    }

    // Calls f(accumulator, where its partial results lie in the workspace).
    template <class F> PG_DEVICE void each_with_partials(F f) const {
        u32 *partials = (u32 *)(machine.header.workspace + PG_COUNTER_BYTES);
        each_accumulator(0, [&](const Accumulator &each) {
            f(each, partials);
            partials += gridDim.x * gridDim.y * lines * each.results * each.r.partial_words;
        });
    }
    PG_DEVICE u32 slot(const Accumulator &each, u32 split, u32 lane) const {
        const u32 number = ((blockIdx.x * gridDim.y + split) * lines + own_line) * each.results;
        return (number + lane) * each.r.partial_words;
    }

    // False in all but the last of the blocks that share these lines.
    PG_DEVICE bool combine_blocks() const {
        each_with_partials([&](const Accumulator &each, u32 *partials) {
#pragma unroll 1
            for (u32 lane = 0; thread == 0 && lane < each.results; lane++)
                copy_words(partials + slot(each, blockIdx.y, lane), each.reducer(lane),
                           each.r.partial_words);
        });
        if (!arrives_last(machine.header.workspace, blockIdx.x, gridDim.y))
            return false;
        each_with_partials([&](const Accumulator &each, u32 *partials) {
            each.clear(each.results);
#pragma unroll 1
            for (u32 split = thread; split < gridDim.y; split += threads)
#pragma unroll 1
                for (u32 lane = 0; lane < each.results; lane++) {
                    Any other;
                    copy_words(&other, partials + slot(each, split, lane), each.r.partial_words);
                    reduce(each.r.opcode, MERGE, each.reducer(lane), other.words, 0);
                }
            each.combine_threads();
        });
        return true;
    }

    // One loop for the stages and the finish, so that the kernel holds the operations once.
    PG_DEVICE void run() const {
#pragma unroll 1
        for (u32 stage = 0;;) {
            each_accumulator(
                stage, [](const Accumulator &each) { each.clear(each.r.lanes << each.r.drifts); });
            take_steps(stage);
            if (stage == PG_FINISH_STAGE || !machine.header.stages)
                return;
            each_accumulator(stage, [](const Accumulator &each) {
                each.combine_lanes();
                each.combine_threads();
            });
            if (++stage < machine.header.stages)
                continue;
            if (gridDim.y > 1 && !combine_blocks())
                return;
            __syncthreads(); // the finish may overwrite what the last stage reads
            stage = PG_FINISH_STAGE;
        }
    }
};
} // namespace pg

// Or else each thread may get a copy of the parameter, as it is indexed by a variable.
#if __CUDA_ARCH__ >= 700 && !defined(PG_CPU)
#define PG_READ_IN_PLACE __grid_constant__
#else
#define PG_READ_IN_PLACE
#endif

extern "C" __global__ void __launch_bounds__(PG_MAX_BLOCK_THREADS)
    pygpu_general(PG_READ_IN_PLACE PG_PARAMETER(pg_script_argument) given) {
    __shared__ pg::u64 script[PG_MAX_SCRIPT_WORDS];
#pragma unroll 1
    for (pg::u32 word = threadIdx.y * blockDim.x + threadIdx.x; word < given.words;
         word += blockDim.x * blockDim.y)
        script[word] = given.far ? given.far[word] : given.inline_words[word];
    __syncthreads();
    pg::u64 cells[PG_CELLS];
    const pg::Machine machine = {script, pg::u32(given.words), cells};
    pg::Sweep{machine}.run();
}
