#include "src/io/atomic_file.h"

#include "src/core/path.h"
#include "src/io/attributes.h"
#include "src/io/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { LONG_OUTPUT = 1 << 20, BUFFER_BYTES = 256 << 10 };

/* Leaves errno set on failure. */
static bool make_parents(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        const bool made = access(path, F_OK) == 0 || mkdir(path, 0777) == 0 || errno == EEXIST;
        *slash = '/';
        if (!made)
            return false;
    }
    return true;
}

bool gp_output_is_direct(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return true;
    /* These stand for an open descriptor, even where that leads to a regular file. */
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0 ||
           strcmp(path, "/dev/stderr") == 0 || strncmp(path, "/dev/fd/", 8) == 0 ||
           strncmp(path, "/proc/self/fd/", 14) == 0;
}

bool gp_output_identify(const char *path, gp_file_id *id) {
    struct stat status = {0};
    if (gp_output_is_direct(path)) {
        const bool found =
            (strcmp(path, "-") == 0 ? fstat(STDOUT_FILENO, &status) : stat(path, &status)) == 0;
        *id = (gp_file_id){status.st_dev, status.st_ino, .name = found ? "" : path};
        return !S_ISCHR(status.st_mode) || strcmp(path, "-") == 0;
    }
    char *folder = gp_path_follow_links(path);
    if (!folder)
        return false;
    *id = (gp_file_id){.memory = strcmp(folder, path) == 0 ? NULL : strdup(folder)};
    size_t length = strlen(folder);
    do {
        folder[length - (length > 0)] = '\0';
        length = (size_t)(gp_path_name(folder) - folder);
        folder[length] = '\0';
    } while (stat(length ? folder : ".", &status) != 0 && length);
    free(folder);
    id->device = status.st_dev;
    id->inode = status.st_ino;
    id->name = (id->memory ? id->memory : path) + length;
    return true;
}

bool gp_outputs_collide(const char *a, const char *b) {
    gp_file_id ids[2] = {0};
    const bool same = a && b && gp_output_identify(a, &ids[0]) && gp_output_identify(b, &ids[1]) &&
                      gp_file_id_order(&ids[0], &ids[1]) == 0;
    free(ids[0].memory);
    free(ids[1].memory);
    return same;
}

/* Returns a descriptor, or a failure. `old` is NULL if nothing is replaced. */
static int open_temporary(gp_atomic_file *output, const char *path, bool is_link,
                          const struct stat *old, gp_error *err) {
    /* Renaming asks only the folder's permission. Root is held to a file's mode too. */
    if (old && (!(old->st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) ||
                (access(path, W_OK) != 0 && errno == EACCES)))
        return GP_FAIL(err, GP_ESYSTEM, "it is read-only");
    if (!(output->path = is_link ? gp_path_follow_links(path) : strdup(path)) ||
        !(output->temporary = gp_temporary_name(output->path, false)))
        return GP_FAIL_SYSTEM(err);
    output->replaces = old;
    const mode_t mode = old ? S_IRUSR | S_IWUSR : DEFFILEMODE; /* The old file may be private. */
    int fd = gp_temporary_create(output->temporary, mode);
    if (fd < 0 && errno == ENOENT && make_parents(output->path))
        fd = gp_temporary_create(output->temporary, mode);
    if (fd < 0)
        return GP_FAIL_SYSTEM(err);
    const int rc =
        old ? gp_attributes_copy(fd, output->path, old, output->replacing.force, err) : GP_OK;
    if (rc < 0)
        close(fd);
    return rc < 0 ? rc : fd;
}

static int open_descriptor(gp_atomic_file *output, const char *path, gp_error *err) {
    struct stat status;
    int fd = -1;
    if (strcmp(path, "-") == 0) {
        if ((fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
            return GP_FAIL(err, GP_ESYSTEM, "standard output is closed");
        return (fd = dup(STDOUT_FILENO)) < 0 ? GP_FAIL_SYSTEM(err) : fd;
    }
    /* Looking up a new name waits for the folder's lock, which every worker wants, so do it once.
     */
    const bool named = lstat(path, &status) == 0;
    const bool is_link = named && S_ISLNK(status.st_mode);
    if (!named || (is_link && stat(path, &status) != 0)) {
        if (errno == ENOENT)
            return open_temporary(output, path, is_link, NULL, err);
    } else if (S_ISDIR(status.st_mode) || gp_output_is_direct(path)) {
        fd = open(path, O_WRONLY | O_CLOEXEC | (S_ISREG(status.st_mode) ? O_APPEND : 0));
    } else {
        return open_temporary(output, path, is_link, &status, err);
    }
    return fd < 0 ? GP_FAIL_SYSTEM(err) : fd;
}

int gp_atomic_file_open(gp_atomic_file *output, const char *path, gp_error *err) {
    const int fd = open_descriptor(output, path, err);
    if (fd >= 0 && (output->file = fdopen(fd, "wb"))) {
        if ((output->buffer = malloc(BUFFER_BYTES))) /* codecs write a few kilobytes at a time */
            setvbuf(output->file, output->buffer, _IOFBF, BUFFER_BYTES);
        return GP_OK;
    }
    const int rc = fd < 0 ? fd : GP_FAIL_SYSTEM(err);
    if (fd >= 0)
        close(fd);
    return gp_atomic_file_close(output, rc, err);
}

double gp_free_bytes(const char *path) {
    char *target = gp_path_follow_links(path);
    char *folder = gp_path_beside(target ? target : path, "");
    free(target);
    struct statvfs disk;
    bool found = false;
    while (folder && !(found = statvfs(*folder ? folder : ".", &disk) == 0) && *folder) {
        folder[strlen(folder) - 1] = '\0';
        folder[gp_path_name(folder) - folder] = '\0';
    }
    free(folder);
    if (!found || !disk.f_blocks)
        return INFINITY;
    /* Some blocks are reserved for root. */
    return (double)(geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * (double)disk.f_frsize;
}

int gp_check_room(const char *path, int64_t bytes, gp_error *err) {
    const double room =
        bytes < LONG_OUTPUT || gp_output_is_direct(path) ? INFINITY : gp_free_bytes(path);
    if ((double)bytes > room)
        return GP_FAIL(err, GP_ESYSTEM, "it takes %.0f MB, but its disk has only %.0f MB free",
                       (double)bytes / 1e6, room / 1e6);
    return GP_OK;
}

int gp_atomic_file_flush(gp_atomic_file *output, int status, gp_error *err) {
    /* The system's reason says more than a codec's "write error". */
    if (ferror(output->file) || (status == GP_OK && fflush(output->file) != 0))
        return GP_FAIL_SYSTEM(err);
    return status;
}

int gp_atomic_file_finish(gp_atomic_file *output, int status, gp_error *err) {
    if (!output->file)
        return status;
    if (status == GP_OK)
        status = gp_atomic_file_flush(output, status, err);
    if (status == GP_OK && output->temporary && output->replacing.original &&
        fsync(fileno(output->file)) != 0)
        status = GP_FAIL_SYSTEM(err);
    if (fclose(output->file) != 0 && status == GP_OK)
        status = GP_FAIL_SYSTEM(err);
    output->file = NULL;
    return status;
}

bool gp_atomic_file_rename(gp_atomic_file *output) {
    if (!output->temporary)
        return true;
    gp_interrupt_defer();
    const bool renamed = rename(output->temporary->path, output->path) == 0;
    if (renamed)
        gp_temporary_keep(&output->temporary);
    gp_interrupt_allow();
    return renamed;
}

int gp_atomic_file_close(gp_atomic_file *output, int status, gp_error *err) {
    status = gp_atomic_file_finish(output, status, err);
    if (status == GP_OK && !gp_atomic_file_rename(output))
        status = GP_FAIL_SYSTEM(err);
    gp_temporary_remove(&output->temporary);
    free(output->path);
    free(output->buffer);
    *output = (gp_atomic_file){0};
    return status;
}
