formats_sources = files(
  'animation.c', 'arrays.c', 'channels.c', 'colour_table.c', 'exif.c', 'format.c',
  'frame_writing.c', 'ifd.c', 'omissions.c', 'packer.c', 'raw.c', 'rows.c', 'sequence.c',
  'source.c', 'unsupported.c',
  'archive/library.c',
  'exr/attributes.c', 'exr/decode.c', 'exr/exr.c', 'exr/layers.c', 'exr/library.c', 'exr/write.c',
  'fits/cards.c', 'fits/carry.c', 'fits/fits.c', 'fits/turn.c', 'fits/write.c',
  'gif/extensions.c', 'gif/gif.c', 'gif/quantise.c', 'gif/write.c',
  'heif/avif.c', 'heif/avif_library.c', 'heif/avif_write.c', 'heif/container.c', 'heif/heic.c',
  'inflate/ahead.c', 'inflate/blocks.c', 'inflate/prefetch.c', 'inflate/samples.c', 'inflate/stream.c',
  'jpeg/coding.c', 'jpeg/jpeg.c', 'jpeg/library.c', 'jpeg/metadata.c', 'jpeg/progression.c',
  'jpeg/scan_writer.c', 'jpeg/segments.c', 'jpeg/write.c',
  'jxl/header.c', 'jxl/jxl.c', 'jxl/library.c', 'jxl/write.c',
  'metadata/carry.c', 'metadata/dicom.c', 'metadata/exif_tags.c', 'metadata/iptc.c',
  'metadata/personal.c', 'metadata/redact.c', 'metadata/safe.c', 'metadata/stale.c',
  'metadata/texts.c', 'metadata/translate.c', 'metadata/xmp.c',
  'png/animation.c', 'png/chunks.c', 'png/decode.c', 'png/metadata.c', 'png/png.c',
  'png/expand.c', 'png/image_data.c', 'png/scanlines.c', 'png/unfilter.c',
  'png/text.c', 'png/write.c',
  'simple/bmp.c', 'simple/hdr.c', 'simple/pnm.c', 'simple/psd.c', 'simple/stb.c', 'simple/tga.c',
  'tensor/csv.c', 'tensor/hdf5.c', 'tensor/npy.c', 'tensor/npz.c', 'tensor/safetensors.c',
  'tensor/vectors.c',
  'tiff/blocks.c', 'tiff/directories.c', 'tiff/encoding.c', 'tiff/lab.c', 'tiff/library.c',
  'tiff/metadata.c', 'tiff/omissions.c', 'tiff/page.c', 'tiff/palette.c', 'tiff/selection.c',
  'tiff/stack.c', 'tiff/tags.c', 'tiff/tiff.c', 'tiff/write.c',
  'tiff/header/axes.c', 'tiff/header/carry.c', 'tiff/header/gdal.c', 'tiff/header/geotiff.c',
  'tiff/header/read.c', 'tiff/header/imagej.c', 'tiff/header/imagej_extras.c',
  'tiff/header/ome_read.c', 'tiff/header/ome_write.c', 'tiff/header/shaped.c',
  'tiff/header/tags.c', 'tiff/header/units.c', 'tiff/header/xml.c',
  'volume/carry.c', 'volume/metaimage.c', 'volume/metaimage_header.c', 'volume/metaimage_write.c',
  'volume/nifti.c', 'volume/nifti_geometry.c', 'volume/nifti_header.c',
  'webp/webp.c', 'webp/write.c',
)

# stb_image is compiled in from its header, without the decoders that we do not want.
stb_header = dependency('stb', include_type: 'system').partial_dependency(compile_args: true)
stb = static_library('stb', 'simple/stb_library.c', dependencies: stb_header, c_args: '-w')

# From the archive, since the shared library loads one under the GPL; see tiff/library.c.
libtiff = dependency('libtiff-4', include_type: 'system')
tiff = [libtiff.partial_dependency(compile_args: true),
        cc.find_library('tiff', static: true, dirs: libtiff.get_variable('libdir')),
        dependency('libzstd'), dependency('liblzma')]

codecs = [tiff, dependency('libwebp', include_type: 'system'), dependency('libwebpdemux'),
          cc.find_library('gif', has_headers: 'gif_lib.h'),
          dependency('libjpeg', include_type: 'system'),
          dependency('libpng', include_type: 'system'), stb_header,
          dependency('zlib', include_type: 'system'),
          dependency('libdeflate', include_type: 'system')]
metadata = [dependency('libexif', include_type: 'system'), dependency('expat'), dependency('libmd')]

# These are loaded on first use, so the build takes only their headers. Their structs differ between
# versions, so each must be loaded by the soname that goes with those headers.
on_first_use = []
sonames = []
recommended_packages = []
optional_libraries = []
foreach key, names : {'ARCHIVE': ['libarchive', '>= 3.4', 'archive'],
                      'AVIF': ['libavif', '>= 0.11', 'avif'],
                      'CFITSIO': ['cfitsio', '>= 4', 'cfitsio'],
                      'HEIF': ['libheif', '>= 1.14', 'heif'],
                      'JXL': ['libjxl', '>= 0.7', 'jxl'],
                      'OPENEXR': ['OpenEXR', '>= 3.1.5', 'OpenEXRCore']}
  found = dependency(names[0], version: names[1], method: 'pkg-config', include_type: 'system')
  on_first_use += found.partial_dependency(compile_args: true)
  words = run_command('soname.sh', found.get_variable('libdir'), names[2], check: true).stdout().split()
  sonames += ['-DGP_@0@_SONAME="@1@"'.format(key, words[0]),
              '-DGP_@0@_PACKAGE="@1@"'.format(key, words[1])]
  recommended_packages += words[1]
  optional_libraries += found.get_variable('libdir') / words[0]
endforeach
# The packaging scripts read these two lists.
configure_file(output: 'optional.txt', capture: true,
               command: ['printf', '%s\n', optional_libraries])
configure_file(output: 'recommended.txt', capture: true,
               command: ['echo', ', '.join(recommended_packages)])

formats_deps = [core_dep, kernels_dep, codecs, metadata, on_first_use,
                dependency('lcms2', include_type: 'system'),
                dependency('libcjson', include_type: 'system')]
formats_dep = declare_dependency(
  link_with: static_library('formats', formats_sources, link_with: stb, c_args: sonames,
                            dependencies: formats_deps),
  dependencies: formats_deps)
