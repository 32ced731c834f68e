// For each line `DEED PATH`, does the deed through the C library and prints what came of it.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <wasi/api.h>

static int show(int file) {
    char text[100];
    ssize_t length = file < 0 ? -1 : read(file, text, sizeof text);
    return length < 0 ? -1 : printf("%.*s", (int)length, text);
}

static int list(const char *path) {
    DIR *folder = opendir(path);
    if (!folder) return -1;
    for (struct dirent *entry; (entry = readdir(folder));) printf("%s ", entry->d_name);
    return 0;
}

// Writes, appends to, renames, reads and removes a file in a new folder.
static int scratch(const char *folder) {
    char one[1100], other[1100];
    sprintf(one, "%s/one", folder);
    sprintf(other, "%s/other", folder);
    if (mkdir(folder, 0700)) return -1;
    if (pwrite(open(one, O_CREAT | O_WRONLY, 0600), "first", 5, 0) < 0) return -1;
    if (write(open(one, O_WRONLY | O_APPEND), " second", 7) < 0 || rename(one, other)) return -1;
    int file = open(other, O_RDONLY);
    return unlink(other) || rmdir(folder) ? -1 : show(file);
}

static int try_out(const char *deed, const char *path) {
    struct stat status;
    if (!strcmp(deed, "read")) return show(open(path, O_RDONLY));
    if (!strcmp(deed, "list")) return list(path);
    if (!strcmp(deed, "size")) return stat(path, &status) ? -1 : printf("%d", (int)status.st_size);
    if (!strcmp(deed, "write")) return open(path, O_WRONLY);
    if (!strcmp(deed, "create")) return open(path, O_CREAT | O_RDONLY, 0600);
    if (!strcmp(deed, "remove")) return unlink(path);
    if (!strcmp(deed, "scratch")) return scratch(path);
    if (!strcmp(deed, "link")) return symlink(path, "link");
    if (!strcmp(deed, "variable")) return printf("%s", getenv(path) ? getenv(path) : "unset");
    if (!strcmp(deed, "sleep")) return sleep(atoi(path)), printf("%d", (int)time(NULL));
    if (!strcmp(deed, "tail")) {
        int file = open(path, O_RDONLY);
        return lseek(file, -2, SEEK_END) < 0 ? -1 : show(file);
    }
    // The path reaches the host as it is, with no help from the library.
    __wasi_fd_t file;
    errno = __wasi_path_open(3, __WASI_LOOKUPFLAGS_SYMLINK_FOLLOW, path, 0, __WASI_RIGHTS_FD_READ, 0, 0, &file);
    return errno ? -1 : show(file);
}

int main(void) {
    char deed[20], path[1000];
    while (scanf("%19s %999s", deed, path) == 2) {
        if (try_out(deed, path) < 0) printf("%s", strerror(errno));
        puts("");
    }
}
