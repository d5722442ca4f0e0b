"""Taking the eyes' signal out of the EEG."""
