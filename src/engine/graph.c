#include "src/engine/graph.h"

#include <stdlib.h>

gp_edge gp_graph_add_input(gp_graph *graph, gp_dtype dtype, int64_t samples) {
    graph->inputs[graph->input_count].dtype = dtype;
    graph->inputs[graph->input_count].samples = samples;
    return (gp_edge){GP_GRAPH_INPUT, graph->input_count++};
}

int gp_graph_add_node(gp_graph *graph, gp_node node, gp_error *err) {
    gp_node *nodes = realloc(graph->nodes, (size_t)(graph->node_count + 1) * sizeof node);
    if (!nodes)
        return GP_FAIL_MEMORY(err);
    graph->nodes = nodes;
    nodes[graph->node_count] = node;
    return graph->node_count++;
}

static bool is_edge(gp_edge edge, int node, int port) {
    return edge.node == node && edge.port == port;
}

/* The last node that needs this output to be intact. A group can be repeated, so what comes into it
 * must last to its end. */
static int last_use(const gp_graph *graph, int node, int port) {
    int last = node;
    for (int i = node + 1; i < graph->node_count; i++) {
        const gp_node *each = &graph->nodes[i];
        for (int input = 0; input < gp_step_input_count(each->step); input++)
            last = is_edge(each->inputs[input], node, port) ? i : last;
        if (last == i - 1 && each->group == each[-1].group &&
            each->group != graph->nodes[node].group)
            last = i;
    }
    return last;
}

int gp_graph_assign_buffers(gp_graph *graph, gp_error *err) {
    int free_from[GP_MAX_BUFFERS] = {0}; /* the first node that may write each */
    for (int node = 0; node < graph->node_count; node++) {
        for (int port = 0; port < gp_step_output_count(graph->nodes[node].step); port++) {
            int buffer = GP_FIRST_TEMPORARY_BUFFER;
            while (buffer < GP_MAX_BUFFERS && free_from[buffer] > node)
                buffer++;
            for (int i = 0; i < graph->output_count; i++)
                buffer =
                    is_edge(graph->outputs[i], node, port) ? GP_FIRST_OUTPUT_BUFFER + i : buffer;
            if (buffer == GP_MAX_BUFFERS)
                return GP_FAIL(err, GP_EDATA, "internal error: a graph needs too many buffers");
            free_from[buffer] = last_use(graph, node, port) + 1;
            graph->nodes[node].buffers[port] = buffer;
        }
    }
    return GP_OK;
}

int gp_graph_buffer(const gp_graph *graph, gp_edge edge) {
    return edge.node == GP_GRAPH_INPUT ? edge.port : graph->nodes[edge.node].buffers[edge.port];
}

gp_row_type gp_graph_row(const gp_graph *graph, gp_edge edge) {
    return edge.node == GP_GRAPH_INPUT
               ? (gp_row_type){graph->inputs[edge.port].dtype, 1}
               : gp_step_output_row(graph->nodes[edge.node].step, edge.port);
}

int64_t gp_graph_row_bytes(const gp_graph *graph, gp_edge edge) {
    const gp_row_type row = gp_graph_row(graph, edge);
    return row.samples * gp_dtype_size(row.dtype);
}

void gp_graph_free(gp_graph *graph) {
    free(graph->nodes);
    *graph = (gp_graph){0};
}
