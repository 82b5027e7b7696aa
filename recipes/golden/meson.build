# `meson test` draws the pictures and compares them with those in golden/. To accept a change, run
# `meson compile update-goldens`. A failure leaves report.html in the build folder.
project('renderer')

gpuproc = find_program('gpuproc')
render = find_program('render.sh') # or your own executable()

pictures = custom_target(
  'pictures',
  output: 'out',
  command: [render, '@OUTPUT@'],
  build_always_stale: true,
)
compare = ['compare', pictures, meson.current_source_dir() / 'golden/', '--perceptual']

test('golden', gpuproc, args: [compare, '--html', 'report.html'])
run_target('update-goldens', command: [gpuproc, compare, '--update'])
