/* gpuproc devices */
#include "cli/commands/command.h"
#include "cli/print.h"
#include "kernels/base/host.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cuda/gpu.h"
#include "src/io/json.h"

typedef struct params {
    bool json;
} params;

static const gp_option options[] = {
    {"json", NULL, "Print JSON", gp_parse_flag, .offset = offsetof(params, json)},
    {0},
};

/* Each of these prints text if `root` or `gpus` is NULL. */
static void show_cpu(cJSON *root) {
    char name[64];
    gp_cpu_name(name, sizeof name);
    const int best = gp_cpu_best_level();
    if (!root) {
        printf("cpu: %s, %d threads, %s\n", name, gp_host_cores(),
               best ? gp_cpu_level_name(best) : "no SIMD");
        return;
    }
    cJSON *cpu = cJSON_AddObjectToObject(root, "cpu");
    gp_json_add_text(cpu, "name", name);
    cJSON_AddNumberToObject(cpu, "threads", gp_host_cores());
    cJSON *features = cJSON_AddArrayToObject(cpu, "features");
    for (int level = 1; features && level <= best; level++)
        cJSON_AddItemToArray(features, cJSON_CreateString(gp_cpu_level_name(level)));
}

static void show_gpu(cJSON *gpus, int ordinal, const gp_gpu_info *info) {
    char capability[32];
    snprintf(capability, sizeof capability, "%d.%d", info->major, info->minor);
    if (!gpus) {
        printf("cuda:%d: %s, compute capability %s, %d multiprocessors, %.1f GiB\n", ordinal,
               info->name, capability, info->multiprocessors, (double)info->memory_bytes / 0x1p30);
        return;
    }
    cJSON *gpu = gp_json_append(gpus);
    cJSON_AddNumberToObject(gpu, "index", ordinal);
    gp_json_add_text(gpu, "name", info->name);
    gp_json_add_text(gpu, "compute_capability", capability);
    cJSON_AddNumberToObject(gpu, "multiprocessors", info->multiprocessors);
    cJSON_AddNumberToObject(gpu, "memory_bytes", (double)info->memory_bytes);
}

static int run(const void *opaque, const char **operands, gp_error *err) {
    const params *p = opaque;
    cJSON *root = p->json ? cJSON_CreateObject() : NULL;
    show_cpu(root);
    cJSON *gpus = root ? cJSON_AddArrayToObject(root, "gpus") : NULL;
    const int count = gp_cuda_count(err);
    int rc = count;
    for (int ordinal = 0; ordinal < count && rc >= 0; ordinal++) {
        gp_gpu_info info;
        if ((rc = gp_cuda_describe(ordinal, &info, err)) == GP_OK)
            show_gpu(gpus, ordinal, &info);
    }
    if (p->json) {
        gp_json_add_text(root, "cuda_error", rc < 0 ? err->message : NULL);
        return gp_print_json(root, err);
    }
    if (rc < 0)
        printf("cuda: unavailable: %s\n", err->message);
    return GP_EXIT_OK;
}

static const char *const examples[] = {"", "--json", NULL};

const gp_command gp_command_devices = {
    .name = "devices",
    .summary = "Show the CPU's features, and the GPUs or why there is none",
    .examples = examples,
    .options = options,
    .params_size = sizeof(params),
    .run = run};
