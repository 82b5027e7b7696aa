compare_sources = files(
  'compare.c', 'pair_run.c', 'pairs.c', 'schedule.c',
  'measure/chunk_reader.c', 'measure/metrics.c', 'measure/side.c',
  'output/canvas.c', 'output/diff_image.c', 'output/report.c',
)

compare_deps = [batch_dep]
compare_dep = declare_dependency(
  link_with: static_library('compare', compare_sources, dependencies: compare_deps),
  dependencies: compare_deps)
