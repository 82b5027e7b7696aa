/* A tar archive as the output of many files, in the manner of a WebDataset shard. Neighbouring
 * members whose names agree up to the first dot are one sample, which is written whole or not at
 * all. A thread of its own does the writing. */
#ifndef GP_IO_TAR_WRITER_H
#define GP_IO_TAR_WRITER_H

#include "src/io/commit.h"

typedef struct gp_tar_writer gp_tar_writer;
typedef struct gp_tar_entry gp_tar_entry;

/* The length of the part of a member's name that all its sample shares. */
size_t gp_tar_key_length(const char *name);

/* Gives the stream for a member of about this size, which the caller closes. The name must outlive
 * the writer. Free the entry even if this fails. */
int gp_tar_entry_open(gp_tar_entry **entry, const char *name, int64_t bytes, FILE **stream,
                      gp_error *err);

/* What it counts for against gp_tar_most_held, once its stream is closed. Both take NULL too. */
int64_t gp_tar_entry_bytes(const gp_tar_entry *entry);
void gp_tar_entry_free(gp_tar_entry *entry);

/* The bytes of entries that may wait in any one queue. */
int64_t gp_tar_most_held(void);

/* Close the writer even if this fails. */
int gp_tar_writer_open(gp_tar_writer **writer, const char *path, gp_replacing replacing,
                       gp_error *err);

/* Members come in order, from one thread at a time. The first takes the entry over, and may wait
 * for the disk. The second is for a member that failed. */
void gp_tar_writer_add(gp_tar_writer *writer, gp_tar_entry *entry);
void gp_tar_writer_drop(gp_tar_writer *writer, const char *name);

/* Hands its file to the commit, as gp_commit_add does, and frees the writer. Takes NULL too. */
int gp_tar_writer_close(gp_tar_writer *writer, gp_commit *commit, int status, gp_error *err);

#endif
