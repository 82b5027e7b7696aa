/* Samples as they lie in a file, and the format that is nothing else. */
#ifndef GP_FORMATS_RAW_H
#define GP_FORMATS_RAW_H

#include "kernels/base/size.h"
#include "src/formats/format.h"

/* Takes the tensor that starts at `offset`. More bytes may follow it. */
int gp_raw_read_from(const gp_source *source, size_t offset, const gp_desc *desc, bool big_endian,
                     gp_tensor *tensor, gp_error *err);

/* As gp_raw_read_from, where nothing should follow the tensor. What does is an omission. */
int gp_raw_read_last(const gp_source *source, size_t offset, const gp_desc *desc, bool big_endian,
                     gp_tensor *tensor, gp_error *err);

/* Fails unless the samples take exactly `size` bytes. */
int gp_raw_check_size(const gp_desc *desc, int64_t size, gp_error *err);

/* For formats whose mask is NaN: declares it missing if the tensor that was read has any. Files
 * without one keep the faster kernels. */
void gp_raw_declare_nan(const gp_source *source, gp_tensor *tensor);

/* Fails if any of these uint64 is too large for int64. */
int gp_raw_check_unsigned(const void *samples, int64_t count, gp_error *err);

/* Says that the i64 tensor which was read is stored as uint64, and so has its samples checked. */
int gp_raw_take_unsigned(const gp_source *source, const gp_tensor *tensor, gp_error *err);

/* What follows a plain format's header. */
int64_t gp_plain_bytes(const gp_format *format, const gp_desc *desc);

/* Writes this range of the samples, which follows what was written before. */
void gp_plain_write(const gp_format *format, FILE *file, const gp_desc *desc, const void *samples,
                    gp_range range);

/* For a format's `write_rows`, once its header is written. */
int gp_raw_write_rows(FILE *file, gp_rows **rows, gp_error *err);

/* Such a format's `needs_whole`. Rows come in small pieces, which pay only under a cap on memory.
 */
bool gp_raw_is_written_whole(const gp_tensor *tensor, const gp_write_options *options);

void gp_swap_bytes(void *data, int64_t count, int size);

#endif
