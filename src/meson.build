# stb_image is compiled in from its header, without the decoders that we do not want.
stb_header = dependency('stb', include_type: 'system').partial_dependency(compile_args: true)
stb = static_library('stb', 'formats/stb_library.c', dependencies: stb_header, c_args: '-w')

# From the archive, since the shared library loads one under the GPL; see tiff_library.c.
tiff = [dependency('libtiff-4', include_type: 'system').partial_dependency(compile_args: true),
        cc.find_library('tiff', static: true), dependency('libzstd'), dependency('liblzma')]

codecs = [tiff, dependency('libwebp', include_type: 'system'), dependency('libwebpdemux'),
          dependency('libwebpmux'), cc.find_library('gif', has_headers: 'gif_lib.h'),
          dependency('libjpeg', include_type: 'system'),
          dependency('libpng', include_type: 'system'), stb_header,
          dependency('zlib', include_type: 'system'),
          dependency('libdeflate', include_type: 'system')]
formats_dep = declare_dependency(
  link_with: static_library('formats',
    files('formats/animation.c',
          'formats/bmp.c', 'formats/channels.c', 'formats/csv.c',
          'formats/deflate.c', 'formats/exif.c',
          'formats/format.c', 'formats/jpeg.c', 'formats/jpeg_errors.c', 'formats/jpeg_write.c',
          'formats/gif.c', 'formats/jpeg_segments.c',
          'formats/metaimage.c', 'formats/nifti.c', 'formats/nifti_geometry.c',
          'formats/nifti_header.c', 'formats/npy.c', 'formats/omissions.c',
          'formats/png.c', 'formats/png_animation.c', 'formats/png_chunks.c', 'formats/png_write.c',
          'formats/pnm.c', 'formats/psd.c', 'formats/raw.c', 'formats/refused.c',
          'formats/rows.c', 'formats/source.c',
          'formats/stb.c', 'formats/hdr.c', 'formats/tga.c', 'formats/tiff.c', 'formats/tiff_blocks.c',
          'formats/tiff_directories.c', 'formats/tiff_lab.c', 'formats/tiff_library.c',
          'formats/tiff_omissions.c', 'formats/tiff_page.c', 'formats/tiff_stack.c',
          'formats/tiff_write.c',
          'formats/vectors.c', 'formats/webp.c'),
    link_with: stb, dependencies: [kernels_dep, codecs]))

run_deps = [ops_dep, formats_dep, dependency('libcjson', include_type: 'system')]
run_dep = declare_dependency(
  link_with: static_library('run',
    files('run/applicable.c', 'run/attributes.c', 'run/commit.c', 'run/interrupt.c',
          'run/mapping.c', 'run/resume.c', 'run/temporary.c',
          'run/chain.c', 'run/clashes.c', 'run/cost.c', 'run/crew.c', 'run/deliver.c',
          'run/encoder.c', 'run/execute.c', 'run/fetch.c', 'run/file.c', 'run/gather.c',
          'run/gpu.c', 'run/ids.c', 'run/input.c', 'run/job.c', 'run/json.c', 'run/ledger.c',
          'run/listing.c', 'run/loss.c',
          'run/operands.c', 'run/output.c', 'run/pieces.c', 'run/report.c',
          'run/runner.c', 'run/sink.c', 'run/stack.c', 'run/strategy.c', 'run/stream.c',
          'run/tray.c', 'run/trial.c', 'run/worker.c'),
    dependencies: run_deps),
  dependencies: run_deps)

compare_dep = declare_dependency(
  link_with: static_library('compare',
    files('compare/canvas.c', 'compare/comparison.c', 'compare/examine.c', 'compare/judge.c',
          'compare/junit.c', 'compare/pairs.c', 'compare/picture.c', 'compare/report.c',
          'compare/side.c', 'compare/skipping.c', 'compare/sketch.c', 'compare/walk.c'),
    dependencies: [run_dep, stb_header]),
  dependencies: run_dep)
