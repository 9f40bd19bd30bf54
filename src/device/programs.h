/* Running another program, from any thread.
 *
 * An environment is a list of NAME=value, ended by NULL. The C library moves the process's own list
 * when a variable is set, as by os.environ[name] = value, so a thread that runs beside Python must
 * be given a copy. Only pg_environment reads the process's. */
#ifndef PG_PROGRAMS_H
#define PG_PROGRAMS_H

#include <stdbool.h>

/* The process's, valid until a variable is next set. */
const char *const *pg_environment(void);
/* A variable's value, or `otherwise` if it is absent or empty. */
const char *pg_setting(const char *const *environment, const char *name, const char *otherwise);

/* Runs arguments[0], sought on the environment's PATH, with its errors written to `log_path`. Once
 * `is_cancelled` is set, the program is ended. Returns waitpid's outcome, or -1 with errno set if
 * it does not start. */
int pg_run_program(const char *const *arguments, const char *const *environment,
                   const char *log_path, const _Atomic bool *is_cancelled);

#endif
