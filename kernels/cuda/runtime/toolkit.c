#include "kernels/cuda/runtime/toolkit.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *load_from_wheel(const char *soname, const char *program) {
    char path[PATH_MAX];
    if (!realpath(program, path))
        return NULL;
    char pattern[3 * PATH_MAX];
    char *end = pattern;
    for (const char *at = path, *name = strrchr(path, '/'); at < name; at++) {
        if (strchr("*?[\\", *at))
            *end++ = '\\';
        *end++ = *at;
    }
    snprintf(end, PATH_MAX, "/../lib*/python3*/*-packages/nvidia/*/lib/%s", soname);
    glob_t found = {0};
    void *library = glob(pattern, 0, NULL, &found) ? NULL : dlopen(found.gl_pathv[0], RTLD_NOW);
    globfree(&found);
    return library;
}

void *gp_toolkit_load(const char *soname, const char *variable, const char *program) {
    const char *chosen = getenv(variable);
    if (chosen)
        return dlopen(chosen, RTLD_NOW);
    void *library = load_from_wheel(soname, program);
    if (library || (library = dlopen(soname, RTLD_NOW)))
        return library;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/usr/local/cuda/lib64/%s", soname);
    return access(path, F_OK) == 0 ? dlopen(path, RTLD_NOW) : NULL;
}
