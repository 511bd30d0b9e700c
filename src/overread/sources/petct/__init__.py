"""Read PET/CT, as NIfTI or DICOM."""
