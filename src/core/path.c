#include "src/core/path.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

const char *gp_path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *gp_path_beside(const char *file, const char *name) {
    const int folder = *name == '/' ? 0 : (int)(gp_path_name(file) - file);
    char *path;
    return asprintf(&path, "%.*s%s", folder, file, name) < 0 ? NULL : path;
}

bool gp_path_same(const char *a, const char *b) {
    struct stat status_a;
    struct stat status_b;
    return stat(a, &status_a) == 0 && stat(b, &status_b) == 0 &&
           status_a.st_dev == status_b.st_dev && status_a.st_ino == status_b.st_ino;
}
