/* Finding the members of a tar archive, so that any thread can then read any of them. A plain
 * archive is read where it lies. One that is compressed, or comes through a pipe, is unpacked into
 * a scratch file. */
#ifndef GP_IO_TAR_READER_H
#define GP_IO_TAR_READER_H

#include "src/io/file.h"

typedef struct gp_tar_member {
    const char *name;
    const char *link;    /* the earlier member that it is a hard link to, or NULL */
    gp_file_part part;   /* without a container if it is a link, or no regular file */
    const uint8_t *head; /* its first bytes, for telling its format */
    size_t head_size;
} gp_tar_member;

typedef int gp_tar_visitor(void *context, const gp_tar_member *member, gp_error *err);

/* By its name, such as x.tar, x.tgz or x.tar.zst. */
bool gp_path_is_tar(const char *path);

/* Shows each member but the folders, until that fails. It adds to the list of containers. */
int gp_tar_list(const char *path, gp_container **containers, gp_tar_visitor *visit, void *context,
                gp_error *err);

/* Copies a pipe into the list's scratch file, so that it can be read more than once. */
int gp_keep_copy(const char *path, gp_container **containers, gp_file_part *part, gp_error *err);

void gp_containers_free(gp_container *containers);

#endif
