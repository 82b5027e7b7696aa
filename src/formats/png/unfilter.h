/* Undoing the filter of a PNG's row. */
#ifndef GP_FORMATS_PNG_UNFILTER_H
#define GP_FORMATS_PNG_UNFILTER_H

#include <stdbool.h>
#include <stdint.h>

enum { GP_UNFILTER_SLACK = 16 }; /* bytes after each row that may be read, or written */

/* `stored` has the filter's type and then `bytes` more. A pixel takes `step` bytes, rounded up. The
 * three rows must not overlap. Returns false if there is no such filter. */
bool gp_png_unfilter(uint8_t *row, const uint8_t *stored, const uint8_t *above, int64_t bytes,
                     int step);

#endif
