#include "device/programs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

const char *const *pg_environment(void) {
    static const char *const cleared[] = {NULL};
    return environ ? (const char *const *)environ : cleared;
}

const char *pg_setting(const char *const *environment, const char *name, const char *otherwise) {
    size_t length = strlen(name);
    for (; *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return (*environment)[length + 1] ? *environment + length + 1 : otherwise;
    return otherwise;
}

/* posix_spawnp would do this, but with the PATH of the process. Returns NULL if there is none. */
static const char *find_program(char path[PATH_MAX], const char *name, const char *folders) {
    if (strchr(name, '/'))
        return name;
    do {
        int length = (int)strcspn(folders, ":");
        snprintf(path, PATH_MAX, "%.*s%s%s", length, folders, length ? "/" : "", name);
        struct stat facts;
        if (stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && access(path, X_OK) == 0)
            return path;
        folders += length;
    } while (*folders++);
    return NULL;
}

/* Returns 0 or an errno. */
static int spawn(pid_t *child, const char *program, const char *const *arguments,
                 const char *const *environment, const char *log_path) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log_path,
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    /* This thread may block signals, and the program must not: Ctrl-C should end it too. */
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawn(child, program, &actions, &attributes, (char **)arguments,
                              (char **)environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

int pg_run_program(const char *const *arguments, const char *const *environment,
                   const char *log_path, const _Atomic bool *is_cancelled) {
    static const struct timespec nap = {.tv_nsec = 2000000};
    char path[PATH_MAX];
    const char *program =
        find_program(path, arguments[0], pg_setting(environment, "PATH", "/bin:/usr/bin"));
    pid_t child;
    if ((errno = program ? spawn(&child, program, arguments, environment, log_path) : ENOENT))
        return -1;
    int outcome = 0;
    while (!waitpid(child, &outcome, WNOHANG)) {
        if (*is_cancelled)
            kill(child, SIGTERM);
        nanosleep(&nap, NULL);
    }
    return outcome;
}
