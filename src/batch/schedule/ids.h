/* The ids that go with a step's rows: read from a file and checked, or written to one. */
#ifndef GP_BATCH_SCHEDULE_IDS_H
#define GP_BATCH_SCHEDULE_IDS_H

#include "src/engine/chain.h"
#include "src/io/reader.h"
#include "src/io/writer.h"

/* Start from a zeroed struct. */
typedef struct gp_ids {
    gp_id_files files;
    int64_t rows, centroids;
    gp_reader given;
    gp_writer found;
} gp_ids;

/* The format that --ids-out writes to this name, or NULL if it cannot hold ids. */
const gp_format *gp_ids_format(const char *path);

/* For a link's step that has ids. Close them even if this fails. */
int gp_ids_open(gp_ids *ids, const gp_link *link, const gp_step *step, gp_error *err);

/* Fails on an id that is neither -1 nor a centroid's. After the last read, finish. */
int gp_ids_read(gp_ids *ids, gp_range rows, int32_t *out, gp_error *err);
int gp_ids_finish(gp_ids *ids, gp_error *err);

/* Writes those of these rows that it has not yet, if there is a file for them. */
int gp_ids_write(gp_ids *ids, gp_range rows, const int32_t *found, gp_error *err);

/* As gp_writer_close. */
int gp_ids_close(gp_ids *ids, gp_commit *commit, int status, gp_error *err);

#endif
