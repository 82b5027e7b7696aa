/* Steps, and the tensors that flow between them. */
#ifndef GP_ENGINE_GRAPH_H
#define GP_ENGINE_GRAPH_H

#include "kernels/base/error.h"
#include "kernels/steps/step.h"

enum { GP_MAX_TENSORS = 17 }; /* inputs of one graph, and as many outputs */

/* Buffers are numbered by their role: those of the inputs come first. */
enum {
    GP_FIRST_OUTPUT_BUFFER = GP_MAX_TENSORS,
    GP_FIRST_TEMPORARY_BUFFER = 2 * GP_MAX_TENSORS,
    GP_MAX_BUFFERS = GP_FIRST_TEMPORARY_BUFFER + 8
};

enum { GP_GRAPH_INPUT = -1 };

/* Where a tensor comes from: one of a node's outputs, or one of the graph's inputs. */
typedef struct gp_edge {
    int node; /* or GP_GRAPH_INPUT */
    int port;
} gp_edge;

typedef struct gp_node {
    const gp_step *step;
    int group; /* Neighbouring nodes of one group are timed together, and can be repeated. */
    gp_edge inputs[GP_MAX_PORTS];
    int buffers[GP_MAX_PORTS]; /* of its outputs */
} gp_node;

/* Start from a zeroed struct. A node comes after those that it reads from. */
typedef struct gp_graph {
    int node_count, input_count, output_count;
    gp_node *nodes;
    struct {
        gp_dtype dtype;
        int64_t samples;
    } inputs[GP_MAX_TENSORS];
    gp_edge outputs[GP_MAX_TENSORS];
} gp_graph;

gp_edge gp_graph_add_input(gp_graph *graph, gp_dtype dtype, int64_t samples);

/* Returns the node's index, or a failure. The step must outlive the graph. */
int gp_graph_add_node(gp_graph *graph, gp_node node, gp_error *err);

/* Comes once the outputs are set. Tensors that are never alive together share a buffer. */
int gp_graph_assign_buffers(gp_graph *graph, gp_error *err);

int gp_graph_buffer(const gp_graph *graph, gp_edge edge);

/* A graph's input counts as rows of one sample. */
gp_row_type gp_graph_row(const gp_graph *graph, gp_edge edge);
int64_t gp_graph_row_bytes(const gp_graph *graph, gp_edge edge);

void gp_graph_free(gp_graph *graph);

#endif
