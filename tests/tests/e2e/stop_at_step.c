// Preloaded, this kills the program just before its Nth change to the names in a file system.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>

static void step(void) {
    static int steps;
    if (++steps == atoi(getenv("STOP_AT_STEP"))) raise(SIGKILL);
}

#define COUNTED(name, parameters, arguments)                         \
    int name parameters {                                            \
        step();                                                      \
        return ((int(*) parameters)dlsym(RTLD_NEXT, #name))arguments; \
    }

COUNTED(rename, (const char *from, const char *to), (from, to))
COUNTED(mkdir, (const char *path, unsigned mode), (path, mode))
COUNTED(rmdir, (const char *path), (path))
COUNTED(unlink, (const char *path), (path))
