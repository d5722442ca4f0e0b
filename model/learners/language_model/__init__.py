"""A pretrained causal language model as a learner. Only `network` and `scoring` need PyTorch."""
