// The kernel for a tape without reductions. The generated text before it defines `Program`.
#pragma once

namespace pg {
// The few threads at an edge take their lanes one by one, in a loop. Were that unrolled, it would
// need the most registers, and every thread is given as many as the neediest.
template <class Program>
PG_DEVICE void step_with_edges(Program &program, const Arguments &a, Count x, Count y) {
    Cursor at(a, x, y);
    if (at.is_plain<Guarded>()) {
        at.count = LANES; // so that the compiler knows
        return load_and_step<true>(program, Stage<0>(), at);
    }
#pragma unroll 1
    for (int lane = 0; lane < at.count; lane++) {
        Cursor one(a, x, y, lane);
        one.count = 1;
        load_and_step(program, Stage<0>(), one);
    }
}
} // namespace pg

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS, Layout::MIN_BLOCKS)
    pygpu_fused(PG_PARAMETER(pg::Arguments) a) {
    pg::Program program;
    pg::Count x, y;
    pg::locate_thread(a, x, y);
    if (x >= a.threads[0] || (Layout::RANK_Y && y >= a.threads[1]))
        return;
    if constexpr (Layout::HAS_PLAIN_PATH)
        pg::step_with_edges(program, a, x, y);
    else
        pg::load_and_step(program, pg::Stage<0>(), pg::Cursor(a, x, y));
}
