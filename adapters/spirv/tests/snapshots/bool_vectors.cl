// cannot translate the kernel "bool_vectors": the operands of OpBitcast do not fit
