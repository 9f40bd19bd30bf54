// The PG_RANDOM rows of src/engine/operations.def. A draw is a pure function of a generator's key
// and a position in its sequence, so it does not depend on the device, the launch or on fusion.
//
// Each function takes its node's Batch first, whose type is that of the result. Keys are scalars.
// Python has checked the parameters, yet every loop ends for any: idle lanes compute on zeros.
#pragma once
#include "pg/math/philox.cuh"
#include "pg/math/stirling.cuh"

namespace pg::random {
// Distributions count blocks in different ways, so each has counters of its own.
enum Domain : u32 {
    UNIFORM,
    OPEN_UNIFORM,
    NORMAL,
    BOUNDED,
    BOUNDED_AGAIN,
    GAMMA,
    POISSON,
    BINOMIAL,
    HYPERGEOMETRIC,
    ZIPF,
    VON_MISES,
    SHUFFLE,
};

template <class T> constexpr int per_block = 16 / sizeof(T);

// Successive blocks of the 32-bit Philox, which takes a quarter of the other's multiplications.
struct Stream {
    u64 number, key;
    u32 domain, attempt;

    template <class T> static PG_DEVICE Stream of(Domain domain, u64 number, u64 key) {
        return {number, key, u32(2 * domain + sizeof(T) / 8), 0};
    }
    PG_DEVICE Block<u32> next() {
        return philox<u32>({{u32(number), u32(number >> 32), attempt++, domain}}, u32(key),
                           u32(key >> 32));
    }
};

// The block's i-th value of T's size, as bits.
template <class T> PG_DEVICE wrapping<T> bits(const Block<u32> &block, int i) {
    if constexpr (sizeof(T) == 8)
        return u64(block.words[2 * i]) << 32 | block.words[2 * i + 1];
    else
        return block.words[i];
}

// In [0, 1), or the bits themselves for an integer type.
template <class T> PG_DEVICE T half_open(wrapping<T> bits) {
    if constexpr (is_float<T>)
        return sizeof(T) == 8 ? T(bits >> 11) * T(0x1p-53) : T(bits >> 8) * T(0x1p-24);
    else
        return bits;
}

// In (0, 1). All the bits count near zero, where a logarithm turns them into a tail.
PG_DEVICE f32 open(u32 bits) { return ::fmin(f32(bits | 1) * 0x1p-32f, 1 - 0x1p-24f); }
PG_DEVICE f64 open(u64 bits) { return ::fmin(f64(bits | 1) * 0x1p-64, 1 - 0x1p-53); }

// Two independent standard normals, by Box and Muller's method.
PG_DEVICE void normal_pair(f32 radial, f32 turns, f32 &first, f32 &second) {
    const f32 radius = ::sqrtf(-2 * ::logf(radial));
    ::sincospif(2 * turns, &second, &first);
    first *= radius, second *= radius;
}
PG_DEVICE void normal_pair(f64 radial, f64 turns, f64 &first, f64 &second) {
    const f64 radius = ::sqrt(-2 * ::log(radial));
    ::sincospi(2 * turns, &second, &first);
    first *= radius, second *= radius;
}

// Two uniforms in (0, 1): a candidate, and the height at which it is accepted or rejected.
struct Point {
    f64 x, y;
    PG_DEVICE Point(Stream &stream) {
        const Block<u32> block = stream.next();
        x = open(bits<f64>(block, 0)), y = open(bits<f64>(block, 1));
    }
};

// Marsaglia and Tsang, "A Simple Method for Generating Gamma Variables" (2000). The variate is the
// result times exp(log_factor), which for small shapes may lie far below the smallest float.
template <class T> PG_DEVICE T gamma_parts(u64 position, u64 key, T shape, T &log_factor) {
    Stream stream = Stream::of<T>(GAMMA, position, key);
    log_factor = shape < 1 ? ::log(open(bits<T>(stream.next(), 0))) / ::fabs(shape) : 0;
    const T d = (shape < 1 ? shape + 1 : shape) - T(1) / 3, c = 1 / ::sqrt(9 * d);
    while (d > 0 && isfinite(d)) {
        const Block<u32> block = stream.next();
        T x, unused;
        normal_pair(open(bits<T>(block, 0)), T(block.words[2]) * T(0x1p-32), x, unused);
        const T t = c * x, growth = t * (3 + t * (3 + t)), height = T(block.words[3]) * T(0x1p-32);
        if (t > -1 && (height < 1 - T(0.0331) * (x * x) * (x * x) ||
                       ::log(height) < x * x / 2 + d * (3 * ::log1p(t) - growth)))
            return d * ((1 + t) * (1 + t) * (1 + t));
    }
    return d;
}

// Below this mean, a count is found by searching its distribution from zero.
constexpr f64 SMALL_MEAN = 10;

// The search, for masses that follow mass(k) = mass(k - 1) * numerator(k) / k. Both sides are
// scaled by k! so that no step divides. Only rounding could carry it as far as `last`.
template <class Numerator>
PG_DEVICE i64 search_from_zero(f64 uniform, f64 mass, f64 last, Numerator numerator) {
    f64 k = 0;
    while (uniform > mass && k < last) {
        k += 1;
        uniform = (uniform - mass) * k;
        mass *= numerator(k);
    }
    return i64(k);
}

// Hörmann's transformed rejection with a squeeze: "The Transformed Rejection Method for Generating
// Poisson Random Variables" and "The Generation of Binomial Random Variates" (both 1993).
struct Hat {
    f64 a, b, centre, scale, squeeze;

    template <class LogMass> PG_DEVICE i64 draw(Stream &stream, f64 last, LogMass log_mass) const {
        for (;;) {
            const Point point(stream);
            const f64 u = point.x - 0.5, edge = 0.5 - ::fabs(u), inverse = 1 / edge;
            const f64 k = ::floor((2 * a * inverse + b) * u + centre);
            if (k >= 0 && k <= last &&
                ((edge >= 0.07 && point.y <= squeeze) ||
                 ::log(point.y * scale / (a * inverse * inverse + b)) <= log_mass(k)))
                return i64(k);
        }
    }
};

constexpr f64 LARGEST_COUNT = 0x1p63 - 1024;

PG_DEVICE u32 scramble(u32 x, u32 key0, u32 key1) {
    x = (x ^ key0) * 0x9E3779B1u;
    x = ((x ^ x >> 16) + key1) * 0x85EBCA6Bu;
    return (x ^ x >> 15) * 0xC2B2AE35u;
}
} // namespace pg::random

namespace pg::op {
// The sequence of NumPy's Philox bit generator, as its words or as the doubles made from them.
template <class T> PG_DEVICE T philox(random::Batch<T> &batch, u64 position, u64 key0, u64 key1) {
    return batch.template take<4>(position, [=](u64 number, T *values) {
        const auto block = random::philox<u64>({{number + 1, 0, 0, 0}}, key0, key1);
#pragma unroll
        for (int i = 0; i < 4; i++)
            values[i] = random::half_open<T>(block.words[i]);
    });
}

template <class T> PG_DEVICE T uniform(random::Batch<T> &batch, u64 position, u64 key) {
    using namespace random;
    return batch.template take<per_block<T>>(position, [=](u64 number, T *values) {
        const Block<u32> block = Stream::of<T>(UNIFORM, number, key).next();
#pragma unroll
        for (int i = 0; i < per_block<T>; i++)
            values[i] = half_open<T>(bits<T>(block, i));
    });
}

template <class T> PG_DEVICE T open_uniform(random::Batch<T> &batch, u64 position, u64 key) {
    using namespace random;
    return batch.template take<per_block<T>>(position, [=](u64 number, T *values) {
        const Block<u32> block = Stream::of<T>(OPEN_UNIFORM, number, key).next();
#pragma unroll
        for (int i = 0; i < per_block<T>; i++)
            values[i] = open(bits<T>(block, i));
    });
}

template <class T> PG_DEVICE T normal(random::Batch<T> &batch, u64 position, u64 key) {
    using namespace random;
    return batch.template take<per_block<T>>(position, [=](u64 number, T *values) {
        const Block<u32> block = Stream::of<T>(NORMAL, number, key).next();
#pragma unroll
        for (int i = 0; i < per_block<T>; i += 2)
            normal_pair(open(bits<T>(block, i)), open(bits<T>(block, i + 1)), values[i],
                        values[i + 1]);
    });
}

// From 0 to `last`, without bias: Lemire, "Fast Random Integer Generation in an Interval" (2019).
PG_DEVICE u64 bounded(random::Batch<u64> &batch, u64 position, u64 key, u64 last) {
    using namespace random;
    const u64 word = batch.take<2>(position, [=](u64 number, u64 *values) {
        const Block<u32> block = Stream::of<u64>(BOUNDED, number, key).next();
        values[0] = bits<u64>(block, 0), values[1] = bits<u64>(block, 1);
    });
    const u64 count = last + 1;
    u64 fraction, result = multiply_wide(word, count, fraction);
    if (fraction < count) {
        Stream stream = Stream::of<u64>(BOUNDED_AGAIN, position, key);
        for (const u64 excess = (0 - count) % count; fraction < excess;)
            result = multiply_wide(bits<u64>(stream.next(), 0), count, fraction);
    }
    return count ? result : word;
}

template <class T> PG_DEVICE T standard_gamma(random::Batch<T> &, u64 position, u64 key, T shape) {
    T log_factor;
    const T value = random::gamma_parts(position, key, shape, log_factor);
    return shape < 1 ? value * ::exp(log_factor) : value;
}

template <class T>
PG_DEVICE T log_standard_gamma(random::Batch<T> &, u64 position, u64 key, T shape) {
    T log_factor;
    const T value = random::gamma_parts(position, key, shape, log_factor);
    return ::log(value) + log_factor;
}

PG_DEVICE i64 poisson(random::Batch<i64> &, u64 position, u64 key, f64 mean) {
    using namespace random;
    Stream stream = Stream::of<i64>(POISSON, position, key);
    if (!(mean >= SMALL_MEAN))
        return search_from_zero(Point(stream).x, ::exp(-mean), 64, [=](f64) { return mean; });
    if (mean >= LARGEST_COUNT)
        return i64(LARGEST_COUNT);
    const f64 b = 0.931 + 2.53 * ::sqrt(mean);
    const Hat hat = {0.02483 * b - 0.059, b, mean + 0.43, 1.1239 + 1.1328 / (b - 3.4),
                     0.9277 - 3.6224 / (b - 2)};
    // Measured from the mean, by Stirling's series, so that a large mean does not cancel.
    const f64 log_mean = ::log(mean), log_two_pi = 1.8378770664093455;
    const f64 at_mean = -0.5 * (log_mean + log_two_pi) - math::stirling_tail(mean);
    return hat.draw(stream, LARGEST_COUNT, [=](f64 k) {
        return at_mean + (k - mean) * log_mean - math::log_rising(mean + 1, k - mean);
    });
}

PG_DEVICE i64 binomial(random::Batch<i64> &, u64 position, u64 key, i64 trials, f64 chance) {
    using namespace random;
    Stream stream = Stream::of<i64>(BINOMIAL, position, key);
    const f64 n = f64(trials), p = ::fmin(chance, 1 - chance), odds = p / (1 - p);
    i64 rarer;
    if (!(n * p >= SMALL_MEAN) || p < 0) {
        rarer = search_from_zero(Point(stream).x, ::exp(n * ::log1p(-p)), ::fmin(n, 64.0),
                                 [=](f64 k) { return (n + 1 - k) * odds; });
    } else {
        const f64 deviation = ::sqrt(n * p * (1 - p)), b = 1.15 + 2.53 * deviation;
        const f64 mode = ::floor((n + 1) * p), log_odds = ::log(odds);
        const Hat hat = {0.0248 * b - 0.0873 + 0.01 * p, b, n * p + 0.5,
                         (2.83 + 5.1 / b) * deviation, 0.92 - 4.2 / b};
        rarer = hat.draw(stream, ::fmin(n, LARGEST_COUNT), [=](f64 k) {
            return (k - mode) * log_odds - math::log_rising(mode + 1, k - mode) -
                   math::log_rising(n - mode + 1, mode - k);
        });
    }
    return chance > 0.5 ? trials - rarer : rarer;
}

// Stadlober, "The Ratio of Uniforms Approach for Generating Discrete Random Variates" (1990).
// `urn` holds the number of good items in its upper half, and of bad ones in its lower.
PG_DEVICE i64 hypergeometric(random::Batch<i64> &, u64 position, u64 key, u64 urn, i64 sample) {
    using namespace random;
    Stream stream = Stream::of<i64>(HYPERGEOMETRIC, position, key);
    const f64 good = f64(urn >> 32), bad = f64(u32(urn)), total = good + bad;
    const f64 few = ::fmin(good, bad), n = ::fmin(f64(sample), total - f64(sample));
    f64 k = 0;
    if (few > 0 && n > 0) {
        const f64 mean = n * few / total, mode = ::floor((n + 1) * (few + 1) / (total + 2));
        const f64 variance = mean * (1 - few / total) * (total - n) / (total - 1);
        const f64 width = 1.7155277699214135 * ::sqrt(variance + 0.5) + 0.8989161620588988;
        for (bool accepted = false; !accepted;) {
            const Point point(stream);
            k = ::floor(mean + 0.5 + width * (point.x - 0.5) / point.y);
            if (k < 0 || k > ::fmin(n, few))
                continue;
            f64 log_ratio = 0; // over the four cells of the table of kind against drawn or not
#pragma unroll 1
            for (int cell = 0; cell < 4; cell++) {
                const f64 sign = cell < 2 ? 1 : -1;
                const f64 base = cell == 0 ? 0 : cell == 1 ? total - few - n : cell == 2 ? few : n;
                log_ratio -= math::log_rising(base + sign * mode + 1, sign * (k - mode));
            }
            accepted = 2 * ::log(point.y) <= log_ratio;
        }
    }
    k = good > bad ? n - k : k;
    return i64(n < f64(sample) ? good - k : k);
}

// Devroye, "Non-Uniform Random Variate Generation" (1986), X.6, cut off at the largest int64.
PG_DEVICE i64 zipf(random::Batch<i64> &, u64 position, u64 key, f64 exponent) {
    using namespace random;
    Stream stream = Stream::of<i64>(ZIPF, position, key);
    const f64 decay = exponent - 1, reach = -::expm1(-decay * 63 * ln2<f64>);
    while (decay > 0 && decay < 64) { // past that, no uniform is fine enough to give a 2
        const Point point(stream);
        const f64 k = ::floor(::exp(-::log1p(-point.x * reach) / decay));
        if (k <= LARGEST_COUNT &&
            point.y * k * ::expm1(-decay * ::log1p(1 / k)) >= ::expm1(-decay * ln2<f64>))
            return i64(k);
    }
    return 1;
}

// Best and Fisher, "Efficient Simulation of the von Mises Distribution" (1979), about zero. It is
// written in r - 1 and in the tangent of half the angle, which do not cancel for a large kappa.
PG_DEVICE f64 von_mises(random::Batch<f64> &, u64 position, u64 key, f64 kappa) {
    using namespace random;
    Stream stream = Stream::of<f64>(VON_MISES, position, key);
    if (!isfinite(kappa) || kappa < 0)
        return kappa > 0 ? 0 : not_a_number<f64>();
    const f64 least = 0.5 + 0.25 / (::hypot(0.5, kappa) + kappa); // kappa (r - 1)
    const f64 narrowing = ::sqrt(least / 2 / (least / 2 + kappa));
    for (;;) {
        const Point point(stream);
        const f64 t = narrowing * ::tan(pi<f64> * (point.x - 0.5));
        const f64 c = least + kappa * t * t * 2 / (1 + t * t);
        if (::log(c / point.y) + 1 >= c)
            return 2 * ::atan(t);
    }
}

// Element `index` of permutations of `length` laid end to end, the first of which has position
// `first`. A Feistel network permutes the cells of a square that covers the range, and is applied
// again until it lands inside (Black and Rogaway, "Ciphers with Arbitrary Finite Domains", 2002).
PG_DEVICE i64 shuffled(random::Batch<i64> &, u64 index, u64 key, u64 length, u64 first) {
    using namespace random;
    const u64 permutation = index / length;
    const Block<u32> keys = Stream::of<i64>(SHUFFLE, first + permutation, key).next();
    // On an odd side every round would be an even permutation. Small squares mix slowly.
    const u32 side = length < 16 ? 4 : (u32(::sqrt(f64(length))) + 2) & ~1u;
    const int rounds = side < 256 ? 16 : 6;
    const auto add = [=](u32 x, u32 random_bits) {
        const u32 step = __umulhi(random_bits, side);
        return x >= side - step ? x - (side - step) : x + step;
    };
    u64 cell = index - permutation * length;
    u32 row = u32(cell / side), column = u32(cell - u64(row) * side);
    do {
        for (u32 round = 0, salt = 0; round < rounds; round++, salt += 0xBB67AE85u) {
            row = add(row, scramble(column, keys.words[0] + salt, keys.words[1] ^ salt));
            column = add(column, scramble(row, keys.words[2] + salt, keys.words[3] ^ salt));
        }
        cell = u64(row) * side + column;
    } while (cell >= length);
    return i64(cell);
}
} // namespace pg::op
