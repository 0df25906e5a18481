"""From LaTeX to an operator tree: the lexer, the parser, and the tree itself."""
