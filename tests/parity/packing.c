/* The packer on random pictures. Every instruction set and the GPU must give the bytes that plain C
 * does. The command-line tests check those with zlib. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/deflate/deflate.h"
#include "kernels/cpu/simd/dsp.h"
#include "kernels/png.h"
#include "tests/parity/harness.h"
#include "tests/parity/parity.h"

#include <inttypes.h>
#include <stdlib.h>

void draw_pixels(random_state *random, uint8_t *pixels, int64_t size) {
    const int64_t longest = (int64_t)4 << random_in(random, 0, 14);
    const int64_t usual = random_in(random, 0, 3);
    const int64_t grain = 1 << random_in(random, 0, 4);
    for (int64_t at = 0; at < size;) {
        const int64_t kind = one_in(random, 3) ? random_in(random, 0, 3) : usual;
        const int64_t end = gp_min(at + random_in(random, 1, longest), size);
        const int64_t back = random_in(random, 1, one_in(random, 2) ? 12 : 40000);
        for (const int64_t level = random_in(random, 0, UINT8_MAX); at < end; at++)
            pixels[at] = kind == 3 && at >= back ? pixels[at - back]
                                                 : (uint8_t)(level + random_in(random, 0,
                                                                               kind == 0 ? UINT8_MAX
                                                                               : kind == 1 ? grain
                                                                                           : 0));
    }
}

static void require(bool alike, const char *where) {
    if (!alike)
        must(GP_FAIL(&error, GP_EDATA, "%s packs other bytes", where));
}

/* Returns a copy of the bands' places, which the words follow. */
static gp_png_band_place *pack_on_gpu(gp_device *device, gp_png_picture picture) {
    const int bands = gp_png_band_count(&picture);
    const int64_t size = (int64_t)picture.height * picture.pitch;
    const int64_t table = bands * (int64_t)sizeof(gp_png_band_place);
    const int64_t room =
        (gp_deflate_bound(size + picture.height) + bands * gp_deflate_bound(0)) / 4;
    gp_buffer in = to_device(device, picture.pixels, size);
    gp_buffer out = {0};
    must(gp_device_reserve(device, &out, 4 + table + 4 * room, &error));
    picture.pixels = in.data;
    gp_png_encoding encoding = {{picture}, 1, out.data, .room = (uint32_t)room};
    encoding.bands = (gp_png_band_place *)(encoding.words_used + 1);
    encoding.words = (uint32_t *)(encoding.bands + bands);
    void *copy = filled(table + 4 * room, 0);
    must(device->backend->png->encode(device, &encoding, &error));
    must(device->backend->wait(device, &error));
    must(device->backend->copy(device, copy, encoding.bands, table + 4 * room, &error));
    gp_device_release(device, &in);
    gp_device_release(device, &out);
    return copy;
}

/* Returns the size of what plain C gives. */
static int pack_on_cpu(gp_deflate_work *work, uint8_t *expected) {
    uint8_t *out = filled(gp_deflate_bound(work->band.size), 0);
    int size = 0;
    for (int level = 0; gp_cpu_level_name(level); level++) {
        gp_dsp dsp;
        gp_dsp_init(&dsp, level);
        const int own = dsp.deflate(work, level ? out : expected);
        size = level ? size : own;
        require(!level || (own == size && memcmp(out, expected, (size_t)size) == 0),
                gp_cpu_level_name(level));
    }
    free(out);
    return size;
}

void check_packing(uint64_t seed, gp_device *device, uint64_t *digest) {
    random_state random = {seed};
    gp_png_picture picture = {.sample_bytes = (int)random_in(&random, 1, 2)};
    picture.pixel_bytes = picture.sample_bytes * (int)random_in(&random, 1, 4);
    picture.pitch =
        picture.pixel_bytes * (int)random_in(&random, 1, one_in(&random, 8) ? 9000 : 700);
    picture.height =
        (int)random_in(&random, 1, 1 + (one_in(&random, 3) ? 1200000 : 150000) / picture.pitch);
    snprintf(context, sizeof context, "seed %" PRIu64 ": packing %d rows of %d bytes", seed,
             picture.height, picture.pitch);
    uint8_t *pixels = filled((int64_t)picture.height * picture.pitch, 0);
    draw_pixels(&random, pixels, (int64_t)picture.height * picture.pitch);
    picture.pixels = pixels;
    gp_png_band_place *places = device->backend->png ? pack_on_gpu(device, picture) : NULL;

    gp_deflate_work *work = (void *)filled(sizeof *work, 0);
    const int row_bytes = 1 + picture.pitch;
    const int height = gp_band_height(row_bytes);
    for (int first = 0; first < picture.height; first += height) {
        const int size = (int)gp_min(height, picture.height - first) * row_bytes;
        uint8_t *bytes = filled(size + GP_BAND_PADDING, 0);
        uint8_t *expected = filled(gp_deflate_bound(size), 0);
        for (int i = 0; i < size; i++)
            bytes[i] = gp_filtered_byte(&picture, first + i / row_bytes, i % row_bytes);
        work->band = gp_band_of(bytes, size, picture.pixel_bytes, row_bytes, true);
        work->last = first + height >= picture.height;
        const int packed = pack_on_cpu(work, expected);
        add_to_digest(digest, expected, packed);
        if (places) {
            const gp_png_band_place place = places[first / height];
            const uint32_t *words = (const uint32_t *)(places + gp_png_band_count(&picture));
            require((int)place.size == packed &&
                        memcmp(words + place.first_word, expected, place.size) == 0,
                    device->name);
        }
        free(bytes);
        free(expected);
    }
    free(work);
    free(places);
    free(pixels);
}
