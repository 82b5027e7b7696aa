#include "src/formats/sequence.h"

#include "src/formats/animation.h"

static void release(gp_members *members) {
    const gp_sequence *sequence = (gp_sequence *)members;
    if (sequence->decoder)
        sequence->close(sequence->decoder);
}

static int next(gp_members *members, const gp_source *source, gp_tensor *tensor, gp_error *err) {
    gp_sequence *sequence = (gp_sequence *)members;
    if (sequence->next >= sequence->count)
        return GP_NO_MORE_MEMBERS;
    const int rc = sequence->read(sequence->decoder, sequence->next++, source, tensor, err);
    if (sequence->count > 1 && !sequence->separate)
        tensor->timing = (gp_timing){!source->picture.one_frame, tensor->timing.seconds,
                                     sequence->count, sequence->plays};
    return rc;
}

static void report_others(const gp_sequence *sequence, const gp_source *source, gp_tensor *tensor) {
    if (!sequence->separate) {
        gp_animation_report(source, sequence->count, tensor);
    } else if (sequence->count > 1) {
        gp_omit(source->omissions, GP_OMITS_MEMBERS, "its other pictures");
        if (!source->picture.one_frame)
            tensor->warning = "it has several pictures, and only the primary one is used";
    }
}

int gp_sequence_read(gp_sequence *sequence, int status, const gp_source *source, gp_tensor *tensor,
                     gp_error *err) {
    const gp_picture_options *wanted = &source->picture;
    sequence->base = (gp_members){next, release};
    sequence->next = wanted->one_frame ? wanted->frame : 0;
    int rc = status;
    if (rc == GP_OK && sequence->count < 1)
        rc = GP_FAIL(err, GP_EDATA, "it holds no picture");
    if (rc == GP_OK && (rc = gp_source_check_frame(source, sequence->count, err)) == GP_OK)
        rc = next(&sequence->base, source, tensor, err);
    if (rc == GP_OK && tensor->timing.known && wanted->all_frames)
        rc = gp_animation_check_limits(source, sequence->count, &tensor->desc, err);
    report_others(sequence, source, tensor);
    if (rc == GP_OK && sequence->count > 1 && !wanted->one_frame)
        return gp_members_offer(source, &sequence->base, sizeof *sequence, err);
    release(&sequence->base);
    return rc;
}
