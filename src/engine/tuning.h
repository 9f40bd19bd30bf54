/* How much work to give a kernel's threads: the numbers that several kinds of kernel share.
 *
 * The geometry of a reduction fixes the order in which it adds. So these are constants, sized for
 * a large GPU, and not the counts of the device at hand: a sum has the same bits on every GPU. For
 * scale, an H100 has 132 multiprocessors that each hold 2048 threads, 270,336 in all. */
#ifndef PG_TUNING_H
#define PG_TUNING_H

enum {
    /* Up to here a launch outlasts the kernel: it takes microseconds, in which an H100 moves
     * megabytes. So a small kernel is made to compile quickly, with one element to a thread. */
    PG_SMALL_KERNEL_ELEMENTS = 1 << 16,
    /* About half the threads that an H100 holds. Below this, work is spread over more threads even
     * if each then has little to do. */
    PG_BUSY_THREADS = 1 << 17,
    /* The most blocks that one reduction is split over. At PG_BLOCK_THREADS each they fill an H100
     * about twice, and more would only leave more partial results for the last block to merge. */
    PG_BUSY_BLOCKS = 2048,
    /* The loads that a reducing thread should make, one after another, before more threads are
     * brought in. Merging threads costs shuffles and barriers, which these steps share. */
    PG_STEPS_PER_THREAD = 4,
    PG_SECTOR_BYTES = 32, /* the least that memory delivers */
    PG_REGISTERS_PER_MULTIPROCESSOR = 1 << 16,
};

#endif
