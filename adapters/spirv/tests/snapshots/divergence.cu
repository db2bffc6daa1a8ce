// cannot translate the kernel "divergence": OpGroupNonUniformIAdd is not supported
