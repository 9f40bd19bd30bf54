// For LD_PRELOAD: a mkdtemp that takes the first free name, so that names come back at once.
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <sys/stat.h>

extern "C" char *mkdtemp(char *path) {
    char *digits = path + strlen(path) - strlen("XXXXXX");
    for (int number = 0;; number++) {
        sprintf(digits, "%06d", number);
        if (mkdir(path, 0700) == 0)
            return path;
        if (errno != EEXIST)
            return nullptr;
    }
}
