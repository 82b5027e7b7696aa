/* The lists of a block of queries stay on the device while the base goes by, a part at a time. */
#include "src/ops/nearest/search.h"

#include "kernels/base/host.h"
#include "kernels/common/codebook.h"
#include "src/ops/search/resident.h"
#include "src/ops/search/vector_set.h"

enum {
    PART_BYTES = 64 << 20,
    MOST_BLOCK_BYTES = 1 << 30, /* of lists */
    SEARCH_BYTES = 1024,        /* what a back end takes for each query */
    LONG_SEARCH = 256,          /* queries; with fewer, a search takes no longer than a check */
};

typedef struct base_source {
    gp_tensor_source source;
    gp_sample_file *file;
} base_source;

typedef struct search {
    const gp_nearest_params *params;
    gp_solving *solving;
    gp_vector_set queries, base;
    int64_t block_rows, part_rows;
    gp_buffer part, rounded; /* The second has a float64 part as float32. */
    gp_resident resident;
    gp_buffer lists; /* on the device */
} search;

static int fetch_base(gp_tensor_source *source, gp_range samples, void *out, gp_error *err) {
    gp_sample_file *file = ((base_source *)source)->file;
    return file->fetch(file, samples, out, err);
}

bool gp_nearest_is_wide(const gp_nearest_params *params, const gp_desc *queries) {
    return gp_dtype_is_wide(queries->dtype) || gp_dtype_is_wide(params->base.desc.dtype);
}

static int64_t list_bytes(const search *s) {
    return s->params->top * (int64_t)sizeof(gp_neighbour);
}

static int in_base(const search *s, int status, gp_error *err) {
    return gp_error_context(err, status, "--among", s->params->among);
}

static int read_part(search *s, gp_range rows, gp_quantiser *part, gp_error *err) {
    const bool wide = s->base.dtype == GP_F64;
    const gp_centroids read = {1,
                               gp_length(rows),
                               gp_desc_width(&s->params->base.desc),
                               false,
                               wide ? s->rounded.data : s->part.data,
                               wide ? s->part.data : NULL};
    int rc = in_base(s, gp_vector_set_read(&s->base, rows, s->part.data, err), err);
    for (int64_t i = 0; rc == GP_OK && wide && i < read.count * read.width; i++)
        read.narrow[i] = (float)read.wide[i];
    const double start = gp_host_now_ms() - s->solving->record.upload;
    if (rc == GP_OK)
        rc = gp_resident_upload(s->solving, &s->resident, &read, err);
    s->solving->record.upload = gp_host_now_ms() - start;
    return rc < 0 ? rc
                  : gp_resident_books(s->solving, &s->resident, &read, (gp_metric)s->params->metric,
                                      false, part, err);
}

static int search_part(search *s, gp_range block, gp_range part, gp_error *err) {
    gp_device *device = s->solving->device;
    const int64_t top = s->params->top;
    gp_step step = {GP_STEP_NEAREST,
                    s->queries.count,
                    2 * top,
                    {.dtype = s->queries.dtype},
                    {.dtype = GP_F64},
                    .nearest = {.top = top, part.begin, gp_desc_width(&s->solving->in.desc), 0}};
    gp_program program = {0};
    int rc = read_part(s, part, &step.nearest.base, err);
    if (rc == GP_OK)
        rc = gp_program_load(&program, device, &step, err);
    for (int64_t row = block.begin; row < block.end && rc == GP_OK; row += s->queries.piece_rows) {
        const gp_range rows = {row, gp_min(row + s->queries.piece_rows, block.end)};
        void *lists = (char *)s->lists.data + (row - block.begin) * list_bytes(s);
        rc = gp_vector_set_run(&s->queries, rows, &program,
                               (gp_work){{0, gp_length(rows)}, {NULL, lists}, .out = {lists}}, err);
    }
    if (rc == GP_OK)
        rc = device->backend->wait(device, err);
    gp_program_unload(&program);
    gp_quantiser_free_books(&step.nearest.base);
    return rc;
}

/* An inner product is searched as its negative. Pinning memory for the lists would take longer than
 * copying them a chunk at a time. */
static int put_lists(search *s, int64_t rows, gp_error *err) {
    enum { CHUNK = 8192 };
    gp_solving *solving = s->solving;
    const double sign = s->params->metric == GP_METRIC_IP ? -1 : 1;
    const int64_t count = rows * s->params->top;
    const double start = gp_host_now_ms() - solving->record.write;
    int rc = GP_OK;
    for (int64_t first = 0; first < count && rc == GP_OK; first += CHUNK) {
        gp_neighbour lists[CHUNK];
        double column[CHUNK];
        const int64_t length = gp_min(count - first, CHUNK);
        rc = solving->device->backend->copy(solving->device, lists,
                                            (gp_neighbour *)s->lists.data + first,
                                            length * (int64_t)sizeof *lists, err);
        for (int output = 0; output < GP_COUNT(solving->outputs) && rc == GP_OK; output++) {
            for (int64_t i = 0; i < length; i++)
                column[i] = output == 0 ? lists[i].id : sign * lists[i].distance + 0.0;
            rc = gp_solver_put(solving, output, GP_F64, column, length, err);
        }
    }
    solving->record.write = gp_host_now_ms() - start;
    return rc;
}

static int search_block(search *s, gp_range block, gp_error *err) {
    int rc = GP_OK;
    for (int64_t row = 0; row < s->base.count && rc == GP_OK; row += s->part_rows) {
        const gp_range part = {row, gp_min(row + s->part_rows, s->base.count)};
        rc = search_part(s, block, part, err);
        const double share = (double)part.end / (double)s->base.count;
        s->solving->on_progress(s->solving,
                                ((double)block.begin + share * (double)gp_length(block)) /
                                    (double)s->queries.count);
        s->solving->record.pieces++;
    }
    return rc < 0 ? rc : put_lists(s, gp_length(block), err);
}

/* The queries, their lists and a part of the base each get about a quarter of the memory. A part is
 * held once more, as a back end packs it. */
static int start(search *s, gp_error *err) {
    const int64_t quarter = gp_solver_budget(s->solving) / 4;
    const int64_t bytes = gp_vector_bytes(&s->base);
    s->block_rows =
        gp_clamp(gp_min(quarter, MOST_BLOCK_BYTES) / list_bytes(s), 1, s->queries.count);
    s->part_rows = gp_clamp(gp_min(quarter / 2, PART_BYTES) / bytes, 1, s->base.count);
    const bool checks = s->queries.count >= LONG_SEARCH && s->part_rows < s->base.count;
    int rc = gp_solver_check_memory(s->solving, list_bytes(s) + 4 * bytes, err);
    if (rc < 0 || (rc = gp_vector_set_open(&s->queries, quarter, SEARCH_BYTES, err)) < 0 ||
        (checks && (rc = in_base(s, gp_vector_set_check(&s->base, err), err)) < 0))
        return rc;
    const double started = gp_host_now_ms();
    if ((rc = gp_device_pin(s->solving->device, &s->part, s->part_rows * bytes, err)) == GP_OK &&
        (s->base.dtype == GP_F32 ||
         (rc = gp_buffer_reserve(&s->rounded, s->part_rows * bytes / 2, err)) == GP_OK))
        rc = gp_device_reserve(s->solving->device, &s->lists, s->block_rows * list_bytes(s), err);
    s->solving->record.upload += gp_host_now_ms() - started;
    return rc;
}

int gp_nearest_search(const void *params, gp_solving *solving, gp_error *err) {
    const gp_nearest_params *p = params;
    const gp_desc *in = &solving->in.desc;
    base_source source = {{.fetch = fetch_base}, p->file};
    search s = {p,
                solving,
                {solving, &solving->in, solving->source,
                 gp_nearest_is_wide(p, in) ? GP_F64 : GP_F32, .count = gp_count_rows(in)},
                .base = {solving, &p->base, &source.source,
                         gp_dtype_is_wide(p->base.desc.dtype) ? GP_F64 : GP_F32,
                         .count = gp_count_rows(&p->base.desc)}};
    int rc = start(&s, err);
    for (int64_t row = 0; row < s.queries.count && rc == GP_OK; row += s.block_rows)
        rc = search_block(&s, (gp_range){row, gp_min(row + s.block_rows, s.queries.count)}, err);
    gp_vector_set_close(&s.queries);
    gp_solver_release(solving, &s.lists, &s.part);
    gp_resident_free(solving, &s.resident);
    gp_buffer_free(&s.rounded);
    return rc;
}
