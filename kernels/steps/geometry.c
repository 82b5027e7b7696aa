#include "kernels/steps/geometry.h"

gp_block gp_take_block(int64_t height, gp_range *rows) {
    const int64_t image = rows->begin / height;
    const int64_t y = rows->begin % height;
    const int64_t count = gp_length(*rows);
    const int64_t images = y == 0 ? gp_max(count / height, 1) : 1;
    const gp_block block = {{image, image + images}, {y, gp_min(y + count, height)}};
    rows->begin += images * (block.y.end - y);
    return block;
}

gp_box gp_take_box(const int64_t size[GP_MAX_SPATIAL], gp_range *rows) {
    gp_block slices = gp_take_block(size[GP_Y], rows);
    const gp_block volumes = gp_take_block(size[GP_Z], &slices.images);
    rows->begin -= gp_length(slices.images) * size[GP_Y]; /* for the next box */
    return (gp_box){volumes.images, {{0, size[GP_X]}, slices.y, volumes.y}};
}

gp_range gp_border_span(gp_border border, gp_range positions, int64_t length) {
    gp_range span = positions;
    if (border == GP_BORDER_WRAP && (span.begin < 0 || span.end > length))
        span = (gp_range){0, length};
    else if (border == GP_BORDER_REFLECT || border == GP_BORDER_MIRROR)
        span = (gp_range){gp_min(span.begin, 2 * length - 1 - span.end),
                          gp_max(span.end, 1 - span.begin)};
    return (gp_range){gp_clamp(span.begin, 0, length - 1), gp_clamp(span.end, 1, length)};
}
