from marginbook._moved import alias

alias(__name__, "marginbook.mathtext.latex.lexer")
