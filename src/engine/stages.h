/* What is done to each piece of a run: it is read, uploaded, computed, downloaded and written. */
#ifndef GP_ENGINE_STAGES_H
#define GP_ENGINE_STAGES_H

#include "src/engine/partition.h"
#include "src/engine/pipeline.h"
#include "src/engine/run.h"

/* They last from run to run. A device that shares the host's memory has only temporary buffers of
 * its own, and only inputs and outputs have more than one level. */
typedef struct gp_buffers {
    gp_buffer host[GP_FIRST_TEMPORARY_BUFFER][GP_MAX_DEPTH], device[GP_MAX_BUFFERS][GP_MAX_DEPTH];
} gp_buffers;

/* A run under way. Each stage writes only its own time, so each may have its own thread. */
typedef struct gp_stages {
    gp_run *run;
    const gp_loaded_chain *loaded;
    gp_device *device;
    gp_buffers *buffers;
    gp_partition partition;
    char *whole[GP_MAX_TENSORS];     /* the place of all of an input, or NULL if pieces hold it */
    int64_t fetched[GP_MAX_TENSORS]; /* the samples that such a place has so far */
    gp_buffer fed;                   /* the first node's whole output, if that node was fed */
    int64_t offset;                  /* of the first output in its buffer */
} gp_stages;

/* Their context is a gp_stages. Each returns when its work is done. */
gp_stage_fn gp_read_piece, gp_upload_piece, gp_compute_piece, gp_download_piece, gp_write_piece;

/* The events round the links that have been queued. */
typedef struct gp_link_events {
    int first;      /* Link i ends with event first + 1 + i. */
    uint32_t links; /* a bit for each link whose event is recorded */
} gp_link_events;

/* Queues a piece's steps, with events from `events->first` on if the run is timed. */
int gp_queue_piece(const gp_stages *stages, int64_t index, gp_link_events *events, gp_error *err);

/* Once the device is done with that piece. */
void gp_add_link_times(gp_run *run, gp_device *device, gp_link_events events);

/* Sorts them. */
double gp_median_time(double *times, int count);

#endif
