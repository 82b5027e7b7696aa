compare_sources = files(
  'compare.c', 'pair_run.c', 'pairs.c', 'schedule.c', 'update.c',
  'measure/chunk_reader.c', 'measure/devices.c', 'measure/errors.c', 'measure/frames.c',
  'measure/headers.c', 'measure/mask.c', 'measure/metrics.c', 'measure/scores.c', 'measure/side.c',
  'measure/summary.c',
  'output/axes.c', 'output/canvas.c', 'output/diff_image.c', 'output/html.c', 'output/preview.c',
  'output/report.c', 'output/slice.c',
)

page = custom_target(output: 'page.c', capture: true,
                     input: ['output/page.html', 'output/page.css', 'output/page.js'],
                     command: [find_program('output/embed.sh'), '@INPUT@'])

# The C library keeps its base64 there.
compare_deps = [batch_dep, cc.find_library('resolv')]
compare_dep = declare_dependency(
  link_with: static_library('compare', compare_sources, page, dependencies: compare_deps),
  dependencies: compare_deps)
