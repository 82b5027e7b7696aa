/* The samples of an input that is plain, made or decoded by rows, a range at a time. */
#ifndef GP_IO_FETCH_H
#define GP_IO_FETCH_H

#include "src/io/reader.h"

/* Copies these samples of a tensor that has no data, in the order in which they are stored. */
int gp_reader_fetch(gp_reader *input, gp_range samples, void *out, gp_error *err);

/* The reader as the engine sees it. */
gp_tensor_source *gp_reader_source(gp_reader *input);

/* After the last fetch: fails if a pipe turns out to be too short or too long, or the rest of a
 * picture is damaged. */
int gp_reader_finish(gp_reader *input, gp_error *err);

/* Gives the tensor its data, if it has none. */
int gp_reader_fetch_all(gp_reader *input, gp_error *err);

#endif
