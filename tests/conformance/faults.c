// Preloaded into mrhost, this sabotages call number FAULT_AT among those that touch files under FAULT_ROOT.
// FAULT is `error`, `kill` or `corrupt`; the last counts only reads of files with no name, which are spills.
// Without FAULT_AT, it prints how many such calls there were.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static atomic_long calls;

static int is(const char *fault) { return strcmp(getenv("FAULT"), fault) == 0; }

static int strikes(void) {
    const char *at = getenv("FAULT_AT");
    if (atomic_fetch_add(&calls, 1) != (at ? atol(at) : -1)) return 0;
    if (is("kill")) raise(SIGKILL);
    return 1;
}

static int strikes_path(const char *path) {
    return !is("corrupt") && (path[0] != '/' || strstr(path, getenv("FAULT_ROOT"))) && strikes();
}

static int strikes_file(int descriptor, int reads) {
    char link[32], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (readlink(link, path, sizeof path - 1) < 0 || !strstr(path, getenv("FAULT_ROOT"))) return 0;
    return (!is("corrupt") || (reads && strstr(path, "(deleted)"))) && strikes();
}

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define FAIL(code) (errno = code, -1)

ssize_t write(int descriptor, const void *bytes, size_t count) {
    return strikes_file(descriptor, 0) ? FAIL(ENOSPC) : REAL(write)(descriptor, bytes, count);
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t count, off64_t offset) {
    return strikes_file(descriptor, 0) ? FAIL(ENOSPC) : REAL(pwrite64)(descriptor, bytes, count, offset);
}

ssize_t pread64(int descriptor, void *bytes, size_t count, off64_t offset) {
    ssize_t got = REAL(pread64)(descriptor, bytes, count, offset);
    if (got <= 0 || !strikes_file(descriptor, 1)) return got;
    if (!is("corrupt")) return FAIL(EIO);
    ((char *)bytes)[got / 2] ^= 1;
    return got;
}

int fsync(int descriptor) { return strikes_file(descriptor, 0) ? FAIL(EIO) : REAL(fsync)(descriptor); }

int mkdir(const char *path, mode_t mode) { return strikes_path(path) ? FAIL(ENOSPC) : REAL(mkdir)(path, mode); }

int rename(const char *from, const char *to) { return strikes_path(to) ? FAIL(EIO) : REAL(rename)(from, to); }

__attribute__((destructor)) static void report(void) {
    if (!getenv("FAULT_AT")) fprintf(stderr, "CALLS %ld\n", (long)calls);
}
