/* Running a grid on the cpu: blocks one after another, their threads on fibers.
 *
 * A fiber runs thread after thread until one has to wait, and only then is another fiber started.
 * So a kernel without barriers is a plain loop, and no kernel has to say which kind it is. */

/* Fibers switch by _longjmp, which unlike swapcontext makes no system call. The fortified
 * version refuses to change stacks. */
#undef _FORTIFY_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "device/cpu.h"
#include "device/error.h"
#include "device/host.h"

/* A GPU gives a thread up to 512 KiB of local arrays. Only the pages in use take memory. */
enum { STACK_BYTES = 576 << 10 };
/* Below each stack lies a guard, and the handler for an overflow into it has a stack of its own. */
enum { GUARD_BYTES = 64 << 10, HANDLER_STACK_BYTES = 64 << 10 };

typedef enum { RUNNABLE, AT_BARRIER, AT_EXCHANGE, FINISHED } fiber_status;

typedef struct {
    jmp_buf registers;
    void *stack; /* kept for the life of the process */
    bool exists;
    fiber_status status;
    unsigned thread; /* its number within the block */
    pg_cpu_dim position;
    unsigned mask;
    unsigned long long offered;
    pg_cpu_exchange received;
} fiber;

/* Visits 0..count-1 once each, as (first + i * step) % count. */
typedef struct {
    uint64_t first, step, count;
} visiting_order;

static struct {
    const pg_cpu_kernel *kernel;
    void **arguments;
    visiting_order threads;
    unsigned started, fibers_in_use;
    int votes, last_votes;
    fiber *running, *fiber_of[PG_MAX_BLOCK_THREADS]; /* NULL unless the thread has had to wait */
    jmp_buf scheduler;
    volatile sig_atomic_t fatal_signal;
    volatile uintptr_t fatal_address;
} block;

static fiber fibers[PG_MAX_BLOCK_THREADS];

bool pg_cpu_shuffles;

static visiting_order choose_order(uint64_t count) {
    static unsigned seed = 1;
    visiting_order order = {0, 1, count};
    if (pg_cpu_shuffles && count > 1) {
        order.first = (uint64_t)rand_r(&seed) % count;
        order.step = 1 + (uint64_t)rand_r(&seed) % count;
        while (pg_greatest_common_divisor((int64_t)order.step, (int64_t)count) != 1)
            order.step++;
    }
    return order;
}

static uint64_t visit(visiting_order order, uint64_t i) {
    return order.step == 1 && !order.first ? i : (order.first + i * order.step) % order.count;
}

static pg_cpu_dim unflatten(uint64_t flat, pg_cpu_dim size) {
    PG_ASSUME(size.x && size.y);
    if (flat < size.x)
        return (pg_cpu_dim){(unsigned)flat, 0, 0};
    uint64_t row = flat / size.x;
    return (pg_cpu_dim){(unsigned)(flat % size.x), (unsigned)(row % size.y),
                        (unsigned)(row / size.y)};
}

static void become(const fiber *self) {
    block.kernel->state->thread = self->position;
    block.kernel->state->lane = self->thread % PG_WARP_THREADS;
}

static void suspend(fiber_status status) {
    fiber *self = block.running;
    self->status = status;
    if (status != FINISHED)
        block.fiber_of[self->thread] = self;
    if (!_setjmp(self->registers))
        _longjmp(block.scheduler, 1);
}

static void fiber_main(void) {
    fiber *self = block.running;
    for (;;) {
        while (block.started < block.threads.count) {
            self->thread = (unsigned)visit(block.threads, block.started++);
            self->position = unflatten(self->thread, block.kernel->state->block_size);
            become(self);
            block.kernel->run_thread(block.arguments);
            block.fiber_of[self->thread] = NULL;
        }
        suspend(FINISHED);
    }
}

static int barrier(int vote) {
    block.votes += vote != 0;
    suspend(AT_BARRIER);
    return block.last_votes;
}

static const pg_cpu_exchange *exchange(unsigned mask, unsigned long long value) {
    fiber *self = block.running;
    self->mask = mask;
    self->offered = value;
    suspend(AT_EXCHANGE);
    return &self->received;
}

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
static struct sigaction earlier_actions[NSIG];
static _Thread_local bool in_kernel;

/* A GPU survives a faulty kernel, and so must the interpreter. */
static void on_fatal_signal(int number, siginfo_t *facts, void *registers) {
    (void)registers;
    bool was_sent = facts->si_code <= 0;
    if (in_kernel && !was_sent) {
        block.fatal_signal = number;
        block.fatal_address = (uintptr_t)facts->si_addr;
        _longjmp(block.scheduler, 1);
    }
    sigaction(number, &earlier_actions[number], NULL); /* a fault repeats on return */
    if (was_sent || number == SIGTRAP)
        raise(number);
}

static void catch_fatal_signals(void) {
    static bool catching;
    struct sigaction action = {.sa_sigaction = on_fatal_signal,
                               .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK};
    for (size_t i = 0; !catching && i < PG_COUNT(fatal_signals); i++)
        sigaction(fatal_signals[i], &action, &earlier_actions[fatal_signals[i]]);
    catching = true;
}

static const char *cause_of(int number) {
    if (number == SIGFPE)
        return "divided an integer by zero";
    if (number == SIGILL || number == SIGTRAP)
        return "trapped or failed an assertion";
    return (uintptr_t)block.running->stack - block.fatal_address <= GUARD_BYTES
               ? "overflowed its stack; use smaller local arrays or less recursion"
               : "used an illegal address";
}

static int report_fatal_signal(void) {
    const pg_cpu_state *state = block.kernel->state;
    int number = block.fatal_signal;
    block.fatal_signal = 0;
    block.running->status = RUNNABLE; /* not FINISHED, so it starts afresh */
    return pg_fail(
        PG_LAUNCH_ERROR,
        "a kernel failed on the cpu device: thread (%u, %u, %u) of block (%u, %u, %u) %s",
        state->thread.x, state->thread.y, state->thread.z, state->block.x, state->block.y,
        state->block.z, cause_of(number));
}

static void *new_stack(void) {
    char *guard = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (guard == MAP_FAILED)
        return NULL;
    if (mprotect(guard + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) == 0)
        return guard + GUARD_BYTES;
    munmap(guard, GUARD_BYTES + STACK_BYTES);
    return NULL;
}

int pg_cpu_reserve_stacks(unsigned threads) {
    for (fiber *f = fibers; f < fibers + threads && f < fibers + PG_MAX_BLOCK_THREADS; f++)
        if (!f->stack && !(f->stack = new_stack()))
            return pg_fail_host_memory();
    return 0;
}

static int resume(fiber *next) {
    static ucontext_t start;
    if (!next->exists) {
        if (!next->stack && !(next->stack = new_stack()))
            return pg_fail_host_memory();
        getcontext(&start);
        start.uc_stack = (stack_t){.ss_sp = next->stack, .ss_size = STACK_BYTES};
        makecontext(&start, fiber_main, 0);
    }
    block.running = next;
    become(next);
    if (_setjmp(block.scheduler))
        return block.fatal_signal ? report_fatal_signal() : 0;
    if (block.running->exists)
        _longjmp(block.running->registers, 1);
    block.running->exists = true;
    return setcontext(&start);
}

/* Completes the exchange that `self` waits in, if all its partners have arrived. */
static bool complete_exchange(const fiber *self) {
    fiber **warp = &block.fiber_of[self->thread - self->thread % PG_WARP_THREADS];
    pg_cpu_exchange result = {.present = 0};
    for (unsigned lane = 0; lane < PG_WARP_THREADS; lane++) {
        const fiber *partner = !self->mask || self->mask >> lane & 1 ? warp[lane] : NULL;
        bool has_arrived = partner && partner->status == AT_EXCHANGE && partner->mask == self->mask;
        if (partner && !has_arrived && self->mask)
            return false;
        if (!has_arrived)
            continue;
        result.values[lane] = partner->offered;
        result.present |= 1u << lane;
    }
    for (unsigned lane = 0; lane < PG_WARP_THREADS; lane++)
        if (result.present >> lane & 1) {
            warp[lane]->received = result;
            warp[lane]->status = RUNNABLE;
        }
    return result.present != 0;
}

/* With every thread waiting or done, wakes some. Returns 1, 0 when all are done, or -1. */
static int wake_threads(void) {
    unsigned at_barrier = 0, stuck = 0, woken = 0;
    for (fiber *f = fibers; f < fibers + block.fibers_in_use; f++) {
        at_barrier += f->status == AT_BARRIER;
        if (f->status == AT_EXCHANGE)
            *(complete_exchange(f) ? &woken : &stuck) += 1;
    }
    if (woken)
        return 1;
    if (stuck)
        return pg_fail(PG_LAUNCH_ERROR, "a kernel deadlocked: a warp function waits for threads "
                                        "that never call it; check its mask");
    block.last_votes = block.votes;
    block.votes = 0;
    for (fiber *f = fibers; f < fibers + block.fibers_in_use; f++)
        if (f->status == AT_BARRIER)
            f->status = RUNNABLE;
    return at_barrier > 0;
}

/* Fibers stopped inside a failed kernel must not be resumed by the next one. */
static int abandon_block(void) {
    for (unsigned i = 0; i < PG_MAX_BLOCK_THREADS; i++) {
        fibers[i].exists &= fibers[i].status == FINISHED;
        block.fiber_of[i] = NULL;
    }
    return -1;
}

static int run_block(void) {
    block.started = block.fibers_in_use = 0;
    block.votes = 0;
    while (block.started < block.threads.count)
        if (resume(&fibers[block.fibers_in_use++]) < 0)
            return abandon_block();
    int awake;
    while ((awake = wake_threads()) > 0)
        for (fiber *f = fibers; f < fibers + block.fibers_in_use; f++)
            if (f->status == RUNNABLE && resume(f) < 0)
                return abandon_block();
    return awake < 0 ? abandon_block() : 0;
}

int pg_cpu_launch(const pg_cpu_kernel *kernel, const pg_grid *grid, void **arguments) {
    uint64_t threads = (uint64_t)grid->block[0] * grid->block[1] * grid->block[2];
    uint64_t blocks = (uint64_t)grid->grid[0] * grid->grid[1] * grid->grid[2];
    if (!threads || threads > PG_MAX_BLOCK_THREADS || !blocks ||
        grid->shared_bytes > PG_CPU_SHARED_BYTES)
        return pg_fail(PG_DEVICE_ERROR,
                       "a launch needs a block, 1 to %d threads in each, and at most %d bytes of "
                       "shared memory",
                       PG_MAX_BLOCK_THREADS, PG_CPU_SHARED_BYTES);
    *kernel->state = (pg_cpu_state){
        .block_size = {grid->block[0], grid->block[1], grid->block[2]},
        .grid_size = {grid->grid[0], grid->grid[1], grid->grid[2]},
        .barrier = barrier,
        .exchange = exchange,
    };
    block.kernel = kernel;
    block.arguments = arguments;
    block.threads = choose_order(threads);
    visiting_order order = choose_order(blocks);
    int status = 0;
    catch_fatal_signals();
    static char handler_stack[HANDLER_STACK_BYTES];
    stack_t earlier_stack;
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack},
                &earlier_stack);
    in_kernel = true;
    for (uint64_t i = 0; status == 0 && i < blocks; i++) {
        kernel->state->block = unflatten(visit(order, i), kernel->state->grid_size);
        status = run_block();
    }
    in_kernel = false;
    sigaltstack(&earlier_stack, NULL);
    fflush(stdout); /* what it printed */
    return status;
}
