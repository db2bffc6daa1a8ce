// cannot translate the kernel "printf_of_choices": in printf, a string must be a literal
