#include "device/nvrtc_compiler.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "device/error.h"
#include "device/host.h"

#ifdef PG_VENDOR_HEADERS
#include <nvrtc.h>
#else
typedef int nvrtcResult;
typedef struct nvrtc_program *nvrtcProgram;
#endif

enum { MAX_OPTIONS = 256, MAX_ARCHITECTURES = 128, MAX_NAME = 64 };

typedef struct {
#define PG_FUNCTION(name, parameters) nvrtcResult(*name) parameters;
#define PG_RECENT_FUNCTION PG_FUNCTION
#include "device/nvrtc_functions.def"
#undef PG_RECENT_FUNCTION
#undef PG_FUNCTION
} nvrtc_functions;

static nvrtc_functions nvrtc;
static int version, architecture_count, architectures[MAX_ARCHITECTURES];

/* For its first compile in a process, NVRTC 12 or 13.0 takes over these signals. A Ctrl-C then ends
 * the process without a word, and afterwards the handlers come back without their flags, or over
 * ones that the program has set meanwhile. So the first compile is this one, which fails at once on
 * a macro with no name. A failure also leaves the limit on the stack raised. */
static void spend_first_compile(void) {
    static const int signals[] = {SIGINT, SIGTERM, SIGXFSZ};
    struct sigaction actions[PG_COUNT(signals)];
    struct rlimit stack;
    nvrtcProgram program;
    if (nvrtc.nvrtcCreateProgram(&program, "", "kernel.cu", 0, NULL, NULL))
        return;
    getrlimit(RLIMIT_STACK, &stack);
    for (size_t i = 0; i < PG_COUNT(signals); i++)
        sigaction(signals[i], NULL, &actions[i]);
    nvrtc.nvrtcCompileProgram(program, 1, (const char *const[]){"-D="});
    for (size_t i = 0; i < PG_COUNT(signals); i++)
        sigaction(signals[i], &actions[i], NULL);
    setrlimit(RLIMIT_STACK, &stack);
    nvrtc.nvrtcDestroyProgram(&program);
}

int pg_nvrtc_load(void) {
    static const pg_symbol symbols[] = {
#define PG_FUNCTION(name, parameters) {#name, offsetof(nvrtc_functions, name)},
#define PG_RECENT_FUNCTION PG_FUNCTION
#include "device/nvrtc_functions.def"
#undef PG_RECENT_FUNCTION
#undef PG_FUNCTION
    };
    enum { RECENT = 1, OLDER = PG_COUNT(symbols) - RECENT }; /* the recent ones come last */
    if (version)
        return version;
    if (pg_load_symbols("nvrtc", symbols, OLDER, &nvrtc) < 0)
        return -1;
    int major, minor;
    if (nvrtc.nvrtcVersion(&major, &minor) ||
        nvrtc.nvrtcGetNumSupportedArchs(&architecture_count) ||
        architecture_count > MAX_ARCHITECTURES || nvrtc.nvrtcGetSupportedArchs(architectures))
        return pg_fail(PG_DEVICE_ERROR, "NVRTC does not report its version; reinstall it");
    if (100 * major + minor >= 1208 &&
        pg_load_symbols("nvrtc", symbols + OLDER, RECENT, &nvrtc) < 0)
        return -1;
    spend_first_compile();
    return version = 100 * major + minor;
}

/* The newest architecture that NVRTC knows and the GPU can run, or 0. */
static int nearest_architecture(int architecture) {
    int nearest = 0;
    for (int i = 0; i < architecture_count; i++)
        if (architectures[i] <= architecture && architectures[i] > nearest)
            nearest = architectures[i];
    return nearest;
}

static int read_output(nvrtcProgram program, nvrtcResult (*measure)(nvrtcProgram, size_t *),
                       nvrtcResult (*read)(nvrtcProgram, char *), pg_bytes *output) {
    if (measure(program, &output->size) || !output->size)
        return pg_fail(PG_COMPILE_ERROR, "NVRTC gave no output; check the kernel's options");
    if (!(output->data = malloc(output->size)))
        return pg_fail_host_memory();
    read(program, output->data);
    return 0;
}

/* A line "// pg_export NAME" asks for the kernel that the constant NAME points to, which may be an
 * instance of a template. Copies the next such name, and returns where to look on, or NULL. */
static const char *next_export(const char *text, char name[MAX_NAME]) {
    static const char mark[] = "\n// pg_export ";
    if (!(text = strstr(text, mark)))
        return NULL;
    text += strlen(mark);
    snprintf(name, MAX_NAME, "%.*s", (int)strcspn(text, "\n"), text);
    return text;
}

/* Adds "NAME=symbol" for each export, between NULs. They follow the image's own end, where the
 * driver does not look, so that they go through the disk cache with it. */
static int append_symbols(nvrtcProgram program, const char *text, pg_bytes *image) {
    char name[MAX_NAME];
    while ((text = next_export(text, name))) {
        const char *symbol;
        if (nvrtc.nvrtcGetLoweredName(program, name, &symbol))
            continue;
        size_t added = strlen(name) + strlen(symbol) + 3;
        char *grown = realloc(image->data, image->size + added);
        if (!grown)
            return pg_fail_host_memory();
        snprintf(grown + image->size, added, "%c%s=%s", 0, name, symbol);
        *image = (pg_bytes){grown, image->size + added};
    }
    return 0;
}

static int should_cancel(void *source, void *unused) {
    (void)unused;
    return *((const pg_source *)source)->is_cancelled;
}

int pg_nvrtc_compile(const pg_source *source, int architecture, pg_bytes *image) {
    int nearest = nearest_architecture(architecture);
    if (!nearest)
        return pg_fail(PG_DEVICE_ERROR,
                       "NVRTC %d.%d no longer compiles for this GPU (sm_%d); install "
                       "\"pygpu[cu12]\" in place of the CUDA 13 libraries",
                       version / 100, version % 100, architecture);
    bool cubin = nearest == architecture;
    char target[32];
    snprintf(target, sizeof target, "-arch=%s_%d", cubin ? "sm" : "compute", nearest);
    const char *options[MAX_OPTIONS] = {target};
    int count = 1;
    if (version >= 1209) /* pygpu keeps its own cache */
        options[count++] = "--no-cache";
    for (const char *const *option = source->options; *option; option++) {
        if (count == MAX_OPTIONS)
            return pg_fail(PG_VALUE_ERROR, "a kernel takes under %d options", MAX_OPTIONS);
        if (version >= 1204 || strcmp(*option, "--minimal") != 0)
            options[count++] = *option;
    }

    nvrtcProgram program;
    if (nvrtc.nvrtcCreateProgram(&program, source->text, "kernel.cu", pg_kernel_file_count,
                                 pg_kernel_file_texts, pg_kernel_file_names))
        return pg_fail_host_memory();
    if (nvrtc.nvrtcSetFlowCallback)
        nvrtc.nvrtcSetFlowCallback(program, should_cancel, (void *)source);
    char name[MAX_NAME];
    for (const char *rest = source->text; (rest = next_export(rest, name));)
        nvrtc.nvrtcAddNameExpression(program, name);
    int status = -1;
    pg_bytes log = {0};
    if (!nvrtc.nvrtcCompileProgram(program, count, options))
        status = cubin ? read_output(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN, image)
                       : read_output(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX, image);
    else if (!read_output(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog, &log))
        pg_fail(PG_COMPILE_ERROR, "the kernel does not compile:\n%s", log.data);
    if (status == 0)
        status = append_symbols(program, source->text, image);
    free(log.data);
    nvrtc.nvrtcDestroyProgram(&program);
    return status;
}
