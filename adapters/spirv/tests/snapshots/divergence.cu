// cannot translate the kernel "divergence": its sub-group size is not 32
