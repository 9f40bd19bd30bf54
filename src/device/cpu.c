/* The cpu device. Work runs at once, so every stream is idle and an event is a time stamp. */
#include "device/cpu.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "device/clock.h"
#include "device/error.h"
#include "device/programs.h"

static size_t pages_in_bytes(int name) {
    return (size_t)sysconf(name) * (size_t)sysconf(_SC_PAGESIZE);
}

static int allocate_pinned(pg_device *device, size_t size, void **pointer) {
    (void)device;
    /* An overcommitted request would succeed here and kill the process when it is touched. */
    if (size > pages_in_bytes(_SC_PHYS_PAGES) || posix_memalign(pointer, PG_ALIGNMENT, size))
        return pg_fail_host_memory();
    return 0;
}

static void release_pinned(pg_device *device, void *pointer) {
    (void)device;
    free(pointer);
}

static int allocate(pg_device *device, size_t size, pg_address *address) {
    return allocate_pinned(device, size, (void **)address);
}

static void release(pg_device *device, pg_address address) {
    release_pinned(device, (void *)address);
}

static bool is_pinned(pg_device *device, const void *pointer) {
    (void)device, (void)pointer;
    return false;
}

static int pin(pg_device *device, void *pointer, size_t size, pg_address *address) {
    (void)device, (void)size;
    *address = (pg_address)pointer;
    return 0;
}

static void unpin(pg_device *device, void *pointer) { (void)device, (void)pointer; }

static int memory_info(pg_device *device, size_t *free_bytes, size_t *total_bytes) {
    (void)device;
    *free_bytes = pages_in_bytes(_SC_AVPHYS_PAGES);
    *total_bytes = pages_in_bytes(_SC_PHYS_PAGES);
    return 0;
}

static int copy(pg_device *device, pg_address to, pg_address from, size_t size, void *stream) {
    (void)device, (void)stream;
    memmove((void *)to, (const void *)from, size);
    return 0;
}

static int fill(pg_device *device, pg_address address, unsigned value, int width, size_t count,
                void *stream) {
    (void)device, (void)stream;
    if (width == 1)
        memset((void *)address, (int)value, count);
    for (size_t i = 0; width == 2 && i < count; i++)
        ((uint16_t *)address)[i] = (uint16_t)value;
    for (size_t i = 0; width == 4 && i < count; i++)
        ((uint32_t *)address)[i] = value;
    return 0;
}

/* The stack, printf's buffer and the heap are the host's here, so a setting is only kept. */
static int limit(pg_device *device, int which, bool change, size_t *value) {
    static size_t limits[] = {1 << 10, 1 << 20, 8 << 20};
    (void)device;
    if (which < 0 || which > 2)
        return pg_fail(PG_LOGIC_ERROR, "the cpu device has no limit number %d", which);
    *value = change ? (limits[which] = *value) : limits[which];
    return 0;
}

static int synchronize(pg_device *device) {
    (void)device;
    return 0;
}

static int event_create(pg_device *device, bool timed, void **event) {
    (void)device, (void)timed;
    return (*event = calloc(1, sizeof(double))) ? 0 : pg_fail_host_memory();
}

static int stream_create(pg_device *device, void **stream) {
    return event_create(device, false, stream); /* only its address matters */
}

static int event_record(pg_device *device, void *event, void *stream) {
    (void)device, (void)stream;
    *(double *)event = pg_seconds();
    return 0;
}

static int event_elapsed(pg_device *device, void *start, void *end, float *milliseconds) {
    (void)device;
    *milliseconds = (float)(1e3 * (*(double *)end - *(double *)start));
    return 0;
}

static int stream_synchronize(pg_device *device, void *stream) {
    (void)device, (void)stream;
    return 0;
}

static int stream_is_done(pg_device *device, void *stream) {
    (void)device, (void)stream;
    return 1;
}

static int stream_wait(pg_device *device, void *stream, void *event) {
    (void)device, (void)stream, (void)event;
    return 0;
}

static int compile(pg_device *device, const pg_source *source, pg_bytes *image) {
    (void)device;
    return pg_cpu_compile(source, image);
}

static int module_load(pg_device *device, const pg_bytes *image, void **module) {
    (void)device;
    return pg_cpu_load(image, module);
}

static void module_unload(pg_device *device, void *module) {
    (void)device;
    dlclose(module);
}

static int module_function(pg_device *device, void *module, const char *name, void **function) {
    (void)device;
    char symbol[512];
    snprintf(symbol, sizeof symbol, "pg_cpu_%s", name);
    if ((*function = dlsym(module, symbol)) && ((pg_cpu_kernel *)*function)->run_thread)
        return 0;
    /* The linker knows an enlisted kernel by the name, mangled or not, that it has on a GPU. */
    pg_cpu_kernel **enlisted = dlsym(module, "pg_enlisted_kernels");
    void *code = dlsym(module, name);
    for (pg_cpu_kernel *kernel = enlisted ? *enlisted : NULL; kernel; kernel = kernel->next)
        if (kernel->code == code) {
            *function = kernel;
            return 0;
        }
    return pg_fail(PG_LOGIC_ERROR, "the module has no kernel named '%s'", name);
}

static int module_variable(pg_device *device, void *module, const char *name, pg_address *address,
                           size_t *size) {
    (void)device;
    void *found = dlsym(module, name);
    Dl_info place, own_place;
    const ElfW(Sym) *symbol = NULL;
    /* dlsym also looks in the C library. */
    if (!found || !dladdr1(found, &place, (void **)&symbol, RTLD_DL_SYMENT) || !symbol ||
        ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT ||
        !dladdr(dlsym(module, "pg_enlisted_kernels"), &own_place) ||
        place.dli_fbase != own_place.dli_fbase)
        return pg_fail(PG_LOGIC_ERROR, "the module has no variable named '%s'", name);
    *address = (pg_address)found;
    *size = symbol->st_size;
    return 0;
}

static int function_parameters(pg_device *device, void *function, int *count, unsigned *sizes) {
    (void)device;
    const pg_cpu_kernel *kernel = function;
    for (*count = 0; *count < kernel->parameter_count && *count < PG_MAX_KERNEL_PARAMETERS;
         ++*count)
        sizes[*count] = kernel->parameter_sizes[*count];
    return 0;
}

/* Kernels here have no registers or static memory to count, so each has the device's limits. */
static int function_attribute(pg_device *device, void *function, int which, bool change,
                              int *value) {
    (void)device, (void)function;
    if (change && which == PG_FUNCTION_MAX_DYNAMIC_SHARED && *value > PG_CPU_SHARED_BYTES)
        return pg_fail(PG_LOGIC_ERROR, "the cpu device has %d bytes", PG_CPU_SHARED_BYTES);
    *value = which == PG_FUNCTION_MAX_THREADS          ? PG_MAX_BLOCK_THREADS
             : which == PG_FUNCTION_MAX_DYNAMIC_SHARED ? PG_CPU_SHARED_BYTES
                                                       : 0;
    return 0;
}

static int launch(pg_device *device, void *function, const pg_grid *grid, void **arguments,
                  void *stream) {
    (void)device, (void)stream;
    return pg_cpu_launch(function, grid, arguments);
}

static const pg_backend backend = {
    .allocate = allocate,
    .release = release,
    .allocate_pinned = allocate_pinned,
    .release_pinned = release_pinned,
    .is_pinned = is_pinned,
    .pin = pin,
    .unpin = unpin,
    .memory_info = memory_info,
    .copy = copy,
    .fill = fill,
    .limit = limit,
    .synchronize = synchronize,
    .follow_all_streams = synchronize,
    .lead_all_streams = synchronize,
    .stream_create = stream_create,
    .stream_destroy = release_pinned,
    .stream_synchronize = stream_synchronize,
    .stream_is_done = stream_is_done,
    .stream_wait = stream_wait,
    .event_create = event_create,
    .event_destroy = release_pinned,
    .event_record = event_record,
    .event_synchronize = stream_synchronize,
    .event_is_done = stream_is_done,
    .event_elapsed = event_elapsed,
    .compile = compile,
    .module_load = module_load,
    .module_unload = module_unload,
    .module_function = module_function,
    .module_variable = module_variable,
    .function_parameters = function_parameters,
    .function_attribute = function_attribute,
    .launch = launch,
    .graph_create = pg_cpu_graph_create,
    .graph_destroy = pg_cpu_graph_destroy,
    .graph_set = pg_cpu_graph_set,
    .graph_launch = pg_cpu_graph_launch,
};

int pg_cpu_open(pg_device *device) {
    *device = (pg_device){.backend = &backend, .multiprocessors = 1, .name = "cpu"};
    device->shared_bytes = PG_CPU_SHARED_BYTES;
    device->total_bytes = pages_in_bytes(_SC_PHYS_PAGES);
    struct utsname system;
    uname(&system);
    const char *const *environment = pg_environment();
    snprintf(device->target, sizeof device->target, "%s %s", system.machine,
             pg_cpu_compiler(environment));
    pg_cpu_shuffles = *pg_setting(environment, "PYGPU_CPU_SHUFFLE", "0") == '1';
    return 0;
}
