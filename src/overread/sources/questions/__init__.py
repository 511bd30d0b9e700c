"""Sets of questions about pictures: VQA-RAD, SLAKE and MIMIC-Ext-CXR-VQA."""
