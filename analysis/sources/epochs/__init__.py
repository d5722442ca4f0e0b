"""EEG that others have already cut into epochs: files, MNE's objects and long tables."""
