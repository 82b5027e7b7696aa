#include "src/core/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_NAME = 128 };

static bool next_word(const char **list, char word[LONGEST_NAME]) {
    const size_t length = strcspn(*list, " ");
    snprintf(word, LONGEST_NAME, "%.*s", (int)length, *list);
    *list += length + ((*list)[length] == ' ');
    return length > 0;
}

static const void *find_symbol(void *handle, char *names) {
    const void *address = NULL;
    while (!address && names)
        address = dlsym(handle, strsep(&names, "|"));
    return address;
}

static bool resolve(const gp_library *library) {
    const char *chosen = getenv(library->variable);
    void *handle = chosen ? dlopen(chosen, RTLD_NOW) : NULL;
    char name[LONGEST_NAME];
    for (const char *rest = library->sonames; !chosen && !handle && next_word(&rest, name);)
        handle = dlopen(name, RTLD_NOW);
    char *slot = library->addresses;
    for (const char *rest = library->symbols; handle && next_word(&rest, name);) {
        const void *address = find_symbol(handle, name);
        if (!address)
            return false;
        slot = mempcpy(slot, (const void *)&address, sizeof address);
    }
    return handle;
}

int gp_library_load(gp_library *library, gp_error *err) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (library->loaded)
        return GP_OK;
    pthread_mutex_lock(&lock);
    library->loaded = library->loaded || resolve(library);
    pthread_mutex_unlock(&lock);
    if (library->loaded)
        return GP_OK;
    return GP_FAIL(err, GP_ESYSTEM,
                   "%s need %.*s; install the package %s, or give the library's path in %s",
                   library->purpose, (int)strcspn(library->sonames, " "), library->sonames,
                   library->package, library->variable);
}
