#include "src/io/mapping.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A signal handler may be walking this list, so its entries are reused and never freed. */
static _Atomic(gp_mapping *) entries;

static gp_mapping *take_entry(void) {
    for (gp_mapping *entry = entries; entry; entry = entry->next) {
        if (!atomic_exchange(&entry->in_use, true))
            return entry;
    }
    gp_mapping *entry = calloc(1, sizeof *entry);
    if (entry) {
        entry->in_use = true;
        entry->next = entries;
        while (!atomic_compare_exchange_weak(&entries, &entry->next, entry)) {
        }
    }
    return entry;
}

gp_mapping *gp_mapping_open(int fd, size_t size, bool populate) {
    gp_mapping *mapping = take_entry();
    if (!mapping)
        return NULL;
    char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE | (populate ? MAP_POPULATE : 0), fd, 0);
    if (bytes == MAP_FAILED) {
        mapping->in_use = false;
        return NULL;
    }
    mapping->failed = false;
    mapping->size = size;
    mapping->bytes = bytes;
    return mapping;
}

void gp_mapping_close(gp_mapping *mapping) {
    munmap(atomic_exchange(&mapping->bytes, NULL), mapping->size);
    mapping->in_use = false;
}

bool gp_mapping_recover(void *address) {
    for (gp_mapping *entry = entries; entry; entry = entry->next) {
        char *const bytes = entry->bytes;
        const size_t size = entry->size;
        size_t offset = (uintptr_t)address - (uintptr_t)bytes;
        if (!bytes || offset >= size || bytes != entry->bytes)
            continue;
        entry->failed = true;
        offset -= offset % (size_t)getpagesize();
        return mmap(bytes + offset, size - offset, PROT_READ,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
    }
    return false;
}
