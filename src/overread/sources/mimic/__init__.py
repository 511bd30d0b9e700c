"""Read MIMIC-CXR, as DICOM or JPEG, and the sets that go with it."""
