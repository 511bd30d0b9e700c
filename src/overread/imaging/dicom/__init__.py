"""DICOM: frames, series, SUV, and the two kinds of mask."""
