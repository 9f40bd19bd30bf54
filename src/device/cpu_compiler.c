/* Compiling kernel source for the cpu device, in a private temporary folder and with no shell. */
#include <dlfcn.h>
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "device/cpu.h"
#include "device/error.h"
#include "device/files.h"
#include "device/programs.h"

enum { MAX_ARGUMENTS = 256, FOLDER_BYTES = PATH_MAX / 2 };

const char *pg_cpu_compiler(const char *const *environment) {
    return pg_setting(environment, "CXX", "c++");
}

static int fail_on_file(const char *path) {
    return pg_fail(PG_DEVICE_ERROR,
                   "the cpu device cannot use %s: %s; point TMPDIR at a writable "
                   "folder with free space",
                   path, strerror(errno));
}

static int make_folder(char folder[FOLDER_BYTES], const char *const *environment) {
    snprintf(folder, FOLDER_BYTES, "%s/pygpu-XXXXXX", pg_setting(environment, "TMPDIR", P_tmpdir));
    return mkdtemp(folder) ? 0 : fail_on_file(folder);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    remove(path);
    return 0;
}

static void remove_folder(const char *folder) {
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static const char *join(char path[PATH_MAX], const char *folder, const char *name) {
    snprintf(path, PATH_MAX, "%s/%s", folder, name);
    return path;
}

static int write_into(const char *folder, const char *name, const char *data, size_t size) {
    char path[PATH_MAX];
    if (strchr(name, '/'))
        pg_make_parents(join(path, folder, name));
    return pg_write_file(join(path, folder, name), data, size) < 0 ? fail_on_file(path) : 0;
}

static int write_headers(const char *folder) {
    for (int i = 0; i < pg_kernel_file_count; i++) {
        const char *text = pg_kernel_file_texts[i];
        if (write_into(folder, pg_kernel_file_names[i], text, strlen(text)) < 0)
            return -1;
    }
    /* The loader would merge the static variables of like-named templates across modules. */
    static const char exports[] = "{ global: *; local: _ZZ*; _ZGVZ*; };";
    return write_into(folder, "exports", exports, strlen(exports));
}

#define NUMBERED_PRELUDE PG_CPU_PRELUDE "#line 1 \"kernel.cu\"\n"
#define SECOND_PRELUDE                                                                             \
    "#define __global__\n"                                                                         \
    "#define __shared__ static\n"                                                                  \
    "#define PG_JOIN(a, b) a##b\n"                                                                 \
    "#define PG_UNIQUE(count) PG_JOIN(pg_enlisted_, count)\n"                                      \
    "#define PG_CPU_ENLIST(...) static const bool PG_UNIQUE(__COUNTER__) = "                       \
    "pg_cpu::enlist<__VA_ARGS__>(pg_enlisted_kernels);\n"                                          \
    "struct pg_cpu_kernel *pg_enlisted_kernels;\n"

static int write_program(const char *folder, const char *name, const char *prelude,
                         const char *body, bool enlist_kernels, const char *const *exports) {
    pg_bytes text = {0};
    FILE *out = open_memstream(&text.data, &text.size);
    if (!out)
        return pg_fail_host_memory();
    fputs(prelude, out);
    pg_cpu_rewrite(out, body, enlist_kernels);
    for (; *exports; exports++)
        fprintf(out, "\nPG_CPU_EXPORT(%s)", *exports);
    int status =
        fclose(out) ? pg_fail_host_memory() : write_into(folder, name, text.data, text.size);
    free(text.data);
    return status;
}

/* Macros and include folders mean the same to both compilers; the rest is for a GPU. */
static bool is_portable(const char *option) {
    return option[0] == '-' && option[1] && strchr("DUI", option[1]) && option[2];
}

/* `outcome` is waitpid's. */
static int report_failure(const char *compiler, int outcome, const char *log_path) {
    pg_bytes log = {0};
    pg_read_file(log_path, &log);
    if (WIFEXITED(outcome) && log.size)
        pg_fail(PG_COMPILE_ERROR, "the kernel does not compile:\n%s", log.data);
    else
        pg_fail(PG_DEVICE_ERROR,
                "the compiler '%s' ended with %s %d; check that CXX names a C++ compiler and that "
                "memory is free",
                compiler, WIFEXITED(outcome) ? "status" : "signal",
                WIFEXITED(outcome) ? WEXITSTATUS(outcome) : WTERMSIG(outcome));
    free(log.data);
    return -1;
}

static int run_compiler(const char *folder, const char *from, const char *to, const char *mode,
                        const pg_source *source) {
    char input[PATH_MAX], output[PATH_MAX], log_path[PATH_MAX], exports[PATH_MAX];
    const char *arguments[MAX_ARGUMENTS] = {pg_cpu_compiler(source->environment),
                                            "-std=c++17",
                                            "-O1",
                                            "-w",
                                            "-pipe",
                                            "-shared",
                                            "-fPIC",
                                            "-fwrapv",
                                            "-ffp-contract=off",
                                            "-fno-strict-aliasing",
                                            "-fno-math-errno",
                                            "-fno-exceptions",
                                            "-fno-rtti",
                                            "-fno-semantic-interposition",
                                            "-fno-threadsafe-statics",
                                            "-fstack-clash-protection",
                                            mode,
                                            "-Wl,-Bsymbolic",
                                            "-Xlinker",
                                            "--version-script",
                                            "-Xlinker",
                                            join(exports, folder, "exports"),
                                            "-nodefaultlibs",
                                            "-I",
                                            folder,
                                            join(input, folder, from),
                                            "-o",
                                            join(output, folder, to),
                                            "-lm",
                                            "-lc",
                                            "-lgcc"};
    int count = 0;
    while (arguments[count])
        count++;
    if (strcmp(mode, "-E") == 0)
        arguments[count++] = "-DPG_CPU_FIRST_PASS";
    for (const char *const *option = source->options; *option; option++) {
        if (count > MAX_ARGUMENTS - 5)
            return pg_fail(PG_VALUE_ERROR, "a kernel takes under %d options", MAX_ARGUMENTS);
        if (is_portable(*option))
            arguments[count++] = *option;
    }

    int outcome = pg_run_program(arguments, source->environment, join(log_path, folder, "log"),
                                 source->is_cancelled);
    if (outcome < 0)
        return pg_fail(PG_DEVICE_ERROR,
                       "the cpu device needs a C++ compiler, and '%s' does not start: %s; install "
                       "g++ or set CXX",
                       arguments[0], strerror(errno));
    if (WIFSIGNALED(outcome) && WTERMSIG(outcome) == SIGINT)
        return pg_fail(PG_NOT_READY, "the compiler was interrupted");
    return outcome ? report_failure(arguments[0], outcome, log_path) : 0;
}

static int build_named_kernels(const char *folder, const pg_source *source) {
    if (write_program(folder, "kernel.cpp", NUMBERED_PRELUDE, source->text, false, source->kernels))
        return -1;
    return run_compiler(folder, "kernel.cpp", "kernel.so", "-fvisibility=hidden", source);
}

static int keep_in_step(pg_bytes *text) {
    pg_bytes edited = {0};
    FILE *out = open_memstream(&edited.data, &edited.size);
    if (!out)
        return pg_fail_host_memory();
    pg_cpu_keep_in_step(out, text->data);
    int status = fclose(out) ? pg_fail_host_memory() : 0;
    free(text->data);
    *text = edited;
    return status;
}

/* Macros and headers may define kernels, so they are looked for after preprocessing. */
static int build_whole_module(const char *folder, const pg_source *source) {
    static const char *const none[] = {NULL};
    char path[PATH_MAX];
    pg_bytes expanded = {0};
    if (write_program(folder, "first.cpp", NUMBERED_PRELUDE, source->text, false, none) < 0 ||
        run_compiler(folder, "first.cpp", "expanded", "-E", source) < 0)
        return -1;
    if (pg_read_file(join(path, folder, "expanded"), &expanded) < 0)
        return fail_on_file(path);
    int status = keep_in_step(&expanded);
    if (status == 0)
        status = write_program(folder, "kernel.cpp", SECOND_PRELUDE, expanded.data, true, none);
    free(expanded.data);
    if (status < 0)
        return -1;
    pg_source without_options = *source;
    without_options.options = none;
    return run_compiler(folder, "kernel.cpp", "kernel.so", "-fvisibility=default",
                        &without_options);
}

int pg_cpu_compile(const pg_source *source, pg_bytes *image) {
    char folder[FOLDER_BYTES], path[PATH_MAX];
    if (make_folder(folder, source->environment) < 0)
        return -1;
    int status = write_headers(folder) < 0 ? -1
                 : *source->kernels        ? build_named_kernels(folder, source)
                                           : build_whole_module(folder, source);
    if (status == 0 && pg_read_file(join(path, folder, "kernel.so"), image) < 0)
        status = fail_on_file(path);
    remove_folder(folder);
    return status;
}

int pg_cpu_load(const pg_bytes *image, void **module) {
    char folder[FOLDER_BYTES], name[NAME_MAX], path[PATH_MAX];
    if (make_folder(folder, pg_environment()) < 0)
        return -1;
    /* For a path that it has loaded before, dlopen returns that module, even if the file is gone.
     * The name of a removed folder can come back, so the file's must not. */
    static atomic_ulong loads;
    snprintf(name, sizeof name, "kernel-%lu.so", loads++);
    int status = write_into(folder, name, image->data, image->size);
    if (status == 0 && !(*module = dlopen(join(path, folder, name), RTLD_NOW)))
        status = pg_fail(PG_COMPILE_ERROR, "the kernel does not load: %s", dlerror());
    remove_folder(folder);
    return status;
}
