/* The samples of a volume that are stored as one gzip or zlib stream. */
#ifndef GP_FORMATS_INFLATE_SAMPLES_H
#define GP_FORMATS_INFLATE_SAMPLES_H

#include "src/formats/source.h"

/* As gp_raw_read_last, `offset` bytes into what the stream holds. Its checksum must hold. If the
 * source takes rows and wants no omissions, the samples are left to be fetched. */
int gp_inflate_samples(const gp_source *stream, size_t offset, const gp_desc *desc, bool big_endian,
                       gp_tensor *tensor, gp_error *err);

#endif
