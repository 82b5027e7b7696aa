batch_sources = files(
  'context.c', 'group.c', 'run.c',
  'inputs/applicable.c', 'inputs/collisions.c', 'inputs/colours.c', 'inputs/depth.c',
  'inputs/discover.c', 'inputs/item.c', 'inputs/listing.c', 'inputs/loss.c', 'inputs/operands.c',
  'inputs/file_order.c', 'inputs/index.c', 'inputs/output.c', 'inputs/resume.c',
  'inputs/samples.c', 'inputs/sidecars.c', 'inputs/template.c',
  'job/report.c',
  'schedule/codec_self_test.c', 'schedule/cost_model.c', 'schedule/decode_batch.c',
  'schedule/device_choice.c', 'schedule/dispatch.c', 'schedule/file_run.c', 'schedule/gpu.c',
  'schedule/scheduler.c', 'schedule/task_queue.c', 'schedule/worker.c',
)

batch_deps = [colour_dep, engine_dep, io_dep]
batch_dep = declare_dependency(
  link_with: static_library('batch', batch_sources, dependencies: batch_deps),
  dependencies: batch_deps)
