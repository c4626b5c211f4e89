"""Labels into a model file. The only package that imports PyTorch."""
