/* Files that do not have their final names yet. They are all on one list, so that an interrupted
 * run can remove them: an unfinished output may be gigabytes, under a hidden name. */
#ifndef GP_IO_TEMPORARY_H
#define GP_IO_TEMPORARY_H

#include <stdbool.h>
#include <sys/queue.h>
#include <sys/types.h>

typedef struct gp_temporary {
    LIST_ENTRY(gp_temporary) link;
    char path[];
} gp_temporary;

/* Whether this is the name of some run's temporary file, which is safe to delete after that run. */
bool gp_temporary_is_name(const char *name);

/* Lists an unused name in the folder of `beside`, for a file that the caller is about to make.
 * If a header is going to name that file, it gets a name that is not marked as safe to delete.
 * Returns NULL, with errno set, on failure. */
gp_temporary *gp_temporary_name(const char *beside, bool named_by_header);

/* Creates that file, and returns its descriptor, or -1 with errno set. */
int gp_temporary_create(const gp_temporary *temporary, mode_t mode);

/* Takes it off the list and sets the pointer, which may be NULL already, to NULL. The first also
 * deletes the file. Both leave errno as it was. */
void gp_temporary_remove(gp_temporary **temporary);
void gp_temporary_keep(gp_temporary **temporary);

/* For an interrupted process that is about to end. */
void gp_temporary_remove_all(void);

#endif
