#include "src/formats/jpeg/library.h"

#include <jerror.h>

static void on_error(j_common_ptr codec) {
    gp_jpeg_catcher *caught = (gp_jpeg_catcher *)codec->err;
    char message[JMSG_LENGTH_MAX];
    codec->err->format_message(codec, message);
    gp_error_set(caught->err, "%s", message);
    const int code = codec->err->msg_code;
    caught->status = code == JERR_OUT_OF_MEMORY ? GP_EMEMORY
                     : code == JERR_FILE_WRITE  ? GP_ESYSTEM
                                                : GP_EDATA;
    longjmp(caught->jump, 1);
}

/* libjpeg only warns about lost pixels, and paints them grey. */
static void on_message(j_common_ptr codec, int level) {
    const int code = codec->err->msg_code;
    const bool lost =
        code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_ARITH_BAD_CODE ||
        code == JWRN_MUST_RESYNC ||
        (code == JWRN_JPEG_EOF && !((gp_jpeg_catcher *)codec->err)->end_may_be_missing);
    codec->err->num_warnings += level < 0;
    if (level < 0 && lost)
        on_error(codec);
}

struct jpeg_error_mgr *gp_jpeg_catch(gp_jpeg_catcher *caught, gp_error *err) {
    jpeg_std_error(&caught->manager);
    caught->manager.error_exit = on_error;
    caught->manager.emit_message = on_message;
    caught->err = err;
    caught->end_may_be_missing = false;
    return &caught->manager;
}

void gp_jpeg_scan_order(uint8_t order[DCTSIZE2]) {
    for (int diagonal = 0; diagonal < 2 * DCTSIZE - 1; diagonal++) {
        for (int i = 0; i <= diagonal; i++) {
            const int row = diagonal % 2 ? i : diagonal - i;
            if (row < DCTSIZE && diagonal - row < DCTSIZE)
                *order++ = (uint8_t)(row * DCTSIZE + diagonal - row);
        }
    }
}
