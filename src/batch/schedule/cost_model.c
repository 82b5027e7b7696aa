#include "src/batch/schedule/cost_model.h"

#include "src/batch/inputs/colours.h"
#include "src/batch/schedule/decode_batch.h"
#include "src/engine/chain.h"
#include "src/io/device_encoder.h"
#include "src/io/reader.h"

#include <math.h>

/* Nanoseconds on one core, for each sample unless the name says otherwise. */
static const double per_pass = 0.2; /* of a step's input and of its output */
static const double jpeg_read = 2;
static const double progressive_read = 35; /* on top of that, for each byte of the file */
static const double jpeg_write = 1.6;
static const double unfiltering = 1;
static const double inflating = 4.7; /* for each byte of the file */
static const double packing = 2.7;
static const double other_read = 5; /* WebP, TIFF and the like */
static const double other_write = 6;
static const double plain_byte = 0.5;
static const double per_file = 100e3;

static const double cores_in_a_gpu = 1500;
static const double pageable_byte = 0.15;
static const double pinned_byte = 0.03;
static const double gpu_file = 150e3; /* launches and waits, where files go one at a time */
static const double after_gpu_encoding = 0.05; /* of the time to write */
static const double after_gpu_packing = 0.2;
static const double jpeg_decoder_pixel = 0.03;
static const double progressive_walk = 130; /* for each byte of a file, of which many go at once */
static const double walks_at_once = 150;
static const double png_decoder_byte = 0.02; /* of the pixels */
static const double png_decoder_file_byte = 0.1;
static const double gpu_packing_byte = 0.045;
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

static bool is_deflated(const gp_format *format) {
    return format == &gp_format_png || format == gp_format_by_extension("nii.gz");
}

static double reading_ns(const gp_reader *input, const gp_desc *desc) {
    const gp_format *format = input->format;
    const double bytes = (double)gp_desc_bytes(desc);
    if (is_deflated(format))
        return per_file + bytes * unfiltering + (double)input->file.size * inflating;
    return per_file + bytes * (format == &gp_format_jpeg ? jpeg_read
                               : format->read_header     ? plain_byte
                                                         : other_read);
}

static double writing_ns(const gp_format *format, const gp_desc *desc) {
    return per_file + (double)gp_desc_bytes(desc) * (format == &gp_format_jpeg ? jpeg_write
                                                     : is_deflated(format)     ? packing
                                                     : format->read_header     ? plain_byte
                                                                               : other_write);
}

/* `after` is the host's time once the GPU has decoded the file. */
static void estimate_decoder(gp_cost *cost, const gp_reader *input, const gp_job *job,
                             double after) {
    gp_batch_file file = {.input.format = input->format};
    const gp_source source = {.bytes = input->file.bytes, .size = input->file.loaded};
    if (gp_decoder_may_take(job, input->format) && gp_batch_file_inspect(&file, source, NULL)) {
        const double ns =
            input->format == &gp_format_png
                ? (double)gp_desc_bytes(&file.image.desc) * png_decoder_byte +
                      (double)source.size * png_decoder_file_byte
                : (double)file.jpeg.frame.width * file.jpeg.frame.height * jpeg_decoder_pixel;
        if (input->format == &gp_format_jpeg && file.jpeg.progressive) {
            cost->read_spreads = false;
            cost->read += (double)source.size * progressive_read / 1e6;
            cost->latency = (double)source.size * progressive_walk / 1e6;
        }
        cost->decoder = fmax(fmax(ns, decoder_file) / 1e6, cost->latency / walks_at_once);
        cost->feeding = (per_file + (double)source.size * plain_byte) / 1e6 + after;
    }
    gp_blob_buffers_free(&file.blobs);
}

static void estimate(gp_cost *cost, const gp_reader *input, const gp_chain *chain,
                     const gp_format *format, const gp_job *job) {
    const double in_bytes = (double)gp_desc_bytes(&chain->in);
    const double download = (double)gp_desc_bytes(&chain->out) * pinned_byte;
    const bool plain = input->format->read_header;
    const bool encodes =
        gp_encoder_takes(&(gp_tensor){.desc = chain->out}, format, &job->write_options);
    *cost = (gp_cost){
        .read = reading_ns(input, &chain->in) / 1e6,
        .kernels =
            (kernels_ns(&chain->graph) + chain->links[1].plan.solving_ns) * job->repeat / 1e6,
        .write = writing_ns(format, &chain->out) / 1e6,
        .copies = (gpu_file + in_bytes * (plain ? pinned_byte : pageable_byte) + download) / 1e6,
        .streams = plain && format->write_header,
        .read_spreads = input->format == &gp_format_jpeg && !chain->reduction.factor,
        .write_spreads = is_deflated(format) || format == &gp_format_jpeg,
        .exact = chain->exact};
    cost->gpu_kernels = cost->kernels / cores_in_a_gpu;
    if (encodes && is_deflated(format))
        cost->gpu_kernels += (double)gp_desc_bytes(&chain->out) * gpu_packing_byte / 1e6;
    cost->write_after_gpu = cost->write * (!encodes              ? 1
                                           : is_deflated(format) ? after_gpu_packing
                                                                 : after_gpu_encoding);
    if (chain->reduction.factor) /* which saves all but the Huffman decoding, about half */
        cost->read = fmax(cost->read,
                          in_bytes * pow((double)chain->reduction.factor, 2) * jpeg_read / 2 / 1e6);
    estimate_decoder(cost, input, job, cost->write_after_gpu);
}

bool gp_cost_of_reading(gp_cost *cost, const char *path, const gp_job *job, double pixel_ns) {
    gp_reader input = {0};
    const bool known = gp_reader_open(&input, path, (gp_reader_options){.reading = GP_READ_HEADER},
                                      &(gp_error){0}) == GP_OK;
    if (known) {
        const gp_desc *desc = &input.tensor.desc;
        *cost = (gp_cost){.read = reading_ns(&input, desc) / 1e6, .exact = true};
        cost->kernels = pixel_ns * (double)gp_desc_count(desc) /
                        (double)gp_max(gp_desc_length(desc, 'c'), 1) / 1e6;
        estimate_decoder(cost, &input, job, 0);
    }
    gp_reader_free(&input);
    return known;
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
