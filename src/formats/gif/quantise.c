/* The colours are counted in cells, the cells are split into groups of the least variance, and a
 * few rounds of k-means refine those. There is no dithering, which would flicker in an animation.
 */
#include "src/formats/gif/quantise.h"

#include <stdlib.h>

enum { HASH_BITS = 16, SLOTS = 1 << HASH_BITS, MOST_CELLS = SLOTS / 2, ROUNDS = 6 };

/* Means have this many steps to a level. */
enum { FINE = 16 };

/* Some pixels: their number, and the sums of their channels. */
typedef struct cell {
    int64_t count, sum[3];
} cell;

typedef struct point {
    int at[3];
} point;

typedef struct group {
    gp_range cells;
    cell total;
    int64_t error; /* the squared distances from the mean along `axis`, where they are greatest */
    int axis;
} group;

/* A map from colours to small numbers. A key is 1 more than its colour, or 0 in a free slot. */
typedef struct colour_map {
    uint32_t keys[SLOTS];
    uint16_t values[SLOTS];
} colour_map;

typedef struct quantiser {
    colour_map map;
    cell cells[MOST_CELLS];
    point means[MOST_CELLS];
    int cell_count;
    point centres[GP_TABLE_COLOURS]; /* in the order of their brightness */
    int centre_count;
} quantiser;

static uint32_t hash(uint32_t colour, int bits) {
    return colour * 0x9e3779b1U >> (32 - bits);
}

/* The slot that has the colour, or else the free one for it. */
static uint32_t find_slot(const uint32_t *keys, int bits, uint32_t colour) {
    uint32_t slot = hash(colour, bits);
    while (keys[slot] && keys[slot] != colour + 1)
        slot = (slot + 1) % (1U << bits);
    return slot;
}

static int channel(uint32_t colour, int c) {
    return (int)(colour >> (16 - 8 * c) & UINT8_MAX);
}

static void set_entry(gp_colour_table *table, int index, uint32_t colour) {
    for (int c = 0; c < 3; c++)
        table->rgba[index][c] = (uint8_t)channel(colour, c);
    table->rgba[index][GP_ALPHA] = colour == GP_NO_COLOUR ? 0 : UINT8_MAX;
}

/* Lists the colours as they are first met, and returns false if they do not fit. `indices` may be
 * NULL, and is not set for the transparent pixels. */
static bool list_exactly(const uint32_t *pixels, int64_t count, gp_colour_table *table,
                         uint8_t *indices) {
    enum { BITS = 10 };
    uint32_t keys[1 << BITS] = {0};
    uint8_t values[1 << BITS] = {0};
    bool clear = false;
    table->size = 0;
    for (int64_t i = 0; i < count; i++) {
        clear |= pixels[i] == GP_NO_COLOUR;
        const uint32_t slot = find_slot(keys, BITS, pixels[i]);
        if (!keys[slot] && pixels[i] != GP_NO_COLOUR) {
            if (table->size == GP_TABLE_COLOURS)
                return false;
            keys[slot] = pixels[i] + 1;
            values[slot] = (uint8_t)table->size;
            set_entry(table, table->size++, pixels[i]);
        }
        if (indices)
            indices[i] = values[slot];
    }
    return table->size + clear <= GP_TABLE_COLOURS;
}

bool gp_colours_fit(const uint32_t *pixels, int64_t count) {
    return list_exactly(pixels, count, &(gp_colour_table){0}, NULL);
}

/* Colours that differ only in their lowest `coarseness` bits share a cell. Returns false if that
 * makes too many. */
static bool count_cells(quantiser *q, const uint32_t *pixels, int64_t count, int coarseness) {
    const uint32_t mask = (UINT8_MAX >> coarseness << coarseness) * 0x010101U;
    memset(q->map.keys, 0, sizeof q->map.keys);
    q->cell_count = 0;
    for (int64_t i = 0; i < count; i++) {
        if (pixels[i] == GP_NO_COLOUR)
            continue;
        const uint32_t slot = find_slot(q->map.keys, HASH_BITS, pixels[i] & mask);
        if (!q->map.keys[slot]) {
            if (q->cell_count == MOST_CELLS)
                return false;
            q->map.keys[slot] = (pixels[i] & mask) + 1;
            q->map.values[slot] = (uint16_t)q->cell_count;
            q->cells[q->cell_count++] = (cell){0};
        }
        cell *own = &q->cells[q->map.values[slot]];
        own->count++;
        for (int c = 0; c < 3; c++)
            own->sum[c] += channel(pixels[i], c);
    }
    return true;
}

static void add_cell(cell *total, const cell *more) {
    total->count += more->count;
    for (int c = 0; c < 3; c++)
        total->sum[c] += more->sum[c];
}

static point mean_of(const cell *pixels, int steps) {
    const int64_t count = gp_max(pixels->count, 1);
    point mean;
    for (int c = 0; c < 3; c++)
        mean.at[c] = (int)((pixels->sum[c] * steps + count / 2) / count);
    return mean;
}

static group measure(const quantiser *q, gp_range cells) {
    group g = {.cells = cells};
    for (int64_t i = cells.begin; i < cells.end; i++)
        add_cell(&g.total, &q->cells[i]);
    const point mean = mean_of(&g.total, FINE);
    for (int c = 0; c < 3; c++) {
        int64_t error = 0;
        for (int64_t i = cells.begin; i < cells.end; i++) {
            const int64_t distance = q->means[i].at[c] - mean.at[c];
            error += q->cells[i].count * distance * distance;
        }
        if (error > g.error) {
            g.error = error;
            g.axis = c;
        }
    }
    return g;
}

/* Moves the cells below the group's mean to its front, and returns where the others start. Those at
 * the mean go to whichever side would otherwise be empty. */
static int64_t partition(quantiser *q, const group *g) {
    int64_t middle = g->cells.begin;
    for (int limit = mean_of(&g->total, FINE).at[g->axis]; middle == g->cells.begin; limit++) {
        for (int64_t i = middle; i < g->cells.end; i++) {
            const point mean = q->means[i];
            const cell pixels = q->cells[i];
            if (mean.at[g->axis] >= limit)
                continue;
            q->means[i] = q->means[middle];
            q->cells[i] = q->cells[middle];
            q->means[middle] = mean;
            q->cells[middle++] = pixels;
        }
    }
    return middle;
}

static void split(quantiser *q, int most) {
    group groups[GP_TABLE_COLOURS] = {measure(q, (gp_range){0, q->cell_count})};
    int count = 1;
    while (count < most) {
        group *worst = groups;
        for (int i = 1; i < count; i++)
            worst = groups[i].error > worst->error ? &groups[i] : worst;
        if (worst->error == 0)
            break;
        const int64_t middle = partition(q, worst);
        if (middle == worst->cells.end) {
            worst->error = 0;
            continue;
        }
        groups[count++] = measure(q, (gp_range){middle, worst->cells.end});
        *worst = measure(q, (gp_range){worst->cells.begin, middle});
    }
    for (int i = 0; i < count; i++)
        q->centres[i] = mean_of(&groups[i].total, FINE);
    q->centre_count = count;
}

static int brightness(const point *p) {
    return p->at[0] + p->at[1] + p->at[2];
}

/* Only equal points tie, so any way of sorting gives one order. */
static int by_brightness(const void *first, const void *second) {
    const point *a = first;
    const point *b = second;
    return brightness(a) != brightness(b) ? brightness(a) - brightness(b)
           : a->at[0] != b->at[0]         ? a->at[0] - b->at[0]
                                          : a->at[1] - b->at[1];
}

static void sort_centres(quantiser *q) {
    qsort(q->centres, (size_t)q->centre_count, sizeof *q->centres, by_brightness);
}

static int squared_distance(const point *a, const point *b) {
    int sum = 0;
    for (int c = 0; c < 3; c++)
        sum += (a->at[c] - b->at[c]) * (a->at[c] - b->at[c]);
    return sum;
}

/* Searches both ways from the point's own brightness. A difference d in that means a squared
 * distance of at least d * d / 3, which ends the search early. */
static int nearest(const quantiser *q, const point *p) {
    const int own = brightness(p);
    int start = 0;
    for (int step = GP_TABLE_COLOURS / 2; step; step /= 2) {
        if (start + step < q->centre_count && brightness(&q->centres[start + step]) <= own)
            start += step;
    }
    int best = start;
    int least = squared_distance(p, &q->centres[start]);
    for (int step = -1; step <= 1; step += 2) {
        for (int i = start + step; i >= 0 && i < q->centre_count; i += step) {
            const int apart = brightness(&q->centres[i]) - own;
            if (apart * apart >= 3 * least)
                break;
            const int distance = squared_distance(p, &q->centres[i]);
            best = distance < least ? i : best;
            least = distance < least ? distance : least;
        }
    }
    return best;
}

/* Moves each centre to the mean of its cells, rounded to this many steps to a level. */
static void refine(quantiser *q, int steps) {
    cell totals[GP_TABLE_COLOURS] = {0};
    sort_centres(q);
    for (int i = 0; i < q->cell_count; i++)
        add_cell(&totals[nearest(q, &q->means[i])], &q->cells[i]);
    int kept = 0;
    for (int i = 0; i < q->centre_count; i++) {
        if (totals[i].count)
            q->centres[kept++] = mean_of(&totals[i], steps);
    }
    q->centre_count = kept;
}

/* The map serves as a cache, in which a colour pushes out any other of its slot. */
static void assign(quantiser *q, const uint32_t *pixels, int64_t count, uint8_t *indices) {
    memset(q->map.keys, 0, sizeof q->map.keys);
    for (int64_t i = 0; i < count; i++) {
        const uint32_t colour = pixels[i];
        const uint32_t slot = hash(colour, HASH_BITS);
        if (q->map.keys[slot] != colour + 1) {
            const point p = {{channel(colour, 0), channel(colour, 1), channel(colour, 2)}};
            q->map.keys[slot] = colour + 1;
            q->map.values[slot] = (uint16_t)nearest(q, &p);
        }
        indices[i] = (uint8_t)q->map.values[slot];
    }
}

static int approximate(const uint32_t *pixels, int64_t count, int most, gp_colour_table *table,
                       uint8_t *indices, gp_error *err) {
    quantiser *q = malloc(sizeof *q);
    if (!q)
        return GP_FAIL_MEMORY(err);
    for (int coarseness = 0; !count_cells(q, pixels, count, coarseness);)
        coarseness++;
    for (int i = 0; i < q->cell_count; i++)
        q->means[i] = mean_of(&q->cells[i], FINE);
    split(q, most);
    for (int round = 1; round <= ROUNDS; round++)
        refine(q, round < ROUNDS ? FINE : 1);
    sort_centres(q);
    assign(q, pixels, count, indices);
    table->size = q->centre_count;
    for (int i = 0; i < table->size; i++) {
        const int *at = q->centres[i].at;
        set_entry(table, i, (uint32_t)(at[0] << 16 | at[1] << 8 | at[2]));
    }
    free(q);
    return GP_OK;
}

int gp_quantise(const uint32_t *pixels, int64_t count, bool spare, gp_colour_table *table,
                uint8_t *indices, gp_error *err) {
    for (int64_t i = 0; i < count && !spare; i++)
        spare = pixels[i] == GP_NO_COLOUR;
    const int rc = list_exactly(pixels, count, table, indices)
                       ? GP_OK
                       : approximate(pixels, count, GP_TABLE_COLOURS - spare, table, indices, err);
    if (rc < 0 || !spare || table->size == GP_TABLE_COLOURS)
        return rc;
    for (int64_t i = 0; i < count; i++)
        indices[i] = pixels[i] == GP_NO_COLOUR ? (uint8_t)table->size : indices[i];
    set_entry(table, table->size++, GP_NO_COLOUR);
    return GP_OK;
}
