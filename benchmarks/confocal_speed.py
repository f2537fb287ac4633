"""From the bytes of a rendered 1024×1024 three-channel TIFF to an age, beside plain scikit-image.

python -m benchmarks.confocal_speed
"""

import io

import numpy as np
import tifffile
from scipy import ndimage
from skimage import exposure, feature, filters, measure, morphology, segmentation

from benchmarks.staging_speed import timed
from staging.cycle14.analysis import analyse, read_embryos
from staging.cycle14.model import SHIPPED, AgeModel
from tests.cycle14.rendering import render_tiff, simulate


def plain_nuclei(data: bytes) -> dict[str, np.ndarray]:
    """The textbook steps. They end at the table of nuclei, with neither background nor age."""
    planes = tifffile.imread(io.BytesIO(data))
    even = exposure.equalize_adapthist(filters.median(planes.max(axis=0), morphology.disk(2)))
    mask = even > filters.threshold_otsu(even)
    distance = ndimage.distance_transform_edt(mask)
    peaks = feature.peak_local_max(distance, min_distance=4)
    markers = np.zeros(mask.shape, int)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    labels = segmentation.watershed(-distance, markers, mask=mask)
    return measure.regionprops_table(labels, np.moveaxis(planes, 0, 2), ("centroid", "intensity_mean"))


def main() -> None:
    data, model = render_tiff(simulate(45), angle=20), AgeModel.load(SHIPPED)
    ours = timed(lambda: analyse(read_embryos(data, "simulated.tif")[0], model), 5)
    plain = timed(lambda: plain_nuclei(data), 3)
    print("FlyExpress, to an age: {:.2f} s ({:.2f} s of CPU)".format(*ours))
    print("scikit-image, to nuclei: {:.2f} s ({:.2f} s of CPU)".format(*plain))


if __name__ == "__main__":
    main()
