// cannot translate the kernel "specialization": an operand must be a constant
