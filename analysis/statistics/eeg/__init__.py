"""The analyses that need more of the EEG than one amplitude for each trial, and the contrast of ERPs."""
