/* The frames or pictures of a file whose library gives each one whole. */
#ifndef GP_FORMATS_SEQUENCE_H
#define GP_FORMATS_SEQUENCE_H

#include "src/formats/source.h"

/* A format sets all but `base` and `next`. */
typedef struct gp_sequence {
    gp_members base;
    void *decoder;

    /* Fills a zeroed tensor, and the seconds of its timing. The index rises from call to call. */
    int (*read)(void *decoder, int64_t index, const gp_source *source, gp_tensor *tensor,
                gp_error *err);
    void (*close)(void *decoder);

    int64_t count, plays;
    bool separate; /* They are not played, and may differ in shape. */
    int64_t next;
} gp_sequence;

/* Reads the one that the source asks for, and reports and offers the others. `status` is that of
 * opening the file, and is returned if it is a failure. This always takes over the decoder. */
int gp_sequence_read(gp_sequence *sequence, int status, const gp_source *source, gp_tensor *tensor,
                     gp_error *err);

#endif
