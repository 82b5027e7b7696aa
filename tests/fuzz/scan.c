/* Whatever our own JPEG decoders accept must be what libjpeg-turbo gives. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/jpeg/decoder.h"
#include "kernels/cpu/simd/dsp.h"
#include "src/formats/jpeg/jpeg.h"
#include "src/formats/jpeg/library.h"
#include "tests/fuzz/fuzz.h"
#include "tests/simulated/simulated.h"

static void require_libjpegs(const uint8_t *bytes, size_t size, const uint8_t *pixels,
                             gp_range rows) {
    gp_error err;
    gp_jpeg_catcher caught;
    struct jpeg_decompress_struct codec = {.err = gp_jpeg_catch(&caught, &err)};
    if (setjmp(caught.jump))
        abort();
    jpeg_create_decompress(&codec);
    jpeg_mem_src(&codec, bytes, size);
    jpeg_read_header(&codec, TRUE);
    caught.end_may_be_missing = !codec.progressive_mode;
    jpeg_start_decompress(&codec);
    const JDIMENSION pitch = codec.output_width * (JDIMENSION)codec.output_components;
    JSAMPARRAY row = codec.mem->alloc_sarray((j_common_ptr)&codec, JPOOL_IMAGE, pitch, 1);
    for (int64_t y = 0; y < rows.end; y++) {
        jpeg_read_scanlines(&codec, row, 1);
        REQUIRE(y < rows.begin || memcmp(*row, pixels + (y - rows.begin) * pitch, pitch) == 0);
    }
    jpeg_destroy_decompress(&codec);
}

static void decode_on_gpu(const uint8_t *bytes, size_t size, gp_jpeg *jpeg) {
    gp_error err;
    gp_jpeg *const files[] = {jpeg};
    jpeg->copy = jpeg->bytes;
    REQUIRE(gp_jpeg_work_bytes(jpeg) > 0);
    jpeg->planes = calloc(1, (size_t)gp_jpeg_work_bytes(jpeg));
    do
        simulated_jpeg.decode(NULL, files, 1, &err);
    while (jpeg->unfinished);
    if (jpeg->decoded) {
        simulated_jpeg.merge(NULL, files, 1, &err);
        require_libjpegs(bytes, size, jpeg->pixels, (gp_range){0, jpeg->frame.height});
    }
    free(jpeg->planes);
}

/* The file's size chooses the threads, and the rows that are skipped. */
static void decode_on_cpu(const uint8_t *bytes, size_t size, gp_jpeg *jpeg) {
    gp_dsp dsp;
    gp_dsp_init(&dsp, gp_cpu_best_level());
    if (!dsp.jpeg || jpeg->progressive || jpeg->frame.width <= 4)
        return;
    jpeg->bytes = bytes;
    gp_jpeg_decoder *decoder =
        gp_jpeg_decoder_open(jpeg, dsp.jpeg, 1 + (int)size % 4, (gp_scan_observer){0});
    const gp_range rows = {(int64_t)size % 3 * jpeg->frame.height / 3, jpeg->frame.height};
    if (gp_jpeg_decoder_read(decoder, rows, jpeg->pixels))
        require_libjpegs(bytes, size, jpeg->pixels, rows);
    gp_jpeg_decoder_close(decoder);
}

void fuzz_scan(const fuzz_target *target, const uint8_t *bytes, size_t size) {
    uint8_t *copy = calloc(size + 8, 1);
    memcpy(copy, bytes, size);
    gp_blob_buffers blobs = {0};
    gp_tensor image;
    gp_jpeg jpeg;
    if (gp_jpeg_inspect(&(gp_source){copy, size, .blobs = &blobs}, copy, &image, &jpeg)) {
        jpeg.pixels = malloc((size_t)gp_desc_bytes(&image.desc));
        decode_on_gpu(bytes, size, &jpeg);
        decode_on_cpu(bytes, size, &jpeg);
        free(jpeg.pixels);
    }
    gp_blob_buffers_free(&blobs);
    free(copy);
}
