// cannot translate the kernel "non_uniform_in_a_branch": OpGroupNonUniformElect is not supported
