// The kernel for a tape without reductions. The generated text before it defines `Program`.
#pragma once

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)
    pygpu_fused(PG_PARAMETER(pg::Arguments) a) {
    pg::Count x, y;
    pg::locate_thread(a, x, y);
    if (x < a.threads[0] && (!Layout::RANK_Y || y < a.threads[1]))
        pg::Program().step(pg::Stage<0>(), pg::Cursor(a, x, y));
}
