/* The target for a PNG's pixels. Whatever gpuproc reads, libpng must read as the same samples. */
#include "tests/fuzz/fuzz.h"

#include "src/formats/png/internal.h"
#include "src/formats/png/png.h"
#include "tests/simulated/simulated.h"

#include <zlib.h>

enum { MOST_BYTES = 1 << 20 };

static void read_bytes(png_structp png, png_bytep to, size_t count) {
    const gp_span part = gp_take(png_get_io_ptr(png), count);
    if (part.size < count)
        png_error(png, "the file is cut short");
    memcpy(to, part.at, count);
}

static void require_same(png_structp png, png_infop info, const gp_tensor *ours) {
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_option(png, PNG_MAXIMUM_INFLATE_WINDOW, PNG_OPTION_ON);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_read_png(png, info,
                 PNG_TRANSFORM_SWAP_ENDIAN |
                     (ours->desc.meaning.labels ? PNG_TRANSFORM_PACKING : PNG_TRANSFORM_EXPAND),
                 NULL);
    const size_t pitch = png_get_rowbytes(png, info);
    const size_t height = png_get_image_height(png, info);
    REQUIRE((int64_t)(pitch * height) == gp_desc_bytes(&ours->desc));
    for (size_t y = 0; y < height; y++)
        REQUIRE(!memcmp(png_get_rows(png, info)[y], (const char *)ours->data + y * pitch, pitch));
}

static void check(gp_span file, bool indices) {
    gp_buffer samples = {0};
    gp_blob_buffers blobs = {0};
    const gp_source source = {file.at, file.size, .picture.indices = indices, .samples = &samples,
                              .blobs = &blobs};
    gp_tensor ours = {0};
    gp_error err;
    if (gp_png_decode(&source, &ours, &(gp_png_coding){0}, &err) == GP_OK) {
        png_structp png =
            png_create_read_struct(PNG_LIBPNG_VER_STRING, &err, gp_png_on_error, gp_png_on_warning);
        png_infop info = png_create_info_struct(png);
        png_set_read_fn(png, &file, read_bytes);
        if (setjmp(png_jmpbuf(png)))
            REQUIRE(strstr(err.message, "chunk data is too large"));
        else
            require_same(png, info, &ours);
        png_destroy_read_struct(&png, &info, NULL);
    }
    gp_buffer_free(&samples);
    gp_blob_buffers_free(&blobs);
}

/* Whatever a GPU decodes, the host must read as the same samples. */
static void check_gpu(gp_span file, bool indices) {
    gp_buffer samples = {0};
    gp_blob_buffers blobs = {0};
    uint8_t *copy = malloc(file.size);
    REQUIRE(copy);
    gp_source source = {memcpy(copy, file.at, file.size), file.size, .picture.indices = indices,
                        .samples = &samples, .blobs = &blobs};
    gp_tensor image;
    gp_png png;
    gp_error err;
    if (gp_png_inspect(&source, copy, &image, &png)) {
        png.copy = png.blocks;
        REQUIRE(png.pixels = malloc((size_t)gp_png_work_bytes(&png)));
        simulated_png.decode(NULL, (gp_png *[]){&png}, 1, &err);
        gp_tensor read = {0};
        source.bytes = file.at;
        REQUIRE(!png.decoded ||
                (gp_format_png.read(&source, &read, &err) == GP_OK &&
                 gp_desc_equal(&read.desc, &image.desc) &&
                 memcmp(read.data, png.pixels, (size_t)gp_desc_bytes(&read.desc)) == 0));
        free(png.pixels);
    }
    free(copy);
    gp_buffer_free(&samples);
    gp_blob_buffers_free(&blobs);
}

static void put_chunk(FILE *file, const gp_chunk *chunk) {
    static uint8_t packed[2 * MOST_BYTES];
    uLongf size = sizeof packed;
    if (gp_chunk_is(chunk, "rows") && compress2(packed, &size, chunk->data, chunk->size, 1) == Z_OK)
        gp_png_put_chunk(file, "IDAT", packed, size);
    else
        gp_png_put_chunk(file, (const char *)chunk->name, chunk->data, chunk->size);
}

/* A mutation would seldom get past the checksums. So those are made anew, and a chunk that is named
 * "rows" is packed into an IDAT. */
void fuzz_scanlines(const fuzz_target *target, const uint8_t *bytes, size_t size) {
    char *mended;
    size_t length;
    FILE *file = open_memstream(&mended, &length);
    REQUIRE(file);
    fputs(GP_PNG_MAGIC, file);
    gp_chunk chunk;
    for (size_t at = GP_PNG_SIGNATURE;
         gp_png_next_chunk(&(gp_source){.bytes = bytes, .size = size}, &at, &chunk);)
        put_chunk(file, &chunk);
    gp_png_put_parts(file, "IEND", NULL, 0);
    fclose(file);
    for (int indices = 0; indices < 2; indices++) {
        check((gp_span){(const uint8_t *)mended, length}, indices);
        check_gpu((gp_span){(const uint8_t *)mended, length}, indices);
    }
    free(mended);
}
