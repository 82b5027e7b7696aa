#include "src/run/output.h"

#include "src/core/path.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    LONG_OUTPUT = 1 << 20,
    BUFFER_BYTES = 256 << 10,
    MAX_UNFINISHED = 1024 /* two for each worker, and a few more */
};

#define TEMPORARY_START ".gpuproc-"
#define TEMPORARY_END ".tmp"

/* The temporary files' names. A signal handler may be reading one, so after it has begun none is
 * freed. */
static _Atomic(char *) unfinished[MAX_UNFINISHED];
static atomic_bool abandoning;
static atomic_int creating; /* threads whose file may exist but not be listed yet */

static void swap_unfinished(char *from, char *to) {
    for (int i = 0; i < MAX_UNFINISHED; i++) {
        if (atomic_compare_exchange_strong(&unfinished[i], &(char *){from}, to))
            return;
    }
}

static void forget_temporary(gp_output *output) {
    swap_unfinished(output->temporary, NULL);
    if (!abandoning)
        free(output->temporary);
    output->temporary = NULL;
}

void gp_output_abandon_all(void) {
    abandoning = true;
    while (creating > 0) {
    }
    for (int i = 0; i < MAX_UNFINISHED; i++) {
        const char *path = unfinished[i];
        if (path)
            unlink(path);
    }
}

/* Another thread's signal handler is about to end the process. */
static void halt_if_abandoning(void) {
    while (abandoning)
        pause();
}

/* Signals wait meanwhile, so their handler never waits for its own thread. */
static int create_listed(char *path) {
    sigset_t all;
    sigset_t old;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &old);
    creating++;
    const int fd = abandoning ? -1 : open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0)
        swap_unfinished(NULL, path);
    creating--;
    halt_if_abandoning();
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return fd;
}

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

/* The name is short and fixed in form, since the final one may be as long as a name can be. */
static int create_temporary(gp_output *output) {
    static atomic_uint serial;
    const int folder = (int)(gp_path_name(output->path) - output->path);
    for (;;) {
        if (asprintf(&output->temporary, "%.*s" TEMPORARY_START "%d-%u" TEMPORARY_END, folder,
                     output->path, getpid(), serial++) < 0) {
            output->temporary = NULL;
            return -1;
        }
        const int fd = create_listed(output->temporary);
        if (fd >= 0)
            return fd;
        const int cause = errno;
        free(output->temporary);
        output->temporary = NULL;
        errno = cause;
        if (cause != EEXIST)
            return -1;
    }
}

bool gp_output_is_temporary(const char *name) {
    return strncmp(name, TEMPORARY_START, strlen(TEMPORARY_START)) == 0 &&
           strcmp(strrchr(name, '.'), TEMPORARY_END) == 0;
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

static int open_descriptor(gp_output *output, const char *path) {
    if (strcmp(path, "-") == 0)
        return dup(STDOUT_FILENO);
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    if (exists && (S_ISDIR(status.st_mode) || gp_output_is_direct(path)))
        return open(path, O_WRONLY | O_CLOEXEC | (S_ISREG(status.st_mode) ? O_APPEND : 0));
    output->path = exists ? realpath(path, NULL) : strdup(path); /* a link stays a link */
    if (!output->path)
        return -1;
    int fd = create_temporary(output);
    if (fd < 0 && errno == ENOENT && make_parents(output->path))
        fd = create_temporary(output);
    if (fd >= 0 && exists)
        fchmod(fd, status.st_mode & 0777);
    return fd;
}

static void discard(gp_output *output) {
    if (output->temporary) {
        unlink(output->temporary);
        forget_temporary(output);
    }
    free(output->path);
    free(output->buffer);
    *output = (gp_output){0};
}

int gp_output_open(gp_output *output, const char *path, gp_error *err) {
    *output = (gp_output){0};
    const int fd = open_descriptor(output, path);
    if (fd >= 0 && (output->file = fdopen(fd, "wb"))) {
        if ((output->buffer = malloc(BUFFER_BYTES))) /* codecs write a few kilobytes at a time */
            setvbuf(output->file, output->buffer, _IOFBF, BUFFER_BYTES);
        return GP_OK;
    }
    gp_error_set(err, "%s", strerror(errno));
    if (fd >= 0)
        close(fd);
    discard(output);
    return GP_EDATA;
}

/* On the disk that this file would lie on, whose folders may not exist yet. Infinite if unknown. */
static double free_bytes(const char *path) {
    char *folder = gp_path_beside(path, "");
    struct statvfs disk;
    bool found = false;
    while (folder && !(found = statvfs(*folder ? folder : ".", &disk) == 0) && *folder) {
        folder[strlen(folder) - 1] = '\0';
        folder[gp_path_name(folder) - folder] = '\0';
    }
    free(folder);
    return found && disk.f_blocks ? (double)disk.f_bfree * (double)disk.f_frsize : INFINITY;
}

int gp_output_open_sized(gp_output *output, const char *path, int64_t bytes, gp_error *err) {
    if (bytes < LONG_OUTPUT)
        return gp_output_open(output, path, err);
    char *target = realpath(path, NULL);
    const double room = gp_output_is_direct(path) ? INFINITY : free_bytes(target ? target : path);
    free(target);
    if ((double)bytes > room)
        return GP_FAIL(err, GP_EDATA, "it takes %.0f MB, but its disk has only %.0f MB free",
                       (double)bytes / 1e6, room / 1e6);
    return gp_output_open(output, path, err);
}

int gp_output_flush(gp_output *output, int status, gp_error *err) {
    /* The system's reason says more than a codec's "write error". */
    if (ferror(output->file) || (status == GP_OK && fflush(output->file) != 0))
        return GP_FAIL(err, GP_EDATA, "%s", strerror(errno));
    return status;
}

int gp_output_close(gp_output *output, int status, gp_error *err) {
    if (!output->file)
        return status;
    if (status == GP_OK)
        status = gp_output_flush(output, status, err);
    if (fclose(output->file) != 0 && status == GP_OK)
        status = GP_FAIL(err, GP_EDATA, "%s", strerror(errno));
    if (status == GP_OK && output->temporary) {
        if (rename(output->temporary, output->path) == 0)
            forget_temporary(output);
        else
            status = GP_FAIL(err, GP_EDATA, "%s", strerror(errno));
        halt_if_abandoning();
    }
    discard(output);
    return status;
}
