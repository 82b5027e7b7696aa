/* Files mapped into memory. Touching a page that another process has cut off the file raises
 * SIGBUS, so the process keeps a list of its mappings, by which a handler can recover. */
#ifndef GP_IO_MAPPING_H
#define GP_IO_MAPPING_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct gp_mapping {
    _Atomic(char *) bytes;
    atomic_size_t size;
    atomic_bool failed; /* A page could not be read, and now holds zeros. */
    atomic_bool in_use;
    struct gp_mapping *next;
} gp_mapping;

/* Maps the start of a file for reading. Returns NULL on failure. */
gp_mapping *gp_mapping_open(int fd, size_t size, bool populate);
void gp_mapping_close(gp_mapping *mapping);

/* For a handler of SIGBUS. If the address is in a mapping, this marks that as failed, puts zeros
 * from there to its end, and returns true. */
bool gp_mapping_recover(void *address);

#endif
