// Building a signal's pyramid, and walking along it. src/engine/peaks/peaks.h has the terms.
// The text before this file defines Sample, and an Index that holds eight times any position.
#pragma once
#include "pg/abi/peaks.h"
#include "pg/types.cuh"

namespace pg {
struct alignas(2 * sizeof(Sample)) Node {
    Sample low, high;
};

PG_DEVICE Index samples_under(int level) { return Index(1) << PG_PYRAMID_BITS * level; }

struct Signal {
    const Sample *__restrict__ samples;
    Index length;
    const Node *__restrict__ nodes;

    PG_DEVICE Index clamped(i64 position) const {
        return position < 0 ? 0 : position < length ? Index(position) : length - 1;
    }

    // Goes from `at` up to and with `limit`, by steps of +1 or -1. Returns the first position that
    // does not pass, or the one beyond the limit. It climbs while nodes pass, and descends into the
    // first that does not. The test gets a node, and the position at which the walk enters it.
    template <class Test> PG_DEVICE Index walk(Index at, Index limit, int step, Test passes) const {
        int level = 0;
        Index first = -length; // of the level's nodes
        bool climbs = true;
        const auto descend = [&] { first -= length >> PG_PYRAMID_BITS * --level; };
        for (Index left = (limit - at) * step + 1; left > 0;) {
            const Index above = samples_under(level + 1);
            if (climbs && above <= left && ((at + (step < 0)) & (above - 1)) == 0)
                first += length >> PG_PYRAMID_BITS * level++;
            while (samples_under(level) > left)
                descend();
            if (passes(level ? nodes[first + (at >> PG_PYRAMID_BITS * level)]
                             : Node{samples[at], samples[at]},
                       at)) {
                at += step * samples_under(level);
                left -= samples_under(level);
            } else if (level) {
                descend();
                climbs = false;
            } else {
                break;
            }
        }
        return at;
    }

    PG_DEVICE Index edge(Index start, Index limit, int step) const {
        const Sample top = samples[start];
        const auto is_flat = [&](Node node, Index) { return node.low == top && node.high == top; };
        return walk(start + step, limit, step, is_flat) - step;
    }

    PG_DEVICE Index base(Index start, Index limit, int step) const {
        const Sample top = samples[start];
        Sample lowest = top;
        Index near = start; // where the node with the lowest sample begins
        walk(start + step, limit, step, [&](Node node, Index at) {
            if (node.high <= top && node.low < lowest) {
                lowest = node.low;
                near = at;
            }
            return node.high <= top;
        });
        return walk(near, limit, step, [&](Node node, Index) { return node.low > lowest; });
    }

    PG_DEVICE Index crossing(Index start, Index limit, int step, f64 height) const {
        return walk(start, limit - step, step, [&](Node node, Index) { return node.low > height; });
    }

    PG_DEVICE Index highest(Index first, Index last) const {
        Sample top = samples[last];
        Index near = last;
        walk(last - 1, first, -1, [&](Node node, Index at) {
            if (node.high > top) {
                top = node.high;
                near = at;
            }
            return true;
        });
        return walk(near, first, -1, [&](Node node, Index) { return node.high < top; });
    }

    // A node above `nodes`, or above the samples if there are none.
    PG_DEVICE Node parent(Index number) const {
        Node all = {infinity<Sample>(), -infinity<Sample>()};
#pragma unroll
        for (int i = 0; i < 1 << PG_PYRAMID_BITS; i++) {
            const Index at = (number << PG_PYRAMID_BITS) + i;
            const Node child = nodes ? nodes[at] : Node{samples[at], samples[at]};
            const bool is_nan = child.low != child.low;
            all.low = is_nan || child.low < all.low ? child.low : all.low;
            all.high = is_nan || child.high > all.high ? child.high : all.high;
        }
        return all;
    }

    // The first sample of a plateau marks its middle.
    PG_DEVICE void mark(Index at, bool *marks) const {
        if (at == 0 || at + 1 == length)
            return;
        const Sample before = samples[at - 1], top = samples[at], after = samples[at + 1];
        if (before < top && after < top) {
            marks[at] = true;
        } else if (before < top && after == top) {
            const Index last = edge(at, length - 2, 1);
            if (samples[last + 1] < top)
                marks[(at + last) / 2] = true;
        }
    }
};
} // namespace pg

extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)
    pygpu_peaks(i64 job, const Sample *samples, i64 length, const Node *nodes, const i64 *starts,
                const i64 *limits, const f64 *heights, void *out, i64 threads) {
    const Signal signal = {samples, Index(length), nodes};
    const i64 thread = i64(blockIdx.x) * PG_BLOCK_THREADS + threadIdx.x;
    if (thread >= threads)
        return;
    if (job == PG_PEAKS_BUILD) {
        static_cast<Node *>(out)[thread] = signal.parent(Index(thread));
    } else if (job == PG_PEAKS_MARK) {
        signal.mark(Index(thread), static_cast<bool *>(out));
    } else {
        const int step = thread < threads / 2 ? -1 : 1;
        const i64 number = step < 0 ? thread : thread - threads / 2;
        const Index start = signal.clamped(starts[number]);
        const Index limit = signal.clamped(limits ? limits[thread] : step * length);
        static_cast<i64 *>(out)[thread] =
            job == PG_PEAKS_EDGE   ? signal.edge(start, limit, step)
            : job == PG_PEAKS_BASE ? signal.base(start, limit, step)
            : job == PG_PEAKS_CROSSING
                ? signal.crossing(start, limit, step, heights[number])
                : signal.highest(step < 0 ? limit : start, step < 0 ? start : limit);
    }
}
