"""Single-trial tables, ours or anyone's, read into the dataset."""
