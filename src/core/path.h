/* The parts of a file's path. */
#ifndef GP_CORE_PATH_H
#define GP_CORE_PATH_H

#include <stdbool.h>
#include <sys/types.h>

/* What follows the last slash. */
const char *gp_path_name(const char *path);

/* What a message calls an input, which may be "-". */
const char *gp_path_input_label(const char *path);

/* `name` in the folder that holds `file`, unless it is absolute. A string to free, or NULL if out
 * of memory. */
char *gp_path_beside(const char *file, const char *name);

/* `name` below `folder`: a string to free, or NULL if out of memory. */
char *gp_path_join(const char *folder, const char *name);

/* Spelt without ".", ".." or spare slashes, and so that it stays below any folder that it is joined
 * to. A string to free, or NULL if out of memory. */
char *gp_path_confine(const char *path);

/* Where the links at the end of the path lead, whether or not a file is there. A string to free, or
 * NULL with errno set. */
char *gp_path_follow_links(const char *path);

/* The S_IFMT bits of what the path leads to, or 0 if that cannot be reached or it is "-". */
mode_t gp_path_type(const char *path);

/* Whether both exist, and are one file or folder. */
bool gp_path_same(const char *a, const char *b);

/* Links and other spellings of a path lead to the same one of these. */
typedef struct gp_file_id {
    dev_t device;
    ino_t inode;
    const char *name; /* tells apart the files that share an inode, or lie below it */
    char *memory;     /* of the name, to free; or NULL */
    size_t index;     /* in the owner's list; the order ignores it */
} gp_file_id;

/* For qsort and bsearch. */
int gp_file_id_order(const void *left, const void *right);

#endif
