// a type is declared twice
