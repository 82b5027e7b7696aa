#include "src/compare/output/diff_image.h"

#include "kernels/math/jpeg/frame.h"
#include "src/compare/output/axes.h"
#include "src/compare/output/canvas.h"
#include "src/io/fetch.h"
#include "src/io/writer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum { LEAST_SIDE = 64, LONGEST_SIDE = 512 }; /* pixels, even if that stretches a panel */

typedef struct diff_cell {
    double means[GP_SIDES][GP_MOST_DRAWN_CHANNELS]; /* in one slice */
    int64_t samples;
    double error; /* the largest in any slice */
    bool differs;
} diff_cell;

/* A tensor of any size and rank, reduced to a size that can be drawn. Arrays of two hold x, then y.
 */
typedef struct diff_grid {
    gp_drawn_axes on;
    const gp_score_map *map; /* or NULL */
    int pixels[2], size[2];  /* as drawn, and in cells */
    diff_cell *cells;        /* to free */
} diff_grid;

static diff_cell *cell_of(const diff_grid *grid, const int64_t *index) {
    int64_t at[2];
    gp_drawn_place(&grid->on, index, at);
    for (int i = 0; i < 2; i++)
        at[i] = gp_min((int64_t)((double)at[i] * grid->size[i] / (double)grid->on.lengths[i]),
                       grid->size[i] - 1);
    return &grid->cells[at[1] * grid->size[0] + at[0]];
}

static void add_chunk(diff_grid *grid, const int64_t *shown, const gp_comparison *comparison,
                      const gp_chunk_reader *chunks) {
    int64_t index[GP_MAX_RANK] = {0};
    gp_chunk_reader_locate(chunks, chunks->range.begin, index);
    for (int64_t i = 0; i < gp_length(chunks->range); i++, gp_chunk_reader_advance(chunks, index)) {
        bool in_slice = true;
        for (int axis = 0; grid->on.sliced && axis < chunks->desc->rank; axis++)
            in_slice &= index[axis] == shown[axis] || !gp_is_slice_axis(&grid->on, axis);
        if (!in_slice && chunks->errors[i] == 0)
            continue;
        diff_cell *cell = cell_of(grid, index);
        cell->error = chunks->errors[i] > cell->error ? chunks->errors[i] : cell->error;
        cell->differs |= grid->map ? gp_score_map_at(grid->map, index, chunks->desc->rank) > 0
                                   : gp_chunk_reader_differs(chunks, i, comparison);
        const int64_t channel = grid->on.channel_axis < 0 ? 0 : index[grid->on.channel_axis];
        for (int side = 0; in_slice && side < GP_SIDES; side++)
            cell->means[side][channel] += chunks->values[side][i];
        cell->samples += in_slice && channel == 0;
    }
}

/* Fills in the rest, so that `longest` samples take up to LONGEST_SIDE pixels. The slice is the
 * one that holds the sample at `index`. */
static int fill_grid(diff_grid *grid, int64_t longest, const int64_t *index,
                     const gp_comparison *comparison, gp_chunk_reader *chunks, gp_error *err) {
    const double scale = LONGEST_SIDE / (double)longest;
    for (int i = 0; i < 2; i++) {
        const double side = (double)grid->on.lengths[i] * (scale > 1 ? floor(scale) : scale);
        grid->pixels[i] = (int)gp_clamp(llround(side), LEAST_SIDE, LONGEST_SIDE);
        grid->size[i] = (int)gp_min(grid->on.lengths[i], grid->pixels[i]);
    }
    const size_t count = (size_t)grid->size[0] * (size_t)grid->size[1];
    if (!(grid->cells = calloc(count, sizeof *grid->cells)))
        return GP_FAIL_MEMORY(err);
    int rc;
    while ((rc = gp_chunk_reader_next(chunks, err)) > 0) {
        gp_chunk_reader_evaluate(chunks);
        add_chunk(grid, index, comparison, chunks);
    }
    for (diff_cell *cell = grid->cells; cell < grid->cells + count; cell++) {
        for (int i = 0; cell->samples && i < GP_SIDES * GP_MOST_DRAWN_CHANNELS; i++)
            cell->means[i % GP_SIDES][i / GP_SIDES] /= (double)cell->samples;
    }
    return rc;
}

static const diff_cell *cell_at(const diff_grid *grid, int x, int y) {
    return &grid->cells[y * grid->size[1] / grid->pixels[1] * grid->size[0] +
                        x * grid->size[0] / grid->pixels[0]];
}

enum {
    GAP = 16,
    PITCH = LONGEST_SIDE + GAP,
    TOP = GAP + GP_LINE_HEIGHT,
    RING = 9,   /* pixels from a difference to the line round it */
    SQUARE = 8, /* of the chequers behind what is transparent */
};

static const gp_colour background = {{24, 24, 28}}, foreground = {{235, 235, 235}},
                       not_finite = {{255, 0, 255}}, tolerated = {{60, 120, 255}},
                       ring = {{0, 255, 255}};

/* One side's samples, and the values that are drawn as black and as white. */
typedef struct panel {
    const diff_grid *grid;
    const gp_desc *desc;
    int side;
    double black, white;
} panel;

static int colours_of(const panel *p) {
    return p->grid->on.channels - p->desc->meaning.alpha < 3 ? 1 : 3;
}

/* Only 8-bit data can be trusted to fill its range. */
static void find_range(panel *panels) {
    for (panel *p = panels; p < panels + GP_SIDES; p++) {
        p->black = p->desc->dtype == GP_U8 && p->desc->meaning.image ? 0 : INFINITY;
        p->white = p->black == 0 ? UINT8_MAX : -INFINITY;
        for (int i = 0; i < p->grid->size[0] * p->grid->size[1] * colours_of(p); i++) {
            const diff_cell *cell = &p->grid->cells[i / colours_of(p)];
            const double value = cell->means[p->side][i % colours_of(p)];
            if (cell->samples && isfinite(value)) {
                p->black = fmin(p->black, value);
                p->white = fmax(p->white, value);
            }
        }
    }
    if (panels[GP_A].desc->dtype == panels[GP_B].desc->dtype) {
        panels[GP_A].black = panels[GP_B].black = fmin(panels[GP_A].black, panels[GP_B].black);
        panels[GP_A].white = panels[GP_B].white = fmax(panels[GP_A].white, panels[GP_B].white);
    }
}

static double share(double part, double whole) {
    return fmin(fmax(part / whole, 0), 1); /* 0 for NaN */
}

static gp_colour colour_at(const panel *p, int x, int y) {
    const diff_cell *cell = cell_at(p->grid, x, y);
    const double *means = cell->means[p->side];
    const double cover = p->desc->meaning.alpha ? share(means[p->grid->on.channels - 1],
                                                        gp_dtype_white(p->desc->dtype))
                                                : 1;
    const double under = (x / SQUARE + y / SQUARE) % 2 ? 0.55 : 0.75;
    gp_colour colour;
    for (int c = 0; c < 3; c++) {
        const double value = means[c % colours_of(p)];
        if (!isfinite(value))
            return not_finite;
        const double level = share(value - p->black, p->white - p->black);
        colour.rgb[c] = (uint8_t)lround(UINT8_MAX * (level * cover + under * (1 - cover)));
    }
    return cell->samples ? colour : background;
}

/* From red to yellow, for the largest. */
static gp_colour heat(double level) {
    return (gp_colour){{255, (uint8_t)lround(30 + 225 * level), (uint8_t)lround(30 - 30 * level)}};
}

static gp_colour mark_at(const panel *reference, double largest, int x, int y) {
    const diff_cell *cell = cell_at(reference->grid, x, y);
    if (cell->differs)
        return heat(cell->error == largest ? 1 : share(cell->error, largest));
    const uint8_t *rgb = colour_at(reference, x, y).rgb;
    const uint8_t grey = (uint8_t)(40 + gp_luma(rgb[0], rgb[1], rgb[2]) / 4);
    return cell->error > 0 ? tolerated : (gp_colour){{grey, grey, grey}};
}

/* Paints a square round each difference, less what its neighbours' have covered. */
static void spread(gp_canvas *mask, const diff_grid *grid, int reach, gp_colour colour) {
    for (int i = 0; i < grid->pixels[0] * grid->pixels[1]; i++) {
        const int x = i % grid->pixels[0];
        const int y = i / grid->pixels[0];
        if (!cell_at(grid, x, y)->differs)
            continue;
        const int width = x > 0 && cell_at(grid, x - 1, y)->differs ? 1 : 2 * reach + 1;
        const int height = y > 0 && cell_at(grid, x, y - 1)->differs ? 1 : 2 * reach + 1;
        gp_canvas_fill(mask, GAP + GP_SIDES * PITCH + x + reach + 1 - width,
                       TOP + y + reach + 1 - height, width, height, colour);
    }
}

/* So that a single pixel is seen. A ring is what one square covers and a smaller one does not. */
static int draw_rings(gp_canvas *canvas, const diff_grid *grid, gp_error *err) {
    gp_canvas mask = {canvas->width, canvas->height,
                      calloc((size_t)canvas->width * (size_t)canvas->height, sizeof(gp_colour))};
    if (!mask.pixels)
        return GP_FAIL_MEMORY(err);
    spread(&mask, grid, RING, foreground);
    spread(&mask, grid, RING - 2, (gp_colour){{0}});
    for (int i = 0; i < canvas->width * canvas->height; i++) {
        if (mask.pixels[i].rgb[0])
            canvas->pixels[i] = ring;
    }
    free(mask.pixels);
    return GP_OK;
}

static int draw_key(gp_canvas *canvas, int x, int y, const char *text, gp_colour colour) {
    gp_canvas_fill(canvas, x, y, GAP, GAP, colour);
    return gp_canvas_write(canvas, x + GAP * 3 / 2, y, canvas->width, text, foreground) + 2 * GAP;
}

static void draw_legend(gp_canvas *canvas, int y, const diff_grid *grid) {
    int x = draw_key(canvas, GAP, y, "differs", heat(0));
    x = draw_key(canvas, x, y, "differs most", heat(1));
    x = draw_key(canvas, x, y, "within tolerance", tolerated);
    x = draw_key(canvas, x, y, "NaN or infinite", not_finite);
    if (grid->on.sliced)
        gp_canvas_write(canvas, x, y, canvas->width,
                        "A and B show the worst slice; the map shows all", foreground);
}

/* A line for each of its clauses. Returns how many; the canvas may be empty. */
static int draw_summary(gp_canvas *canvas, int y, gp_error summary) {
    int lines = 0;
    for (char *text = summary.message; *text; lines++)
        gp_canvas_write(canvas, GAP, y + lines * GP_LINE_HEIGHT, canvas->width - 2 * GAP,
                        gp_text_trim(gp_text_line(&text, ";")), foreground);
    return lines;
}

static void draw_panels(gp_canvas *canvas, const panel *panels, const gp_side *sides,
                        const gp_compare_result *result) {
    for (int i = 0; i < GP_SIDES + result->measured; i++) {
        const panel *p = &panels[gp_min(i, GP_B)];
        const int left = GAP + i * PITCH;
        char title[48] = "Where they differ";
        if (i < GP_SIDES)
            snprintf(title, sizeof title,
                     result->frames[i] > 1 ? "%c, frame %" PRId64 ": " : "%c: ", "AB"[i],
                     sides[i].frame);
        const int x = gp_canvas_write(canvas, left, GAP, PITCH, title, foreground);
        if (i < GP_SIDES)
            gp_canvas_write(canvas, x, GAP, left + LONGEST_SIDE - x, sides[i].path, foreground);
        for (int row = 0; row < p->grid->pixels[1]; row++) {
            for (int column = 0; column < p->grid->pixels[0]; column++)
                canvas->pixels[(TOP + row) * canvas->width + left + column] =
                    i < GP_SIDES ? colour_at(p, column, row)
                                 : mark_at(p, result->errors.largest, column, row);
        }
    }
}

static int save(const gp_canvas *canvas, const char *path, gp_error *err) {
    gp_writer writer = {.path = path,
                        .format = &gp_format_png,
                        .tensor = {.desc = gp_desc_image(GP_U8, canvas->height, canvas->width, 3)},
                        .options = {.compression = GP_COMPRESSION_UNSET}};
    const int rc = gp_writer_put(&writer, canvas->pixels, gp_desc_count(&writer.tensor.desc), err);
    gp_commit commit = {0};
    return gp_commit_close(&commit, gp_writer_close(&writer, &commit, rc, err), err);
}

static int draw(const char *path, panel *panels, const gp_side *sides,
                const gp_compare_result *result, gp_error *err) {
    const int below =
        TOP + (int)gp_max(panels[GP_A].grid->pixels[1], panels[GP_B].grid->pixels[1]) + GAP;
    const int lines = draw_summary(&(gp_canvas){0}, 0, result->summary) + result->measured;
    gp_canvas canvas = {GAP + (GP_SIDES + result->measured) * PITCH,
                        below + lines * GP_LINE_HEIGHT + GAP / 2, NULL};
    if (!(canvas.pixels = malloc((size_t)canvas.width * (size_t)canvas.height * sizeof(gp_colour))))
        return GP_FAIL_MEMORY(err);
    gp_canvas_fill(&canvas, 0, 0, canvas.width, canvas.height, background);
    find_range(panels);
    draw_panels(&canvas, panels, sides, result);
    draw_summary(&canvas, below, result->summary);
    int rc = GP_OK;
    if (result->measured) {
        draw_legend(&canvas, below + (lines - 1) * GP_LINE_HEIGHT, panels[GP_B].grid);
        rc = draw_rings(&canvas, panels[GP_B].grid, err);
    }
    if (rc == GP_OK)
        rc = save(&canvas, path, err);
    free(canvas.pixels);
    return rc;
}

/* Files of one shape are reduced together, and others each alone but at one scale. */
int gp_diff_image_write(const char *path, gp_frames *frames, const gp_score_map *map,
                        const gp_compare_result *result, gp_error *err) {
    const gp_comparison *comparison = frames->comparison;
    gp_side *sides = frames->sides;
    gp_chunk_reader *chunks = &frames->chunks;
    const bool together = result->measured;
    diff_grid grids[GP_SIDES];
    panel panels[GP_SIDES];
    int64_t longest = 1;
    for (int i = 0; i < GP_SIDES; i++) {
        const gp_desc *desc = &sides[i].input.tensor.desc;
        grids[i] = (diff_grid){gp_drawn_axes_of(together ? &sides[GP_A].input.tensor.desc : desc),
                               .map = map->measure == GP_MATCH ? map : NULL};
        panels[i] = (panel){&grids[together ? GP_A : i], desc, .side = i};
        longest = gp_max(longest, gp_max(grids[i].on.lengths[0], grids[i].on.lengths[1]));
    }
    int rc = GP_OK;
    for (int i = 0; i < GP_SIDES - together && rc == GP_OK; i++) {
        if ((rc = gp_chunk_reader_start(chunks, &sides[i], &sides[i + together], err)) == GP_OK)
            rc = fill_grid(&grids[i], longest, result->errors.at, comparison, chunks, err);
    }
    if (rc == GP_OK)
        rc = draw(path, panels, sides, result, err);
    free(grids[GP_A].cells);
    free(grids[GP_B].cells);
    return rc;
}

/* It is known by its width and by the margin along its top. */
static bool is_diff_image(const char *path) {
    gp_reader input = {0};
    const gp_desc *desc = &input.tensor.desc;
    gp_colour top[GAP + GP_SIDES * PITCH];
    gp_error err;
    bool is = gp_reader_open(&input, path, (gp_reader_options){.reading = GP_READ_AS_FETCHED},
                             &err) == GP_OK &&
              input.format == &gp_format_png && desc->dtype == GP_U8 &&
              gp_desc_length(desc, 'c') == 3 &&
              (desc->shape[1] == GP_COUNT(top) || desc->shape[1] == GP_COUNT(top) + PITCH) &&
              (input.tensor.data ||
               gp_reader_fetch(&input, (gp_range){0, sizeof top}, top, &err) == GP_OK);
    const gp_colour *margin = input.tensor.data ? input.tensor.data : top;
    for (int x = 0; is && x < GP_COUNT(top); x++)
        is = memcmp(&margin[x], &background, sizeof background) == 0;
    gp_reader_free(&input);
    return is;
}

int gp_diff_image_remove(const char *path, gp_error *err) {
    if (gp_output_is_direct(path) || gp_path_type(path) != S_IFREG || !is_diff_image(path) ||
        unlink(path) == 0)
        return GP_OK;
    return gp_error_context(err, GP_FAIL_SYSTEM(err), "cannot remove", path);
}
