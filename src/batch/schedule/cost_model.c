#include "src/batch/schedule/cost_model.h"

#include "src/batch/inputs/colours.h"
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

static double kernels_ns(const gp_graph *graph) {
    double in = (double)graph->inputs->samples;
    double ns = 0;
    for (const gp_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        const double out = (double)node->step->rows * (double)node->step->row_samples;
        ns += (in + out) * per_pass + out * gp_step_cost(node->step);
        in = out;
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
                     const gp_format *format, const gp_job *job) {
    const double in_bytes = (double)gp_desc_bytes(&chain->in);
    const double download = (double)gp_desc_bytes(&chain->out) * pinned_byte;
    const bool plain = input->format->read_header;
    *cost = (gp_cost){
        .read = coding_ns(input->format, &chain->in, jpeg_read, packed_read) / 1e6,
        .kernels = kernels_ns(&chain->graph) * job->repeat / 1e6,
        .write = coding_ns(format, &chain->out, jpeg_write, packed_write) / 1e6,
        .copies = (gpu_file + in_bytes * (plain ? pinned_byte : pageable_byte) + download) / 1e6,
        .streams = plain && format->write_header,
        .exact = chain->exact};
    cost->gpu_kernels = cost->kernels / cores_in_a_gpu;
    cost->write_after_gpu =
        cost->write * (gp_encoder_takes(&chain->out, format) ? after_gpu_encoding : 1);

    gp_blob_buffers blobs = {0};
    const gp_source source = {
        .bytes = input->file.bytes, .size = input->file.loaded, .blobs = &blobs};
    gp_jpeg jpeg;
    if (input->format == &gp_format_jpeg && gp_jpeg_inspect(&source, &(gp_tensor){0}, &jpeg)) {
        const double pixels = (double)jpeg.frame.width * jpeg.frame.height;
        cost->decoder = fmax(pixels * decoder_pixel, decoder_file) / 1e6;
        cost->feeding = (per_file + (double)source.size * plain_byte) / 1e6 + cost->write_after_gpu;
        if (chain->reduction.factor) /* which saves all but the Huffman decoding, about half */
            cost->read = fmax(cost->read, pixels * jpeg.frame.components * jpeg_read / 2 / 1e6);
    }
    gp_blob_buffers_free(&blobs);
}

bool gp_cost_of(gp_cost *cost, const gp_item *item, const gp_listing *listing, const gp_job *job) {
    gp_error err; /* a bad file fails in its turn */
    gp_reader input = {0};
    gp_chain chain = {0};
    bool known = !item->special && gp_item_open(item, job, GP_READ_HEADER, &input, &err) == GP_OK;
    if (known) {
        const gp_format *format = gp_item_format(item, input.format, job);
        gp_destination destinations[GP_MAX_TENSORS] = {0};
        const gp_colour_route *route;
        known = gp_item_destination(item, listing, job, &input.tensor, format, destinations, &route,
                                    &err) == GP_OK &&
                gp_chain_plan(&chain, &job->ops, &input.tensor, destinations, &err) == GP_OK;
        gp_colour_route_release(listing->colours, route);
        if (known)
            estimate(cost, &input, &chain, format, job);
    }
    gp_chain_free(&chain);
    gp_reader_free(&input);
    return known;
}
