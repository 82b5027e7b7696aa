/* Samples with no header. */
#ifndef GP_FORMATS_RAW_H
#define GP_FORMATS_RAW_H

#include "src/formats/format.h"

/* Reads DTYPE:SHAPE, such as "f32:1000x128". False if it is not that. */
bool gp_raw_parse(const char *text, gp_desc *desc);

/* Takes the tensor from `offset` to the end of the file, which must be exactly its size. */
int gp_raw_read_at(const gp_source *source, size_t offset, const gp_desc *desc, bool big_endian,
                   gp_tensor *tensor, gp_error *err);

/* The same, but more bytes may follow. */
int gp_raw_read_from(const gp_source *source, size_t offset, const gp_desc *desc, bool big_endian,
                     gp_tensor *tensor, gp_error *err);

void gp_swap_bytes(void *data, int64_t count, int size);

#endif
