/* Finished outputs that belong together, and take their names together or not at all. */
#ifndef GP_IO_COMMIT_H
#define GP_IO_COMMIT_H

#include "src/io/atomic_file.h"

enum { GP_MAX_COMMITTED = 20 }; /* a header twice, its data, and ids from each operation */

/* Start from a zeroed struct. */
typedef struct gp_commit {
    int count;
    gp_atomic_file outputs[GP_MAX_COMMITTED]; /* in the order of their renaming */
    const char *names[GP_MAX_COMMITTED];      /* as the user gave them */
    int main_count;                           /* The outputs after these only accompany them. */
    gp_temporary *interim_data;
} gp_commit;

/* Finishes the output and takes it over, if it was opened. The first is the main one. Returns
 * `status`, unless a write has failed. */
int gp_commit_add(gp_commit *commit, gp_atomic_file *output, const char *name, int status,
                  gp_error *err);

/* The same for a main output that is two files. The header must end with the data file's base name
 * and a newline. Even `kill -9` then leaves a header that describes the data which it names. */
int gp_commit_add_pair(gp_commit *commit, gp_atomic_file *header, const char *header_name,
                       gp_atomic_file *data, const char *data_name, int status, gp_error *err);

/* Whether every output has the very bytes of the file that it would replace. */
bool gp_commit_changes_nothing(const gp_commit *commit);

/* If `status` is GP_OK, gives every output its name, or on a failure puts back the old files.
 * `kill -9` can leave a file that accompanies the main one missing, but never stale. Removes what
 * is left, zeroes the struct, and returns the final status. */
int gp_commit_close(gp_commit *commit, int status, gp_error *err);

#endif
