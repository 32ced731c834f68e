// Preloaded into mrhost, this kills it at its rename or removal of a file with the number KILL_AT.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static void count(void) {
    static _Atomic int changes;
    if (++changes == atoi(getenv("KILL_AT"))) raise(SIGKILL);
}

int rename(const char *from, const char *to) {
    count();
    return REAL(rename)(from, to);
}

int unlink(const char *path) {
    count();
    return REAL(unlink)(path);
}
