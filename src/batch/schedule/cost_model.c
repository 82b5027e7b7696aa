#include "src/batch/schedule/cost_model.h"

#include "src/engine/chain.h"
#include "src/io/device_encoder.h"
#include "src/io/reader.h"

#include <math.h>

/* Nanoseconds on one core, for each sample unless the name says otherwise. */
static const double per_pass = 0.2; /* of a step's input and of its output */
static const double jpeg_read = 2;
static const double jpeg_write = 1.6;
static const double packed_read = 5; /* PNG and the like */
static const double packed_write = 6;
static const double plain_byte = 0.5;
static const double per_file = 100e3;

static const double cores_in_a_gpu = 1500;
static const double pageable_byte = 0.15;
static const double pinned_byte = 0.03;
static const double gpu_file = 150e3; /* launches and waits, where files go one at a time */
static const double after_gpu_encoding = 0.05; /* of the time to write */
static const double decoder_pixel = 0.03;
static const double decoder_file = 20e3;

static double kernels_ns(const gp_chain *chain) {
    double in = (double)gp_desc_count(&chain->in);
    double ns = 0;
    for (const gp_link *link = chain->links; link < chain->links + chain->count; link++) {
        for (const gp_step *step = link->plan.steps; step < link->plan.steps + link->plan.count;
             step++) {
            const double out = (double)step->rows * (double)step->row_samples;
            ns += (in + out) * per_pass + out * gp_step_cost(step);
            in = out;
        }
    }
    return ns;
}

static double coding_ns(const gp_format *format, const gp_desc *desc, double jpeg, double packed) {
    const double bytes = (double)gp_desc_bytes(desc);
    return per_file + bytes * (format == &gp_format_jpeg ? jpeg
                               : format->read_header     ? plain_byte
                                                         : packed);
}

static void estimate(gp_cost *cost, const gp_reader *input, const gp_chain *chain,
                     const gp_job *job) {
    const double in_bytes = (double)gp_desc_bytes(&chain->in);
    const double download = (double)gp_desc_bytes(&chain->out) * pinned_byte;
    const bool plain = input->format->read_header;
    *cost = (gp_cost){
        .read = coding_ns(input->format, &chain->in, jpeg_read, packed_read) / 1e6,
        .kernels = kernels_ns(chain) * job->repeat / 1e6,
        .write = coding_ns(chain->format, &chain->out, jpeg_write, packed_write) / 1e6,
        .copies = (gpu_file + in_bytes * (plain ? pinned_byte : pageable_byte) + download) / 1e6,
        .streams = plain && chain->format->write_header,
        .exact = gp_chain_is_exact(chain)};
    cost->gpu_kernels = cost->kernels / cores_in_a_gpu;
    cost->write_after_gpu =
        cost->write * (gp_encoder_takes(&chain->out, chain->format) ? after_gpu_encoding : 1);

    gp_buffer profile = {0};
    const gp_source source = {
        .bytes = input->file.bytes, .size = input->file.loaded, .profile = &profile};
    gp_jpeg jpeg;
    if (input->format == &gp_format_jpeg && gp_jpeg_inspect(&source, &(gp_tensor){0}, &jpeg)) {
        const double pixels = (double)jpeg.frame.width * jpeg.frame.height;
        cost->decoder = fmax(pixels * decoder_pixel, decoder_file) / 1e6;
        cost->feeding = (per_file + (double)source.size * plain_byte) / 1e6 + cost->write_after_gpu;
        if (chain->reduction.factor) /* which saves all but the Huffman decoding, about half */
            cost->read = fmax(cost->read, pixels * jpeg.frame.components * jpeg_read / 2 / 1e6);
    }
    gp_buffer_free(&profile);
}

bool gp_cost_of(gp_cost *cost, const gp_item *item, const gp_job *job) {
    gp_error err; /* a bad file fails in its turn */
    gp_reader input = {0};
    gp_chain chain = {0};
    const bool known =
        !item->special && gp_reader_open_item(&input, item, job, GP_READ_HEADER, &err) == GP_OK &&
        gp_chain_plan(&chain, job, &input.tensor, gp_item_format(item, input.format, job), &err) ==
            GP_OK;
    if (known)
        estimate(cost, &input, &chain, job);
    gp_chain_free(&chain);
    gp_reader_free(&input);
    return known;
}
