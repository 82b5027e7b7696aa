/* Runs an inflater on a thread of its own, a few megabytes ahead of its reader. */
#ifndef GP_FORMATS_INFLATE_PREFETCH_H
#define GP_FORMATS_INFLATE_PREFETCH_H

#include "src/formats/inflate/stream.h"

typedef struct gp_prefetcher gp_prefetcher;

/* Returns NULL if the inflater has no threads, or if there is no memory or thread for this.
 * Otherwise the inflater must be left alone until a read falls short, or this is stopped. */
gp_prefetcher *gp_prefetcher_start(gp_inflater *inflater);

/* As gp_inflater_read. */
int64_t gp_prefetcher_read(gp_prefetcher *prefetcher, void *to, int64_t count);

/* Frees it. Takes NULL too. */
void gp_prefetcher_stop(gp_prefetcher *prefetcher);

#endif
