#include "src/io/temporary.h"

#include "src/core/path.h"
#include "src/io/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#define PREFIX ".gpuproc-"
#define SUFFIX ".tmp"

enum { NAME_BYTES = 40 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, gp_temporary) listed;

bool gp_temporary_is_name(const char *name) {
    return strncmp(name, PREFIX, strlen(PREFIX)) == 0 && strcmp(strrchr(name, '.'), SUFFIX) == 0;
}

/* The name is short, since the final one may be as long as a name can be. It is random, since
 * processes on several machines or in several containers may share the folder and a process id. */
gp_temporary *gp_temporary_name(const char *beside, bool named_by_header) {
    const int folder = (int)(gp_path_name(beside) - beside);
    uint64_t random;
    gp_temporary *temporary = getrandom(&random, sizeof random, 0) == sizeof random
                                  ? malloc(sizeof *temporary + (size_t)folder + NAME_BYTES)
                                  : NULL;
    if (!temporary)
        return NULL;
    snprintf(temporary->path, (size_t)folder + NAME_BYTES,
             named_by_header ? "%.*sgpuproc-%016" PRIx64 ".data"
                             : "%.*s" PREFIX "%016" PRIx64 SUFFIX,
             folder, beside, random);
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&listed, temporary, link);
    pthread_mutex_unlock(&lock);
    return temporary;
}

int gp_temporary_create(const gp_temporary *temporary, mode_t mode) {
    gp_interrupt_defer();
    const int fd = open(temporary->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    gp_interrupt_allow();
    return fd;
}

void gp_temporary_keep(gp_temporary **temporary) {
    gp_temporary *own = *temporary;
    if (!own)
        return;
    pthread_mutex_lock(&lock);
    LIST_REMOVE(own, link);
    pthread_mutex_unlock(&lock);
    free(own);
    *temporary = NULL;
}

void gp_temporary_remove(gp_temporary **temporary) {
    const int cause = errno;
    if (*temporary)
        unlink((*temporary)->path);
    gp_temporary_keep(temporary);
    errno = cause;
}

void gp_temporary_remove_all(void) {
    pthread_mutex_lock(&lock);
    for (const gp_temporary *each = LIST_FIRST(&listed); each; each = LIST_NEXT(each, link))
        unlink(each->path);
    pthread_mutex_unlock(&lock);
}
