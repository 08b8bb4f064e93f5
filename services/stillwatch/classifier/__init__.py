"""The classifier: fits and scores the models of one shard of the people."""
