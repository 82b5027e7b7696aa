/* Joining libtiff to the program: its input and output, its errors, and its codecs. */
#include "src/formats/tiff/internal.h"

#include "kernels/base/size.h"

#include <pthread.h>
#include <stdlib.h>

/* libtiff is linked from its archive, and these take the place of two of its codecs. JBIG's library
 * is under the GPL, and LERC's would load the C++ runtime at every start. */
int TIFFInitJBIG(TIFF *file, int scheme);
int TIFFInitLERC(TIFF *file, int scheme);

int TIFFInitJBIG(TIFF *file, int scheme) {
    return 1;
}

int TIFFInitLERC(TIFF *file, int scheme) {
    return 1;
}

static void on_error(thandle_t handle, const char *module, const char *format, va_list values) {
    gp_tiff *tiff = handle;
    if (tiff && !tiff->failure) {
        vsnprintf(tiff->err->message, sizeof tiff->err->message, format, values);
        tiff->failure = GP_EDATA;
    }
}

/* These decoders only warn of lost pixels. */
static void on_warning(thandle_t handle, const char *module, const char *format, va_list values) {
    char message[256];
    va_list copy;
    va_copy(copy, values);
    vsnprintf(message, sizeof message, format, copy);
    va_end(copy);
    if (strcasestr(message, "premature") || strstr(message, "bad Huffman code"))
        on_error(handle, module, format, values);
}

static void catch_messages(void) {
    TIFFSetErrorHandler(NULL);
    TIFFSetWarningHandler(NULL);
    TIFFSetErrorHandlerExt(on_error);
    TIFFSetWarningHandlerExt(on_warning);
}

/* The header ends with the first directory's offset, which is as long as what comes before it. */
static void show_start(const gp_tiff *tiff, uint8_t *to, size_t count) {
    const bool big_endian = tiff->bytes[0] == 'M';
    const size_t word = tiff->bytes[2 + big_endian] == TIFF_VERSION_BIG ? 8 : 4;
    for (size_t i = 0; i < word; i++) {
        if (word + i >= tiff->position && word + i < tiff->position + count)
            to[word + i - tiff->position] =
                (uint8_t)(tiff->start >> 8 * (big_endian ? word - 1 - i : i));
    }
}

static tmsize_t read_bytes(thandle_t handle, void *to, tmsize_t count) {
    gp_tiff *tiff = handle;
    if (tiff->position >= tiff->size)
        return 0;
    count = gp_min(count, (int64_t)(tiff->size - tiff->position));
    memcpy(to, tiff->bytes + tiff->position, (size_t)count);
    if (tiff->start)
        show_start(tiff, to, (size_t)count);
    tiff->position += (size_t)count;
    return count;
}

static tmsize_t write_bytes(thandle_t handle, void *from, tmsize_t count) {
    gp_tiff *tiff = handle;
    const size_t end = tiff->position + (size_t)count;
    if (end > tiff->capacity) {
        uint8_t *larger = realloc(tiff->bytes, end + end / 2);
        if (!larger) {
            tiff->failure = GP_FAIL_MEMORY(tiff->err);
            return -1;
        }
        tiff->bytes = larger;
        tiff->capacity = end + end / 2;
    }
    if (tiff->position > tiff->size)
        memset(tiff->bytes + tiff->size, 0, tiff->position - tiff->size);
    memcpy(tiff->bytes + tiff->position, from, (size_t)count);
    tiff->position = end;
    tiff->size = end > tiff->size ? end : tiff->size;
    return count;
}

static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    gp_tiff *tiff = handle;
    const size_t end = tiff->strips_end ? tiff->strips_end : tiff->size;
    tiff->position = offset + (whence == SEEK_CUR ? tiff->position : whence == SEEK_END ? end : 0);
    return tiff->position;
}

static int close_nothing(thandle_t handle) {
    return 0;
}

static toff_t measure(thandle_t handle) {
    return ((const gp_tiff *)handle)->size;
}

static int map(thandle_t handle, void **bytes, toff_t *size) {
    *bytes = ((const gp_tiff *)handle)->bytes;
    *size = measure(handle);
    return true;
}

static void unmap_nothing(thandle_t handle, void *bytes, toff_t size) {
}

bool gp_tiff_open(gp_tiff *tiff, const char *mode) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, catch_messages);
    tiff->position = 0;
    tiff->file = TIFFClientOpen("file", mode, tiff, read_bytes, write_bytes, seek, close_nothing,
                                measure, map, unmap_nothing);
    return tiff->file;
}

int gp_tiff_fail(gp_tiff *tiff) {
    if (!tiff->failure)
        return GP_FAIL(tiff->err, GP_EDATA, "the TIFF is cut short or damaged");
    gp_error_prefix(tiff->err, "damaged or unsupported TIFF");
    return tiff->failure;
}

void gp_tiff_close(gp_tiff *tiff) {
    tiff->failure = GP_EDATA; /* so that closing leaves `err` alone */
    if (tiff->file)
        TIFFClose(tiff->file);
    tiff->file = NULL;
    tiff->failure = GP_OK;
}

/* What libtiff says of tags that it passes over is no failure. To go to a SubIFD it would walk the
 * whole main chain each time, so it is opened anew there. `c` leaves strips as the file has them.
 */
int gp_tiff_enter(gp_tiff *tiff, int64_t index) {
    const uint64_t offset = tiff->directories.list[index].ifd.offset;
    tiff->failure = GP_OK;
    tiff->start = index >= tiff->directories.chained ? offset : 0;
    if (tiff->start)
        gp_tiff_close(tiff);
    if ((!tiff->file && !gp_tiff_open(tiff, "rc")) ||
        (TIFFCurrentDirOffset(tiff->file) != offset && !TIFFSetSubDirectory(tiff->file, offset)))
        return gp_tiff_fail(tiff);
    tiff->failure = GP_OK;
    return GP_OK;
}
