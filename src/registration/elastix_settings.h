/* The settings in one of elastix's parameter files: lines of (Key value value ...), with //
 * comments, or TOML. */
#ifndef GP_REGISTRATION_ELASTIX_SETTINGS_H
#define GP_REGISTRATION_ELASTIX_SETTINGS_H

#include "kernels/base/error.h"

#include <stdbool.h>

/* Every key that bears on the result. The rest are for registration, or name the output's format.
 */
/* clang-format off */
#define GP_ELASTIX_KEYS(X)                                                                         \
    X(Transform) X(NumberOfParameters) X(TransformParameters) X(TransformFileName)                 \
    X(ITKTransformParameters) X(ITKTransformFixedParameters) X(CenterOfRotationPoint)              \
    X(ComputeZYX) X(UseBinaryFormatForTransformationParameters) X(HowToCombineTransforms)          \
    X(InitialTransformParametersFileName) X(InitialTransformParameterFileName)                     \
    X(GridSize) X(GridIndex) X(GridSpacing) X(GridOrigin) X(GridDirection)                         \
    X(BSplineTransformSplineOrder) X(UseCyclicTransform)                                           \
    X(DeformationFieldFileName) X(DeformationFieldInterpolationOrder)                              \
    X(FixedImageDimension) X(MovingImageDimension) X(MovingInternalImagePixelType)                 \
    X(Size) X(Index) X(Spacing) X(Origin) X(Direction) X(UseDirectionCosines)                      \
    X(ResampleInterpolator) X(FinalBSplineInterpolationOrder) X(Resampler) X(DefaultPixelValue)    \
    X(ResultImagePixelType)
/* clang-format on */

#define GP_ELASTIX_CONSTANT(key) key,
typedef enum gp_elastix_key {
    GP_ELASTIX_KEYS(GP_ELASTIX_CONSTANT) GP_ELASTIX_KEY_COUNT
} gp_elastix_key;

extern const char *const gp_elastix_key_names[GP_ELASTIX_KEY_COUNT];

/* Without their quotes; NULL for a key that is not there. A list's members lie between blanks. */
typedef struct gp_elastix_settings {
    const char *values[GP_ELASTIX_KEY_COUNT];
} gp_elastix_settings;

/* The values are parts of `text`, which is overwritten. Start from a zeroed struct. */
int gp_elastix_parse_settings(gp_elastix_settings *settings, char *text, bool toml, gp_error *err);

#endif
