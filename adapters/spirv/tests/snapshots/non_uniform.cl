// cannot translate the kernel "non_uniform": OpGroupNonUniformElect is not supported
