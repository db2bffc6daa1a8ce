// cannot translate the kernel "sub_groups": its sub-group size is not 32
