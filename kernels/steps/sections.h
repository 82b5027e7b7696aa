/* GP_STEP_SECTIONS runs another kind of step along a long axis, one section at a time. Each section
 * is planned when its turn comes, so a long signal streams, and has tables only for a section. */
#ifndef GP_KERNELS_STEPS_SECTIONS_H
#define GP_KERNELS_STEPS_SECTIONS_H

#include "kernels/base/error.h"
#include "kernels/steps/descriptor.h"

struct gp_step;

/* In positions along the axis. */
typedef struct gp_section {
    gp_range outputs, inputs;
    gp_range made; /* the outputs that its step gives, of which some may be dropped */
    bool typical;  /* All the typical sections of a signal have the same step. */
} gp_section;

typedef struct gp_section_planner {
    gp_section (*place)(const void *recipe, gp_range outputs);

    /* Makes a step whose whole input is the section's. It will get the load and the store of the
     * step that has the sections. */
    int (*plan)(const void *recipe, int64_t signal, const gp_section *section, struct gp_step *step,
                gp_error *err);
    bool lends_tables; /* They stay the recipe's, so the step is not to be freed. */
    void (*free)(void *recipe);
} gp_section_planner;

/* Both sides are [signals][positions][samples], and each output position is a row. */
typedef struct gp_sections {
    int64_t in, out, length; /* positions; the last is that of a section's outputs */
    int64_t in_samples;      /* at a position */
    const gp_section_planner *planner;
    void *recipe;

    /* These are those of a section's step. */
    int kind;
    double cost;
    int64_t table_bytes;
} gp_sections;

/* The section that has this row, in the row's signal. */
gp_section gp_section_at(const gp_sections *plan, int64_t row);

#endif
