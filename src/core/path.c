#include "src/core/path.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *gp_path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *gp_path_input_label(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

char *gp_path_beside(const char *file, const char *name) {
    const int folder = *name == '/' ? 0 : (int)(gp_path_name(file) - file);
    char *path;
    return asprintf(&path, "%.*s%s", folder, file, name) < 0 ? NULL : path;
}

char *gp_path_join(const char *folder, const char *name) {
    char *path;
    return asprintf(&path, "%s%s%s", folder, *gp_path_name(folder) ? "/" : "", name) < 0 ? NULL
                                                                                         : path;
}

char *gp_path_confine(const char *path) {
    char *const plain = malloc(strlen(path) + 1);
    if (!plain)
        return NULL;
    char *end = plain;
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (length == 2 && strncmp(path, "..", length) == 0) {
            while (end > plain && *--end != '/') {
            }
        } else if (length > 1 || (length == 1 && *path != '.')) {
            if (end > plain)
                *end++ = '/';
            end = mempcpy(end, path, length);
        }
    }
    *end = '\0';
    return plain;
}

char *gp_path_follow_links(const char *path) {
    enum { MOST_LINKS = 40 }; /* as in Linux */
    char target[PATH_MAX];
    char *current = strdup(path);
    ssize_t length;
    for (int i = 0; current && (length = readlink(current, target, sizeof target - 1)) > 0; i++) {
        target[length] = '\0';
        char *next = i < MOST_LINKS ? gp_path_beside(current, target) : NULL;
        free(current);
        current = next;
        errno = i < MOST_LINKS ? ENOMEM : ELOOP;
    }
    return current;
}

mode_t gp_path_type(const char *path) {
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

bool gp_path_same(const char *a, const char *b) {
    struct stat status_a;
    struct stat status_b;
    return stat(a, &status_a) == 0 && stat(b, &status_b) == 0 &&
           status_a.st_dev == status_b.st_dev && status_a.st_ino == status_b.st_ino;
}

int gp_file_id_order(const void *left, const void *right) {
    const gp_file_id *a = left;
    const gp_file_id *b = right;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    if (a->inode != b->inode)
        return a->inode < b->inode ? -1 : 1;
    return strcmp(a->name, b->name);
}
