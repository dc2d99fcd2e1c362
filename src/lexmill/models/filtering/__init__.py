"""Tell text that reads like a language model's corpus from junk."""
