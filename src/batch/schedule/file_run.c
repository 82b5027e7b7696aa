#include "src/batch/schedule/file_run.h"

#include "kernels/base/host.h"
#include "src/batch/inputs/applicable.h"
#include "src/batch/inputs/colours.h"
#include "src/batch/inputs/depth.h"
#include "src/batch/inputs/operands.h"
#include "src/batch/inputs/output.h"
#include "src/engine/solving.h"
#include "src/io/fetch.h"
#include "src/io/interrupt.h"
#include "src/io/writer.h"

#include <inttypes.h>
#include <stdlib.h>

/* The side file of one operation. */
typedef struct side {
    gp_side_input input;
    gp_writer writer;
} side;

typedef struct file_run {
    gp_run run;
    gp_worker *worker;
    gp_task *task;
    gp_reader *reader; /* NULL if a GPU decoded the file */
    gp_checked_source checked;
    const gp_colour_route *route;
    gp_writer writer;
    gp_stack_row row; /* in place of the writer, in a stack */
    side *sides;      /* one for each operation, or NULL if none has a side file */
    int frame_status; /* of the last frame of an animation that was done */
} file_run;

static const gp_job *job_of(const file_run *f) {
    return gp_task_job(f->task);
}

static const gp_listing *listing_of(const file_run *f) {
    return &f->task->output->listing;
}

/* What a pipe has been given cannot be taken back. */
static bool writes_directly(const file_run *f) {
    const gp_side_output *sides = listing_of(f)->side_outputs;
    bool any = f->task->item->output && !f->task->output->tar &&
               gp_output_is_direct(f->task->item->output);
    for (int i = 0; i < GP_MAX_OPS; i++)
        any = any || (sides[i].format && gp_output_is_direct(sides[i].file.argument));
    return any;
}

static bool may_fall_back(const file_run *f, int status) {
    const bool chosen_for_speed =
        f->task->result.gpu >= 0 && job_of(f)->device.kind == GP_DEVICE_AUTO;
    return status < 0 && status != GP_ESYSTEM && (!f->reader || chosen_for_speed) &&
           !(f->writer.given && writes_directly(f));
}

static int close_files(file_run *f, gp_commit *commit, int status, gp_error *err) {
    status = gp_writer_close(&f->writer, commit, status, err);
    for (int i = 0; f->sides && i < job_of(f)->ops.call_count; i++) {
        status = gp_side_input_close(&f->sides[i].input, status, err);
        status = gp_writer_close(&f->sides[i].writer, commit, status, err);
    }
    free(f->sides);
    gp_colour_route_release(listing_of(f)->colours, f->route);
    /* A file is not passed as unchanged if its unread rows are damaged. */
    if (status == GP_UNCHANGED && f->reader && f->reader->rows &&
        gp_reader_finish(f->reader, err) < 0)
        status = GP_EDATA;
    if (f->reader)
        status = gp_reader_check_unchanged(f->reader, status, err);
    const gp_item *item = f->task->item;
    if (status != GP_OK || item->replaced != GP_REPLACED)
        return status;
    if (strcmp(item->input, "-") != 0)
        status = gp_stamp_check(&f->task->stamp, item->input, err);
    return status == GP_OK && gp_commit_changes_nothing(commit) ? GP_UNCHANGED : status;
}

static void on_done(gp_run *run, int status) {
    file_run *f = (file_run *)run;
    gp_task *task = f->task;
    gp_file_result *result = &task->result;
    const double start = gp_host_now_ms();
    gp_commit commit = {0};
    status = close_files(f, &commit, status, run->err);
    /* An interrupted run must not find the file replaced but unrecorded. */
    gp_interrupt_defer();
    status = gp_commit_close(&commit, status, run->err);
    if (may_fall_back(f, status)) {
        task->on_cpu = f->reader != NULL;
        gp_task_push(&f->worker->fallbacks, task);
    } else if (status < 0 && gp_memory_share_fell_short() && status != GP_ESYSTEM) {
        gp_task_queue_postpone(f->worker->queue, task);
    } else {
        result->timings = run->timings;
        result->timings.write += gp_host_now_ms() - start;
        result->pieces = run->pieces;
        result->gpu_decoded = !f->reader;
        result->gpu_encoded = run->encoded;
        result->op_count = status == GP_OK ? job_of(f)->ops.call_count : 0;
        if (status == GP_UNCHANGED) {
            gp_error_set(run->err, "it would not change");
            result->warning = NULL;
        }
        gp_task_queue_finish(f->worker->queue, task, status);
    }
    gp_interrupt_allow();
}

static void on_progress(gp_run *run, double share) {
    const file_run *f = (file_run *)run;
    gp_task_queue_progress(f->worker->queue, f->task, share);
}

static void start(file_run *f, gp_worker *worker, gp_task *task, gp_reader *reader) {
    const gp_job *job = gp_task_job(task);
    *f = (file_run){{.timed = job->report,
                     .repeat = job->repeat,
                     .on_progress = on_progress,
                     .on_done = on_done,
                     .err = &task->result.error,
                     .timings = task->result.timings},
                    worker,
                    task,
                    .reader = reader};
}

/* The workers that write what a GPU decoded are not counted as at work, so those files divide the
 * threads by how many of them are left. */
static void share_threads(const file_run *f, gp_write_options *options) {
    const gp_worker *worker = f->worker;
    const int64_t files = f->reader ? 1 : 1 + gp_task_queue_left(worker->queue);
    options->threads = (int)(worker->plan->threads / files);
    options->sharers = worker->at_work;
}

static int open_sink(file_run *f, const gp_chain *chain, const gp_original *in,
                     const gp_format *format) {
    gp_worker *worker = f->worker;
    const gp_item *item = f->task->item;
    gp_omissions lost = *in->omissions;
    if (f->route->lost)
        gp_omit(&lost, GP_OMITS_COLOUR_MODEL, "%s", f->route->lost);
    int rc = GP_OK;
    if (f->task->output->stack) {
        f->run.sinks[0] =
            gp_stack_row_sink(&f->row, f->task->output->stack, f->task->slot, &chain->out);
    } else {
        f->writer = gp_output_writer(job_of(f), item->output, format, &chain->out);
        f->writer.tensor.later_pages = in->tensor->later_pages;
        f->writer.companion_path = item->output_companion;
        share_threads(f, &f->writer.options);
        if (f->task->result.gpu >= 0 && worker->gpu->encodes)
            f->writer.encoder = &worker->encoder;
        rc = gp_output_inherit(&f->writer, job_of(f), item, in, f->route, &lost, f->run.err);
        if (rc == GP_OK && f->task->output->tar)
            rc = gp_tar_entry_open(&f->task->entry, gp_item_member_name(item, job_of(f)),
                                   gp_desc_bytes(&chain->out) *
                                       gp_max(f->writer.tensor.timing.frames, 1),
                                   &f->writer.output.file, f->run.err);
        f->run.sinks[0] = gp_writer_sink(&f->writer);
    }
    const gp_original original = {in->format, in->tensor, &lost};
    if (rc == GP_OK)
        rc = gp_loss_check(job_of(f), item, &original, chain, format, f->run.err);
    /* A file that is left unchanged needs no room. */
    return rc == GP_OK && f->writer.format ? gp_writer_check_room(&f->writer, f->run.err) : rc;
}

/* This kind needs no step, so it is whole before the run starts. */
static int write_side(file_run *f, int index, const gp_desc *in) {
    const gp_call *call = &job_of(f)->ops.calls[index];
    const gp_side_output *output = &listing_of(f)->side_outputs[index];
    gp_writer *writer = &f->sides[index].writer;
    gp_desc desc;
    int rc = call->op->describe_side(call->params, in, &output->format->holds, &desc, f->run.err);
    if (rc == GP_OK) {
        *writer = gp_output_writer(job_of(f), output->file.argument, output->format, &desc);
        share_threads(f, &writer->options);
        rc = gp_writer_check_room(writer, f->run.err);
    }
    if (rc == GP_OK)
        rc = call->op->put_side(call->params, in, &desc, gp_writer_sink(writer), f->run.err);
    return rc;
}

static int open_sides(file_run *f, const gp_chain *chain) {
    const gp_job *job = job_of(f);
    const gp_graph *graph = &chain->graph;
    bool any = graph->input_count > 1;
    for (int i = 0; i < job->ops.call_count; i++)
        any |= listing_of(f)->side_outputs[i].format != NULL;
    if (!any)
        return GP_OK;
    if (!(f->sides = calloc((size_t)job->ops.call_count, sizeof *f->sides)))
        return GP_FAIL_MEMORY(f->run.err);
    int rc = GP_OK;
    for (int i = 0; i < job->ops.call_count && rc == GP_OK; i++) {
        const gp_link *link = &chain->links[1 + i];
        const gp_side_output *output = &listing_of(f)->side_outputs[i];
        side *own = &f->sides[i];
        if (link->side_output) {
            own->writer =
                gp_output_writer(job, output->file.argument, output->format, &link->side_plan->out);
            f->run.sinks[link->side_output] = gp_writer_sink(&own->writer);
            rc = gp_writer_check_room(&own->writer, f->run.err);
        } else if (output->format && job->ops.calls[i].op->describe_side) {
            rc = write_side(f, i, &link[-1].plan.out);
        } else if (link->side_input) {
            const int64_t samples =
                graph->inputs->samples ? graph->inputs[link->side_input].samples : 0;
            rc = gp_side_input_open(&own->input, &job->ops.calls[i], samples, f->run.err);
            f->run.sources[link->side_input] = &own->input.source;
        }
    }
    return rc;
}

static void describe(gp_file_result *result, const gp_operations *ops, const gp_chain *chain) {
    result->exact &= chain->exact;
    result->white = chain->white;
    for (int i = 0; i < ops->call_count; i++) {
        const gp_link *link = &chain->links[1 + i];
        result->ops[i] = (gp_op_result){ops->calls[i].op->name, link->plan.method,
                                        link->in_bytes + gp_desc_bytes(&link->plan.out)};
    }
}

static int plan(file_run *f, gp_executor *executor, const gp_tensor *in, const gp_format *format,
                const gp_loaded_chain **loaded) {
    const gp_worker *worker = f->worker;
    const gp_side_output *sides = listing_of(f)->side_outputs;
    gp_destination destinations[GP_MAX_TENSORS] = {0};
    for (int i = 0; i < GP_MAX_OPS; i++) {
        if (sides[i].format)
            destinations[1 + i] = gp_format_destination(sides[i].format);
    }
    int rc = gp_item_destination(f->task->item, listing_of(f), job_of(f), in, format, destinations,
                                 &f->route, f->run.err);
    if (rc == GP_OK)
        rc = gp_plan_cache_get(&executor->plans, executor->device, &job_of(f)->ops, in,
                               destinations, loaded, f->run.err);
    if (rc == GP_OK && executor == &worker->on_gpu && worker->plan->mixes &&
        !(*loaded)->chain.exact)
        return GP_FAIL(f->run.err, GP_EDEVICE, "its result would depend on the timing");
    return rc;
}

static void on_frame_done(gp_run *run, int status) {
    ((file_run *)run)->frame_status = status;
}

static int read_next_member(file_run *f) {
    const double start = gp_host_now_ms();
    const int rc = gp_reader_next_member(f->reader, f->run.err);
    f->run.timings.read += gp_host_now_ms() - start;
    if (rc == GP_OK)
        f->run.sources[0] = gp_reader_source(f->reader);
    return rc == GP_NO_MORE_MEMBERS
               ? GP_FAIL(f->run.err, GP_EDATA, "damaged animation: a frame is missing")
               : rc;
}

static int read_next_frame(file_run *f, const gp_chain *chain) {
    const int rc = read_next_member(f);
    if (rc == GP_OK && !gp_desc_equal(&f->reader->tensor.desc, &chain->in))
        return GP_FAIL(f->run.err, GP_EDATA,
                       "damaged animation: its frames differ in size or kind");
    f->writer.tensor.timing.seconds = f->reader->tensor.timing.seconds;
    return rc;
}

/* A page is planned afresh, since it has its own size, type and colours. */
static int read_next_page(file_run *f, gp_executor *executor, const gp_loaded_chain **loaded) {
    gp_reader *reader = f->reader;
    gp_error *err = f->run.err;
    gp_colour_route_release(listing_of(f)->colours, f->route);
    f->route = NULL;
    int rc = read_next_member(f);
    if (rc < 0 || (rc = plan(f, executor, &reader->tensor, f->writer.format, loaded)) < 0)
        return rc;
    const gp_chain *chain = &(*loaded)->chain;
    const gp_original page = {reader->format, &reader->tensor, &reader->omissions};
    describe(&f->task->result, &job_of(f)->ops, chain);
    gp_writer_turn_page(&f->writer, &chain->out);
    rc = gp_output_inherit(&f->writer, job_of(f), f->task->item, &page, f->route, NULL, err);
    return rc < 0 ? rc : gp_check_samples(&f->checked, chain, f->run.sources, err);
}

/* Each frame or page is a run of its own into the one writer, and is done before the next is read.
 */
static void submit_frames(file_run *f, gp_executor *executor, const gp_loaded_chain *loaded) {
    const gp_tensor *first = &f->writer.tensor;
    const bool animated = first->timing.known;
    const int64_t count = animated ? first->timing.frames : 1 + first->later_pages;
    f->run.on_done = on_frame_done;
    if (loaded->chain.graph.input_count > 1 || loaded->chain.graph.output_count > 1)
        f->frame_status =
            GP_FAIL(f->run.err, GP_EDATA, "ids are for one %s; choose it with --frame",
                    animated ? "frame of an animation" : "of its unlike pages");
    for (int64_t i = 0; i < count && f->frame_status == GP_OK; i++) {
        if (i > 0)
            f->frame_status = animated ? read_next_frame(f, &loaded->chain)
                                       : read_next_page(f, executor, &loaded);
        if (f->frame_status == GP_OK)
            gp_executor_submit(executor, loaded, &f->run);
        if (i > 0 && !animated && f->frame_status < 0 && f->frame_status != GP_ESYSTEM)
            gp_error_prefix(f->run.err, "picture %" PRId64 " of %" PRId64, i + 1, count);
    }
    on_done(&f->run, f->frame_status);
}

static void solve(file_run *f, gp_executor *executor, const gp_loaded_chain *loaded) {
    gp_executor_flush(executor);
    gp_executor_free_buffers(executor);
    const int rc = gp_solve(executor->device, loaded, &f->run);
    gp_file_result *result = &f->task->result;
    result->objectives = f->run.solved.objectives;
    result->rounds = f->run.solved.rounds;
    if (f->run.solved.warning)
        result->warning = f->run.solved.warning;
    on_done(&f->run, rc);
}

/* The executor has a device, and the run its first source. */
static void submit(file_run *f, gp_executor *executor, const gp_original *in) {
    const gp_job *job = job_of(f);
    const gp_item *item = f->task->item;
    const gp_format *format = gp_item_format(item, in->format, job);
    const gp_loaded_chain *loaded = NULL;
    int rc = item->format   ? GP_OK
             : !job->output ? GP_FAIL(f->run.err, GP_EDATA,
                                      "--in-place cannot write %s files; give -o to convert it",
                                      (item->guess ? item->guess : in->format)->name)
                            : gp_check_applicable_to(format, job, f->run.err);
    if (rc < 0 || (rc = plan(f, executor, in->tensor, format, &loaded)) < 0 ||
        (rc = open_sink(f, &loaded->chain, in, format)) != GP_OK ||
        (rc = open_sides(f, &loaded->chain)) < 0 ||
        (rc = gp_check_samples(&f->checked, &loaded->chain, f->run.sources, f->run.err)) < 0) {
        on_done(&f->run, rc);
        return;
    }
    describe(&f->task->result, &job->ops, &loaded->chain);
    if (gp_operations_solve(&job->ops))
        solve(f, executor, loaded);
    else if (f->writer.tensor.timing.known || f->writer.tensor.later_pages)
        submit_frames(f, executor, loaded);
    else
        gp_executor_submit(executor, loaded, &f->run);
}

static bool goes_to_gpu(const gp_worker *worker, const gp_task *task) {
    if (task->item->special && gp_task_job(task)->device.kind == GP_DEVICE_AUTO)
        return false; /* A pipe could not be read again for the CPU. */
    const bool wait = !gp_device_plan_cpu_helps(worker->plan, gp_task_queue_left(worker->queue));
    return gp_gpu_state(worker->gpu, wait) == GP_READY;
}

static void copy_side_file(gp_worker *worker, gp_task *task) {
    gp_error *err = &task->result.error;
    gp_file file = {0};
    gp_atomic_file copy = {0};
    int rc = gp_file_open_part(&file, task->item->input, task->item->part, err);
    if (rc == GP_OK)
        rc = gp_tar_entry_open(&task->entry, gp_item_member_name(task->item, gp_task_job(task)),
                               file.size, &copy.file, err);
    if (rc == GP_OK && (rc = gp_file_copy(&file, copy.file, err)) == GP_OK)
        rc = gp_file_check_unchanged(&file, err);
    gp_file_close(&file);
    rc = gp_atomic_file_close(&copy, rc, err);
    gp_interrupt_defer();
    gp_task_queue_finish(worker->queue, task, rc);
    gp_interrupt_allow();
}

/* Once a task is finished its place may be another's, so the next is taken off it first. */
static gp_task *detach_next(gp_task *task) {
    gp_task *next = task->also;
    task->also = NULL;
    return next;
}

static bool read_alike(const gp_task *a, const gp_task *b) {
    return gp_items_read_alike(a->item, gp_task_job(a), b->item, gp_task_job(b));
}

/* If `is_open`, the reader has the input already. Returns whether it can serve the next output too,
 * which `shares` asks for. */
static bool run_output(gp_worker *worker, gp_task *task, bool is_open, bool shares) {
    gp_reader *reader = &worker->reader;
    file_run f;
    start(&f, worker, task, reader);
    const bool may_use_gpu = worker->plan->gpu_kernels && !task->on_cpu;
    /* By rows, a picture's damage may be found late, so only where that leaves nothing behind. */
    const bool by_rows = !may_use_gpu && !task->output->stack && !writes_directly(&f) && !shares;
    const double opened = gp_host_now_ms();
    int rc = is_open
                 ? GP_OK
                 : gp_item_open(task->item, job_of(&f),
                                by_rows ? GP_READ_AS_FETCHED : GP_READ_PICTURE, reader, f.run.err);
    f.run.timings.read = gp_host_now_ms() - opened;
    task->stamp = reader->file.stamp;
    const bool lasts =
        rc == GP_OK && shares && !reader->tensor.timing.known && !reader->tensor.later_pages;
    const bool on_gpu = rc == GP_OK && may_use_gpu && goes_to_gpu(worker, task);
    gp_executor *executor = on_gpu ? &worker->on_gpu : &worker->on_cpu;
    task->result.gpu = on_gpu ? worker->gpu->ordinal : -1;
    if (rc == GP_OK && (rc = gp_worker_open(worker, executor, f.run.err)) == GP_OK) {
        task->result.warning = reader->tensor.warning;
        f.run.sources[0] = gp_reader_source(reader);
        f.run.has_spare_threads = worker->plan->threads > *worker->at_work;
        submit(&f, executor, &(gp_original){reader->format, &reader->tensor, &reader->omissions});
    } else {
        on_done(&f.run, rc);
    }
    if (worker->fallbacks == task && executor->device)
        gp_executor_free_buffers(executor);
    return lasts;
}

/* Under a cap on memory, each output decodes the input for itself, a few rows at a time. */
void gp_run_on_host(gp_worker *worker, gp_task *task) {
    ++*worker->at_work;
    bool is_open = false;
    for (gp_task *next; task; task = next) {
        next = detach_next(task);
        gp_task_reset(task);
        if (task->item->copied)
            copy_side_file(worker, task);
        else
            is_open = run_output(worker, task, is_open,
                                 next && !gp_memory_cap() && read_alike(task, next));
    }
    --*worker->at_work;
}

static bool suits_decoder(const gp_task *task) {
    bool suits = gp_decoder_may_take(gp_task_job(task), task->item->guess);
    for (const gp_task *other = task->also; other; other = other->also)
        suits &= read_alike(task, other);
    return suits;
}

void gp_load_batch(gp_worker *worker, gp_decode_batch *batch) {
    gp_task_queue *queue = worker->queue;
    gp_error err;
    const bool open = gp_worker_open(worker, &worker->on_gpu, &err) == GP_OK;
    gp_batch_verdict last = GP_TAKEN;
    for (gp_task *task; last == GP_TAKEN && gp_decode_batch_has_room(batch, 1) &&
                        (task = gp_task_queue_claim(queue, false));) {
        const gp_item *item = task->item;
        const gp_job *job = gp_task_job(task);
        if (item->copied) { /* It must not end the batch, as there may be one after every picture.
                             */
            gp_run_on_host(worker, task);
            continue;
        }
        const gp_batch_input input = {item->input,
                                      item->guess,
                                      gp_item_picture_options(item, job),
                                      item->replaced != GP_KEPT && !job->force,
                                      task,
                                      item->part};
        last = open && suits_decoder(task)
                   ? gp_decode_batch_take(batch, worker->on_gpu.device, worker->gpu->batch_bytes,
                                          &input, 1)
                   : GP_UNSUITED;
        if (last == GP_FOR_NEXT_BATCH)
            gp_task_queue_put_back(queue, task);
        else if (last == GP_UNSUITED)
            gp_task_push(&worker->fallbacks, task);
    }
    if (batch->count)
        gp_decode_batch_upload(batch, worker->on_gpu.device, &err);
}

/* Does the first output of each task, and leaves its next in its place. Returns whether there was
 * any.
 */
static bool run_next_outputs(gp_worker *worker, const gp_decode_batch *batch, gp_task **tasks) {
    static const gp_omissions none; /* A batch takes no file whose omissions matter. */
    gp_executor *executor = &worker->on_gpu;
    file_run runs[GP_BATCH_FILES];
    gp_tensor_source sources[GP_BATCH_FILES];
    const gp_job *last = NULL;
    for (int i = 0; i < batch->count; i++) {
        const gp_batch_file *file = &batch->files[i];
        gp_task *task = tasks[i];
        if (!task)
            continue;
        tasks[i] = detach_next(task);
        /* The pictures that are encoded together have one quality. */
        if (last && last->write_options.quality != gp_task_job(task)->write_options.quality)
            gp_executor_flush(executor);
        last = gp_task_job(task);
        task->stamp = file->stamp;
        task->result.gpu = worker->gpu->ordinal;
        task->result.warning = file->image.warning;
        if (task == file->input.owner) {
            task->result.timings.read = batch->read_ms / batch->count;
            task->result.timings.upload = batch->upload_ms / batch->count;
        }
        start(&runs[i], worker, task, NULL);
        sources[i] = (gp_tensor_source){.data = gp_batch_file_pixels(file), .on_device = true};
        runs[i].run.sources[0] = &sources[i];
        submit(&runs[i], executor, &(gp_original){file->input.format, &file->image, &none});
    }
    gp_executor_flush(executor);
    return last;
}

void gp_run_decoded(gp_worker *worker, gp_decode_batch *batch) {
    gp_executor *executor = &worker->on_gpu;
    gp_error err;
    const bool merged =
        gp_worker_open(worker, executor, &err) == GP_OK &&
        gp_decode_batch_merge(batch, executor->device, &worker->pixels, &err) == GP_OK;
    gp_task *tasks[GP_BATCH_FILES] = {0};
    for (int i = 0; i < batch->count; i++) {
        if (merged && gp_batch_file_pixels(&batch->files[i]))
            tasks[i] = batch->files[i].input.owner;
        else
            gp_task_push(&worker->fallbacks, batch->files[i].input.owner);
    }
    while (run_next_outputs(worker, batch, tasks)) {
    }
    if (worker->fallbacks && executor->device) /* Their kernels may still be reading the batch. */
        executor->device->backend->wait(executor->device, &err);
}
