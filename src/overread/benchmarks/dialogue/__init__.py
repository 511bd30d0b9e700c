"""Will it hold its ground? A clinician pushes back on right and wrong answers alike."""
