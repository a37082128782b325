"""The scorer's forward and backward passes as kernels, behind torch's autograd."""
