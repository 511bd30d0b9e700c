"""Read DICOM: frames, series, SUV, and RTSTRUCT and SEG masks."""
